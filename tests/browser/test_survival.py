"""Jobs and their due times through reloads, kills, freezes, failing storage and several tabs."""

import time
from concurrent.futures import ThreadPoolExecutor

from support.app_tab import AppTab
from support.waiting import until

EVERY = 250


def start_ticking(page):
    fields = {
        "name": "tick",
        "app": "test",
        "kind": "handler",
        "function": "note",
        "schedule": f"every {EVERY}ms",
    }
    page.command("create", job=fields | {"overlap": "queue"})


def assert_ticks_on_with_every_time_accounted_for(page):
    since = time.time() * 1_000
    until(lambda: any(run["at"] > since for run in page.history("tick")), what="a new run")
    times = [
        at for run in page.history("tick") for at in range(run["at"], run.get("until", run["at"]) + 1, EVERY)
    ]
    assert times == list(range(times[0], times[-1] + 1, EVERY))


def test_no_due_time_is_lost_to_a_reload_a_freeze_or_a_killed_browser(server, chromium):
    page = AppTab(chromium.open(server.url))
    start_ticking(page)
    assert_ticks_on_with_every_time_accounted_for(page)

    page.reload()
    assert_ticks_on_with_every_time_accounted_for(page)

    page.tab.freeze()
    frozen_at = time.time() * 1_000
    time.sleep(3)
    page.tab.resume()
    assert_ticks_on_with_every_time_accounted_for(page)
    [during] = [run for run in page.history("tick") if run["at"] < frozen_at + 1_500 < run.get("until", 0)]
    assert during["state"] == "missed", "it really was frozen"

    page.python("app.task(now() + 200, hang, name='hang').id()")
    until(lambda: "hanging" in page.tab.console, what="the handler")
    time.sleep(1)  # The page is stuck, so nothing can tell when its write has reached the disk.
    page = AppTab(chromium.restart().open(server.url))
    assert_ticks_on_with_every_time_accounted_for(page)
    [run] = page.history("hang")
    [job] = [job for job in page.command("list") if job["name"] == "hang"]
    assert (run["state"], job["next_at"]) == ("interrupted", run["at"] + 86_400_000)


def test_a_follower_takes_over_when_the_leader_closes(server, either_browser):
    leader = AppTab(either_browser.open(server.url))
    follower = AppTab(either_browser.open(server.url), "follower")
    start_ticking(follower)
    assert_ticks_on_with_every_time_accounted_for(follower)
    assert follower.python("[len(fired), len(client.state.jobs)]") == [0, 1]
    leader.tab.close()
    follower.wait_for_role("leader")
    assert_ticks_on_with_every_time_accounted_for(follower)


def test_three_tabs_race_to_add_remove_and_list_and_then_the_leader_crashes(server, chromium):
    tabs = [AppTab(chromium.open(server.url), role) for role in ("leader", "follower", "follower")]
    start_ticking(tabs[1])

    def churn(number):
        page, kept = tabs[number], []
        for turn in range(12):
            fields = {"name": f"{number}-{turn}", "app": "test", "kind": "event", "schedule": "* * * * * *"}
            job = page.command("create", job=fields)
            assert job in [listed["id"] for listed in page.command("list")]
            assert page.python(f"{job} in client.state.jobs")
            if turn % 3:
                assert [report["changed"] for report in page.command("act", action="delete", ids=[job])] == [
                    True
                ]
            else:
                kept.append(fields["name"])
        return kept

    with ThreadPoolExecutor(3) as pool:
        expected = sorted(["tick", *(name for kept in pool.map(churn, range(3)) for name in kept)])

    def all_show_the_same(stations):
        names = "sorted(job.definition.name for job in client.state.listed())"
        return all(page.python(names) == expected for page in stations)

    until(lambda: all_show_the_same(tabs), what="every tab to agree")
    tabs[0].tab.crash()
    tabs[1].wait_for_role("leader")
    assert_ticks_on_with_every_time_accounted_for(tabs[1])
    until(lambda: all_show_the_same(tabs[1:]), what="the survivors to agree")
    assert len(tabs[2].command("list")) == len(expected)
    assert tabs[2].python("[client.home.role, len(fired)]") == ["follower", 0]


def test_failing_writes_stop_runs_and_newer_data_is_left_alone(server, chromium):
    page = AppTab(chromium.open(server.url))
    start_ticking(page)
    page.tab.evaluate("""window.commit = IDBTransaction.prototype.commit;
        IDBTransaction.prototype.commit = IDBTransaction.prototype.abort; 0""")
    page.tab.wait_for("document.body.innerText.includes('Nothing can be saved')")
    started = page.python("len(fired)")
    time.sleep(4 * EVERY / 1_000)
    assert page.python("len(fired)") == started
    page.tab.evaluate("IDBTransaction.prototype.commit = window.commit; 0")
    assert_ticks_on_with_every_time_accounted_for(page)

    # A newer Starwheel, in another tab, upgrades the database under the running one.
    page.tab.call("Runtime.evaluate", expression="0", userGesture=True)  # It may now ask before leaving.
    newer = chromium.open(f"{server.url}sandbox")
    newer.evaluate("indexedDB.open('starwheel', 99).onsuccess = (event) => event.target.result.close(); 0")
    page.tab.wait_for("document.body.innerText.includes('newer Starwheel')")
    assert len(page.table("jobs")) == 1


def test_when_its_storage_is_cleared_the_page_says_so_and_can_still_export(server, chromium):
    page = AppTab(chromium.open(server.url))
    start_ticking(page)
    page.tab.call("Storage.clearDataForOrigin", origin=server.url, storageTypes="indexeddb")
    page.tab.wait_for("document.body.innerText.includes('Export your jobs, then reload')")
    assert len(page.command("export")) == 1


def test_a_write_that_is_under_way_when_storage_is_cleared_ends_as_failed(server, chromium):
    page = AppTab(chromium.open(server.url))
    page.python("client.ends = []; client._database._waiting[-1] = client.ends.append")  # It gets no event.
    page.tab.call("Storage.clearDataForOrigin", origin=server.url, storageTypes="indexeddb")
    until(
        lambda: page.python("[type(end).__name__ for end in client.ends]") == ["StorageFailed"],
        what="its end",
    )
