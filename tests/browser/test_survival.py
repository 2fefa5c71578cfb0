"""Jobs and their due times through reloads, kills, freezes, failing storage and several tabs."""

import time
from concurrent.futures import ThreadPoolExecutor

from support.station import Station
from support.waiting import until

EVERY = 250


def start_ticking(station):
    fields = {
        "name": "tick",
        "app": "test",
        "kind": "handler",
        "function": "note",
        "schedule": f"every {EVERY}ms",
    }
    station.command("create", fields=fields | {"overlap": "queue"})


def assert_ticks_on_with_every_time_accounted_for(station):
    since = time.time() * 1_000
    until(lambda: any(run["at"] > since for run in station.history("tick")), what="a new run")
    times = [
        at
        for run in station.history("tick")
        for at in range(run["at"], run.get("until", run["at"]) + 1, EVERY)
    ]
    assert times == list(range(times[0], times[-1] + 1, EVERY))


def test_no_due_time_is_lost_to_a_reload_a_freeze_or_a_killed_browser(server, chromium):
    station = Station(chromium.open(server.url))
    start_ticking(station)
    assert_ticks_on_with_every_time_accounted_for(station)

    station.reload()
    assert_ticks_on_with_every_time_accounted_for(station)

    station.tab.freeze()
    frozen_at = time.time() * 1_000
    time.sleep(3)
    station.tab.resume()
    assert_ticks_on_with_every_time_accounted_for(station)
    during = [run for run in station.history("tick") if 500 < run["at"] - frozen_at < 1_000]
    assert during and all(run["started"] > frozen_at + 2_500 for run in during), "it really was frozen"

    station.python("app.task(now() + 200, hang, name='hang').id()")
    until(lambda: "hanging" in station.tab.console, what="the handler")
    time.sleep(1)  # The page is stuck, so nothing can tell when its write has reached the disk.
    station = Station(chromium.restart().open(server.url))
    assert_ticks_on_with_every_time_accounted_for(station)
    [run] = station.history("hang")
    [job] = [job for job in station.command("list") if job["name"] == "hang"]
    assert (run["state"], job["next_at"]) == ("interrupted", run["at"] + 86_400_000)


def test_a_follower_takes_over_when_the_leader_closes(server, either_browser):
    leader = Station(either_browser.open(server.url))
    follower = Station(either_browser.open(server.url), "follower")
    start_ticking(follower)
    assert_ticks_on_with_every_time_accounted_for(follower)
    assert follower.python("[len(fired), len(station.store.jobs)]") == [0, 1]
    leader.tab.close()
    follower.wait_for_role("leader")
    assert_ticks_on_with_every_time_accounted_for(follower)


def test_three_tabs_race_to_add_remove_and_list_and_then_the_leader_crashes(server, chromium):
    tabs = [Station(chromium.open(server.url), role) for role in ("leader", "follower", "follower")]
    start_ticking(tabs[1])

    def churn(number):
        station, kept = tabs[number], []
        for turn in range(12):
            fields = {"name": f"{number}-{turn}", "app": "test", "kind": "event", "schedule": "* * * * * *"}
            job = station.command("create", fields=fields)
            assert job in [listed["id"] for listed in station.command("list")]
            assert station.python(f"{job} in station.store.jobs")
            if turn % 3:
                assert station.command("act", action="delete", ids=[job]) == []
            else:
                kept.append(fields["name"])
        return kept

    with ThreadPoolExecutor(3) as pool:
        expected = sorted(["tick", *(name for kept in pool.map(churn, range(3)) for name in kept)])

    def all_show_the_same(stations):
        names = "sorted(job.definition.name for job in station.store.listed())"
        return all(station.python(names) == expected for station in stations)

    until(lambda: all_show_the_same(tabs), what="every tab to agree")
    tabs[0].tab.crash()
    tabs[1].wait_for_role("leader")
    assert_ticks_on_with_every_time_accounted_for(tabs[1])
    until(lambda: all_show_the_same(tabs[1:]), what="the survivors to agree")
    assert len(tabs[2].command("list")) == len(expected)
    assert tabs[2].python("[station.role, len(fired)]") == ["follower", 0]


def test_failing_writes_stop_runs_and_newer_data_is_left_alone(server, chromium):
    station = Station(chromium.open(server.url))
    start_ticking(station)
    station.tab.evaluate("""window.commit = IDBTransaction.prototype.commit;
        IDBTransaction.prototype.commit = IDBTransaction.prototype.abort; 0""")
    station.tab.wait_for("document.body.innerText.includes('Nothing can be saved')")
    started = station.python("len(fired)")
    time.sleep(4 * EVERY / 1_000)
    assert station.python("len(fired)") == started
    station.tab.evaluate("IDBTransaction.prototype.commit = window.commit; 0")
    assert_ticks_on_with_every_time_accounted_for(station)

    # A newer Starwheel, in another tab, upgrades the database under the running one.
    station.tab.call("Runtime.evaluate", expression="0", userGesture=True)  # It may now ask before leaving.
    newer = chromium.open(f"{server.url}sandbox")
    newer.evaluate("indexedDB.open('starwheel', 99).onsuccess = (event) => event.target.result.close(); 0")
    station.tab.wait_for("document.body.innerText.includes('newer Starwheel')")
    assert len(station.table("jobs")) == 1


def test_when_its_storage_is_cleared_the_page_says_so_and_can_still_export(server, chromium):
    station = Station(chromium.open(server.url))
    start_ticking(station)
    station.tab.call("Storage.clearDataForOrigin", origin=server.url, storageTypes="indexeddb")
    station.tab.wait_for("document.body.innerText.includes('Export your jobs, then reload')")
    assert len(station.command("export")) == 1
