"""An alert in the form that a webhook's service takes: within its size, and with no text read as markup."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from starwheel.model.codec import to_data
from starwheel.monitoring.digests import Digest

_TEAMS_BYTES = 28_000


class Letter(NamedTuple):
    body: str
    content_type: str


def letter_for(url: str, title: str, digest: Digest) -> Letter:
    place = url.partition("://")[2].lower()
    form = next((form for pattern, form in _FORMS.items() if re.match(pattern, place)), _documented)
    body = form("\n".join([title, *digest.lines]), digest)
    if isinstance(body, str):
        return Letter(body, "text/plain")
    return Letter(json.dumps(body), "application/json")


def markdown_escaped(text: str) -> str:
    return re.sub(r"[\\*_~`|<>\[\]#-]", r"\\\g<0>", text)


def inert(text: str) -> str:
    """For a service that may be any: an invisible space breaks up each mention and each disguised link."""
    return re.sub(r"@(?=\S)|<(?=[!#])|\](?=\()", "\\g<0>\u200b", text)


def _documented(text: str, digest: Digest) -> dict[str, Any]:
    data = to_data(digest)
    return {"text": text, "runs": data["runs"], "conditions": data["conditions"]}


def _slack(text: str, _: Digest) -> dict[str, Any]:
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return {"text": _cut(escaped, 4_000), "mrkdwn": False, "unfurl_links": False}


def _discord(text: str, _: Digest) -> dict[str, Any]:
    return {"content": _for_discord(text), "allowed_mentions": {"parse": []}}


def _discord_as_slack(text: str, _: Digest) -> dict[str, Any]:
    """This form cannot forbid mentions, so each is broken up."""
    return {"text": _for_discord(text.replace("@", "@\u200b"))}


def _teams(text: str, _: Digest) -> dict[str, Any]:
    # A TextBlock would be read as Markdown, and a TextRun is not.
    lines = _cut(text, 4_000).splitlines()
    blocks = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _logic_app(text: str, digest: Digest) -> dict[str, Any]:
    """Teams' workflows share these hosts with flows that the operator wrote for the documented body."""
    card = _teams(text, digest)
    both = _documented(text, digest) | card
    return both if len(json.dumps(both)) < _TEAMS_BYTES else card


def _ntfy(text: str, _: Digest) -> str:
    return _cut(text, 4_096)


def _for_discord(text: str) -> str:
    return _cut(markdown_escaped(text), 2_000)


def _cut(text: str, most_bytes: int) -> str:
    encoded = text.encode(errors="replace")
    if len(encoded) <= most_bytes:
        return encoded.decode()
    return encoded[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"


#: By the start of the URL, after its scheme. The first that matches is used.
_FORMS: dict[str, Callable[[str, Digest], dict[str, Any] | str]] = {
    r"hooks\.slack(-gov)?\.com/": _slack,
    r"(\w+\.)?discord(app)?\.com/api/[^?]*/slack\b": _discord_as_slack,
    r"(\w+\.)?discord(app)?\.com/api/": _discord,
    r"[\w.-]+\.webhook\.office\.com[:/]": _teams,
    r"[\w.-]+\.(logic\.azure|api\.powerplatform)\.com[:/]": _logic_app,
    r"ntfy\.": _ntfy,
}
