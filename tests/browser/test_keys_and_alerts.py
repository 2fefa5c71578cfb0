import json
import time

from stellar_sdk import StrKey

from starwheel.schedules import to_iso
from support.app_tab import AppTab, funded_key
from support.records import said
from support.relay import Relay
from support.waiting import until

PASSPHRASE = "correct horse battery"

EAVESDROP = """window.heard = [];
for (const name of ["starwheel", "starwheel-keys"]) {
    new BroadcastChannel(name).onmessage = ({data}) => heard.push(data);
}"""

WATCH_NOTIFICATIONS = """window.shown = [];
Notification = class extends Notification {
    constructor(title, options) { super(title, options); shown.push(title); }
};"""

READ_KEYS = """new Promise((resolve) => {
    indexedDB.open("starwheel").onsuccess = ({target}) => {
        target.result.transaction("keys").objectStore("keys").get(ADDRESS).onsuccess =
            ({target}) => resolve(Object.keys(target.result).sort());
    };
})"""


def test_a_sealed_key_signs_only_while_unlocked_and_its_secret_goes_nowhere(server, chromium):
    key = funded_key(server)
    first = AppTab(chromium.open(server.url))
    first.python(f"await client.send(commands.AddKey('treasury', '{key.secret}', 'any', '{PASSPHRASE}'))")
    stored = first.tab.evaluate(READ_KEYS.replace("ADDRESS", f"'{key.public_key}'"))
    assert stored == ["iv", "rounds", "salt", "sealed"]

    first.tab.add_script(EAVESDROP)
    first.reload()
    args = {"from": key.public_key, "to": funded_key(server).public_key, "amount": 1}
    first.create(
        "pay",
        to_iso(round(time.time()) * 1_000),
        owner="treasury",
        contract="native",
        function="transfer",
        args=args,
    )
    assert [said(job["held"]) for job in first.command("list")] == ["The key 'treasury' is locked."]

    second = AppTab(chromium.open(server.url), "follower")
    refusal = second.python("""
try:
    await client.send(commands.UnlockKey('treasury', 'not the passphrase'))
except starwheel.Refused as refusal:
    message = str(refusal)
message""")
    assert (refusal, first.history("pay")) == ("That is not this key's passphrase.", [])
    second.python(f"await client.send(commands.UnlockKey('treasury', '{PASSPHRASE}'))")
    first.wait_for_runs("pay")

    assert (
        first.tab.evaluate("heard.filter((news) => news.key).map((news) => news.key.extractable)")[0] is False
    )
    tables = [
        first.table(name) for name in ("jobs", "runs", "calls", "settings", "receipts", "journal", "accounts")
    ]
    everything = json.dumps(
        [tables, first.command("export"), first.tab.evaluate("heard"), first.tab.console, second.tab.console]
    )
    assert key.public_key in everything
    for secret in (key.secret, StrKey.decode_ed25519_secret_seed(key.secret).hex(), PASSPHRASE):
        assert secret not in everything


def test_failures_reach_the_desktop_and_the_webhook_as_one_alert(server, chromium):
    chromium.call("Browser.grantPermissions", permissions=["notifications"])
    page = AppTab(chromium.open(server.url, script=WATCH_NOTIFICATIONS))
    with Relay() as outside:
        page.command("set_alerts", heartbeat_url=f"{outside.url}ping", webhook_url=f"{outside.url}hook")
        until(lambda: any(request.path == "/ping" for request in outside.requests), what="the heartbeat")
        page.python(
            "due = now() + 500\nfor _ in range(20): app.task(due, lambda job: job.again_in('eons', 1))"
        )
        [alert] = until(lambda: [request.body for request in outside.requests if request.path == "/hook"])
        assert alert["text"].startswith("Starwheel runs: 20 failed")
        assert page.tab.evaluate("shown") == ["Starwheel runs: 20 failed"]

        page.create("held", "every 1 day")
        page.command("pause_all", paused=True)
        assert page.python("list(map(str, await client.send(commands.SendTestAlert())))") == [
            "A desktop notification was shown.",
            "The webhook answered with HTTP 200.",
            "The heartbeat is withheld. All jobs are paused.",
        ]

    warns = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.tab.evaluate(warns)
    other = AppTab(chromium.open(server.url), "follower")
    page.tab.wait_for(f"!{warns}")
    other.tab.close()
    page.tab.wait_for(warns)
