"""Takes secrets out of text that others wrote: any URL or secret key, and the parts of the URLs we hold."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from starwheel.model.checks import without_secrets

# Apprise's URLs are not all ones that `urlsplit` can read.
_PARTS = re.compile(r"://(?:[^/:@]*(?::(?P<password>[^/]*))?@)?(?P<host>[^/:?#]*)[^/?#]*(?P<rest>.*)")
_PIECE = re.compile(r"[\w%~+-]{8,}")
_WORD = re.compile(r"[a-z]{1,15}")  # Such as "services" in a path. Hiding it would garble the log.
_LOOPBACK = ("127.0.0.1", "localhost", "[")


class Redactor:
    def __init__(self, urls: Iterable[str]) -> None:
        secrets = {form for url in urls for part in _secrets_in(url) for form in (part, unquote(part))}
        longest_first = map(re.escape, sorted(secrets, key=len, reverse=True))
        # A short one counts only as a whole word.
        patterns = [each if len(each) >= 8 else rf"(?<!\w){each}(?!\w)" for each in longest_first]
        self._known = re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)

    def __call__(self, text: str) -> str:
        return self._known.sub("(hidden)", without_secrets(text))


def _secrets_in(url: str) -> Iterator[str]:
    """An API key can be anywhere in it, and an error may quote only the host, or only the key."""
    if parts := _PARTS.search(url):
        if parts["password"]:
            yield parts["password"]
        if parts["host"] and parts["host"] not in _LOOPBACK:
            yield parts["host"]
        if len(parts["rest"]) >= 8:
            yield parts["rest"]
    yield from (piece for piece in _PIECE.findall(url) if not _WORD.fullmatch(piece))
