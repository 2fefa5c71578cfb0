"""Two browser profiles hold one job and one key, and their RPC server lies."""

import json
import time

from starwheel.schedules import to_iso
from support.app_tab import AppTab, meter_count
from support.chromium import Chromium
from support.relay import Relay, denied
from support.waiting import until


class LyingRelay(Relay):
    """It denies every success and every nonce, until the ledger has refused a second landing."""

    has_seen_refusal = False

    def answer(self, path, body):
        status, reply = super().answer(path, body)
        if path != "/" or status != 200 or self.has_seen_refusal:
            return status, reply
        reply = json.loads(reply)
        self.has_seen_refusal = self.has_seen_refusal or reply.get("result", {}).get("status") == "FAILED"
        return status, json.dumps(denied(json.loads(body)["method"], reply)).encode()


def test_two_profiles_and_a_lying_relay_cannot_make_the_meter_count_two(server, chromium, tmp_path):
    with LyingRelay(server.rpc_url) as relay, Chromium(tmp_path / "other") as other:
        pages = [AppTab(browser.open(server.url)) for browser in (chromium, other)]
        pages[1].create("so that ids differ", "0 0 1 6 *")
        for page in pages:
            page.use_relay(relay)
            page.command("set_alerts", heartbeat_url="", webhook_url=f"{relay.url}hook")
        at = round(time.time()) + 4
        for page in pages:
            page.create("shared", to_iso(at * 1_000), network="relay")
        runs = [page.wait_for_runs("shared")[0] for page in pages]
        assert (meter_count(server.rpc_url, "shared", at), relay.has_seen_refusal) == (1, True)
        assert {run["calls"][0].get("hash", "") for run in runs if "made already" in run["cause"]} == {""}
        until(
            lambda: "Another Starwheel" in str([each.body for each in relay.requests if each.path == "/hook"])
        )
