"""A profile that the last release really made, opened by this code on the same origin and ledger."""

import json
import threading
import time

import pytest
from stellar_sdk import scval

from starwheel.host.sandbox.genesis import METER, NATIVE
from starwheel.host.sandbox.settings import PASSPHRASE
from starwheel.jobfiles import read_jobs
from starwheel.model.fields import write_definition
from starwheel.schedules import to_iso
from support.app_tab import PYTHON_DOOR, AppTab, funded_key, meter_count, read_contract
from support.records import said
from support.relay import Lost, Relay
from support.released import ReleasedServer, ReleasedTab, assert_history_kept, stored_tables, without_unused
from support.waiting import until

KEY_PASSPHRASE = "correct horse battery"
YEARLY = "every 12 months"

HANDLERS = """
import js
import starwheel

app = starwheel.app("test")

@app.handler
def note(job, number):
    job.again_in("years", 1)

@app.on_cron
def on_cron(event, last):
    pass

@app.on_start
def start():
    app.task(js.Date.now(), note, [2**70])
    app.cron.add("0 2 29 2 *", "leap")
"""

# Every change of the migration is carried out, and then its transaction is kept from ever committing.
STALL_MIGRATION = """{
    const commit = IDBTransaction.prototype.commit;
    IDBTransaction.prototype.commit = function () {
        if (!this.objectStoreNames.contains("history")) return commit.call(this);
        const stall = () => this.objectStore("history").count().onsuccess = () => {
            window.migrating = true;
            stall();
        };
        stall();
    };
}"""

# As a frozen or a stuck tab does.
IGNORE_NEWER_VERSIONS = """Object.defineProperty(IDBDatabase.prototype, "onversionchange", {set() {}})"""


@pytest.fixture
def released(tmp_path):
    with ReleasedServer(tmp_path / "server", HANDLERS) as server:
        server.wait_for_sandbox()
        yield server


@pytest.fixture
def relay(released):
    with Relay(released.rpc_url) as relay:
        yield relay


def now():
    return to_iso(int(time.time()) * 1_000)


def payment(payer, payee):
    """The fields of a job that pays one stroop."""
    args = {"from": payer.public_key, "to": payee.public_key, "amount": 1}
    return {"contract": "native", "function": "transfer", "args": args}


def balance(server, key):
    return read_contract(server.rpc_url, NATIVE, "balance", scval.to_address(key.public_key))


def latest_ledger(server):
    return server.json("rpc", {"jsonrpc": "2.0", "id": 1, "method": "getHealth"})["result"]["latestLedger"]


def leave_a_call_in_flight(old, relay):
    """The job "out" reaches the network, and the page hears nothing more of it until the event is set."""
    sent, healed = threading.Event(), threading.Event()

    def after(request, reply):
        if request.method == "sendTransaction":
            sent.set()
        if sent.is_set() and not healed.is_set():
            raise Lost

    relay.after = after
    old.command("set_network", name="relay", url=relay.url, passphrase=PASSPHRASE)
    old.create("out", now(), network="relay", contract=METER)
    assert sent.wait(60)
    return healed


def assert_landed_once(server, page, name):
    [run] = page.wait_for_runs(name)
    assert (run["calls"][0]["value"], meter_count(server.rpc_url, name, run["at"] // 1_000)) == (1, 1)
    return run


def test_a_profile_opens_whole_although_the_browser_is_killed_in_mid_migration(released, relay, chromium):
    treasury, payee = funded_key(released), funded_key(released)
    old = ReleasedTab(chromium.open(released.url))
    old.add_key("treasury", treasury.secret, KEY_PASSPHRASE)
    old.create("done", now())
    old.create("upkeep", now(), kind="keep_alive", function="", args={})
    pay = old.create("pay", YEARLY, owner="treasury", **payment(treasury, payee))
    [task] = [job for job in old.command("list") if job["name"].startswith("note")]
    until(lambda: all(map(old.history, ("done", "upkeep", task["name"]))), what="the history")
    old.command("pause_all", paused=True)
    asking = old.create("asking", now())
    old.command("pause_all", paused=False)
    healed = leave_a_call_in_flight(old, relay)
    jobs, backup = old.command("list"), old.command("export")
    chromium.kill()
    # A stop loses the sandbox's queue, and an envelope priced at the release's rent fails afterwards.
    sent_by = latest_ledger(released)
    until(lambda: latest_ledger(released) > sent_by + 1, what="the call to land")

    released.upgrade(PYTHON_DOOR + HANDLERS)
    tab = chromium.start().open(f"{released.url}sandbox", script=STALL_MIGRATION)
    stored = stored_tables(tab)
    tab.goto(released.url)
    tab.wait_for("window.migrating")
    chromium.kill()
    tab = chromium.start().open(f"{released.url}sandbox")
    assert stored_tables(tab) == stored

    tab.goto(released.url)
    page = AppTab(tab)
    listed = [job | {"held": said(job["held"])} for job in page.command("list")]
    locked = {"held": "The key 'treasury' is locked."}
    assert listed == [job | locked if job["name"] == "pay" else job for job in jobs]
    exported = [*map(without_unused, page.command("export"))]
    assert exported[: len(backup)] == [*map(without_unused, backup)]
    assert [job["name"] for job in exported[len(backup) :]] == ["asking", "out"]  # The release left them out.
    restored = read_jobs(json.dumps({"format": 1, "jobs": backup}).encode())
    assert [without_unused(write_definition(job)) for job in restored] == exported[: len(backup)]
    assert_history_kept(stored["history"], page)
    assert_landed_once(released, page, "done")  # The sandbox has kept what the release put on it.

    healed.set()
    [entry] = [entry for entry in map(json.loads, stored["journal"].values()) if entry["attempt"]]
    assert assert_landed_once(released, page, "out")["calls"][0]["hash"] in entry["attempt"]["hashes"]

    [question] = json.loads(stored["jobs"][str(asking)])["questions"]
    page.command("decide", id=asking, at=question["at"], choice="latest")
    assert_landed_once(released, page, "asking")

    before = balance(released, payee)
    page.python(f"await client.send(commands.UnlockKey('treasury', '{KEY_PASSPHRASE}'))")
    assert [report["changed"] for report in page.command("act", action="run_now", ids=[pay])] == [True]
    page.wait_for_runs("pay")
    assert balance(released, payee) - before == 1
    until(lambda: not page.table("journal"), what="the journal to empty")


@pytest.mark.parametrize("gives_way", [True, False], ids=["it gives way", "it blocks"])
def test_an_old_tab_is_still_leading_when_a_new_one_loads(released, relay, chromium, gives_way):
    payer, payee = funded_key(released), funded_key(released)
    before = balance(released, payee)
    old = ReleasedTab(chromium.open(released.url, script=None if gives_way else IGNORE_NEWER_VERSIONS))
    old.add_key("payer", payer.secret, passphrase=None)
    ticking = old.create(
        "tick", "every 2s", owner="payer", missed="all", overlap="queue", **payment(payer, payee)
    )
    until(lambda: old.history("tick"), what="a tick")
    healed = leave_a_call_in_flight(old, relay)
    released.upgrade(PYTHON_DOOR + HANDLERS)
    history = stored_tables(old.tab)["history"]

    tab = chromium.open(released.url)
    if gives_way:
        for each in (tab, old.tab):
            each.wait_for("window.python && document.documentElement.dataset.role")
        roles = {each.evaluate("document.documentElement.dataset.role"): each for each in (tab, old.tab)}
        assert roles.keys() == {"leader", "follower"}
        tab = roles["leader"]
    else:
        tab.wait_for("document.getElementById('boot-status').textContent.includes('older version')")
        old.tab.close()
    page, upgraded = AppTab(tab), time.time() * 1_000

    healed.set()
    assert_landed_once(released, page, "out")
    assert_history_kept(history, page)
    until(lambda: page.history("tick")[-1]["at"] > upgraded, what="the ticks to catch up")
    ticks = page.history("tick")
    assert [run["at"] for run in ticks] == list(range(ticks[0]["at"], ticks[-1]["at"] + 1, 2_000))
    assert {run["state"] for run in ticks} == {"succeeded"}
    page.command("act", action="pause", ids=[ticking])
    until(lambda: not json.loads(page.table("jobs")[str(ticking)])["run"], what="the last tick")
    assert balance(released, payee) - before == len(page.wait_for_runs("tick"))
