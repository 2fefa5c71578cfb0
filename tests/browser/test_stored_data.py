"""What a released version stored must open, whole. A fixture is never written again."""

import json
from pathlib import Path

from support.app_tab import AppTab
from support.records import said
from support.relay import Relay
from support.released import assert_history_kept
from support.waiting import until

STORED = json.loads((Path(__file__).parent / "fixtures/stored-v1.json").read_text(encoding="utf-8"))

RESTORE = """new Promise((resolve) => {
    const opening = indexedDB.open("starwheel", 1);
    const revive = (value) => (typeof value === "string" ? Uint8Array.fromBase64(value) : value);
    const sealed = (key) => Object.fromEntries(Object.entries(key).map(([name, v]) => [name, revive(v)]));
    opening.onupgradeneeded = () => {
        for (const [name, records] of Object.entries(STORED)) {
            const table = opening.result.createObjectStore(name);
            for (const [key, v] of Object.entries(records)) table.put(name === "keys" ? sealed(v) : v, key);
        }
    };
    opening.onsuccess = () => resolve(opening.result.close());
})"""


def test_the_page_asks_to_keep_its_storage_and_can_be_installed(server, chromium):
    """Either keeps the browser from evicting the data."""
    tab = chromium.open(server.url, script="navigator.storage.persist = async () => (window.asked = true)")
    assert tab.wait_for("window.asked")
    assert tab.call("Page.getAppManifest")["errors"] == []
    assert tab.call("Page.getInstallabilityErrors")["installabilityErrors"] == []


def test_format_1_opens_with_its_jobs_history_keys_and_unfinished_call(server, chromium):
    with Relay(server.rpc_url) as relay:
        # The fixture's own server is long gone, and its port may be anyone's now.
        old_url = json.loads(STORED["settings"]["networks"])["relay"]["url"]
        tab = chromium.open(f"{server.url}sandbox")
        tab.evaluate(RESTORE.replace("STORED", json.dumps(STORED).replace(old_url, relay.url)))
        tab.goto(server.url)
        page = AppTab(tab)

        jobs = {job["name"]: job for job in page.command("list")}
        assert list(jobs) == ["task", "nightly at 0 2 * * *", "done", "weekly", "asking", "out"]
        assert jobs["done"]["state"] == "done"
        assert said(jobs["weekly"]["held"]) == "The key 'treasury' is locked."
        assert page.python("[app.task(1).args(), app.task(1).at().year]") == [[2**70], 2076]
        assert page.python(f"len(client.state.jobs[{jobs['asking']['id']}].questions)") == 1

        page.python("await client.send(commands.UnlockKey('treasury', 'fixture passphrase'))")
        assert not any(job["held"] for job in page.command("list"))

        # It was sent to a sandbox that no longer exists, so its fate cannot be known.
        [run] = until(lambda: page.history("out"), what="the call in the journal")
        assert run["state"] == "unknown"
        assert run["calls"][0]["hash"] in next(iter(STORED["journal"].values()))
        assert_history_kept(STORED["history"], page)
