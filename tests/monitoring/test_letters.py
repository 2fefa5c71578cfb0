import json
import re

import pytest

from starwheel.monitoring.digests import Digest, ListedRun, News
from starwheel.monitoring.letters import letter_for

NAME = "<!channel> @everyone **[pay](https://a.invalid)** <@1>"
AT = "2027-01-01T00:00:00Z"
SMALL = Digest({"failed": 1}, [ListedRun("a", NAME, AT, "failed", "No.")])
LARGE = Digest(
    {"failed": 10},
    [ListedRun("a", "<*" * 100, AT, "failed", "💸" * 300)] * 10,
    [News(AT, False, "💸" * 300, ["é" * 200] * 3, 1_000)] * 10,
)


def body(url, digest=SMALL):
    text, content_type = letter_for(url, digest.title, digest)
    return json.loads(text) if content_type == "application/json" else text


@pytest.mark.parametrize(
    "url",
    ["https://a.invalid/hooks.slack.com/", "https://discord.com.invalid/api/", "http://127.0.0.1:1/ntfy."],
)
def test_any_other_url_gets_the_documented_body(url):
    assert body(url) == {
        "text": f"Starwheel runs: 1 failed\n{NAME}: No.",
        "runs": [{"app": "a", "job": NAME, "at": AT, "state": "failed", "cause": "No."}],
        "conditions": [],
    }


def test_slack():
    url = "https://hooks.slack.com/services/T/B/x"
    assert "&lt;!channel&gt;" in body(url)["text"] and body(url)["mrkdwn"] is False
    assert len(body(url, LARGE)["text"]) <= 4_000


def test_discord():
    url = "https://discord.com/api/webhooks/1/x"
    assert body(url)["allowed_mentions"] == {"parse": []}
    assert not re.search(r"(?<!\\)[*<\[]", body(url)["content"])
    assert len(body(url, LARGE)["content"]) <= 2_000
    assert "@everyone" not in body(f"{url}/slack")["text"]


@pytest.mark.parametrize(
    "host",
    ["prod-1.westus.logic.azure.com:443", "a.environment.api.powerplatform.com", "a.webhook.office.com"],
)
def test_teams(host):
    [attachment] = body(f"https://{host}/x")["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert attachment["content"]["body"][1]["inlines"] == [{"type": "TextRun", "text": f"{NAME}: No."}]
    assert len(letter_for(f"https://{host}/x", LARGE.title, LARGE).body.encode()) < 28_000


def test_ntfy():
    assert body("https://ntfy.sh/topic") == f"Starwheel runs: 1 failed\n{NAME}: No."
    assert 4_000 < len(body("https://ntfy.example.org/topic", LARGE).encode()) <= 4_096
