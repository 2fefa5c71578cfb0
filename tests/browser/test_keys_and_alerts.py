import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from stellar_sdk import Keypair, StrKey

from starwheel.schedules import to_iso
from support.app_tab import AppTab, funded_key
from support.records import said
from support.relay import Relay
from support.tab import ScriptError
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

        page.command("act", action="acknowledge", ids=[job["id"] for job in page.command("list")])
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


def test_a_forgotten_passphrase_is_replaced_with_the_secret_from_any_tab(server, chromium):
    key = funded_key(server)
    leader = AppTab(chromium.open(server.url))
    leader.python(f"await client.send(commands.AddKey('treasury', '{key.secret}', 'any', 'long forgotten'))")
    leader.python("await client.send(commands.LockKey('treasury'))")
    leader.create("waiting", to_iso(round(time.time()) * 1_000), owner="treasury")
    leader.command("set_channels", payer={"key": "treasury", "network": "sandbox"}, count=2)
    follower = AppTab(chromium.open(server.url), "follower")

    def replace(secret):
        follower.python(f"await client.send(commands.ReplaceSecret('treasury', '{secret}', '{PASSPHRASE}'))")

    with pytest.raises(ScriptError, match="not of the key 'treasury'"):
        replace(Keypair.random().secret)
    assert leader.python("sorted(client.home.custody.values())") == ["locked", "plain"]
    assert leader.python("client.state.settings.keys['treasury'].channels") == {"sandbox": 2}
    replace(key.secret)
    until(lambda: leader.python("sorted(client.home.custody.values())") == ["plain", "unlocked"])
    assert [job["held"] for job in leader.command("list")] == [None]

    leader.python("await client.send(commands.LockKey('treasury'))")
    with pytest.raises(ScriptError, match="not this key's passphrase"):
        leader.python("await client.send(commands.UnlockKey('treasury', 'long forgotten'))")
    leader.python(f"await client.send(commands.UnlockKey('treasury', '{PASSPHRASE}'))")


@pytest.mark.parametrize("site", ["server", "unisolated_server"])
def test_a_webhook_without_cors_is_told_from_one_that_is_down(request, site, chromium):
    posts = []

    class WithoutCors(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    def try_webhook():
        return page.python("(await client.send(commands.SendTestAlert()))[1].code.name")

    page = AppTab(chromium.open(request.getfixturevalue(site).url))
    with HTTPServer(("127.0.0.1", 0), WithoutCors) as hook:
        threading.Thread(target=hook.serve_forever, args=[0.05], daemon=True).start()
        page.command("set_alerts", heartbeat_url="", webhook_url=f"http://127.0.0.1:{hook.server_port}/hook")
        assert (try_webhook(), posts) == ("UNREAD", ["Starwheel: this is a test alert"])
        hook.shutdown()
    assert try_webhook() == "UNREACHABLE"
