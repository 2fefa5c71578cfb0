"""The wheel in real workers and really hidden tabs. How late it is belongs to the benchmark."""

import json
from pathlib import Path

from support.station import Station
from support.waiting import until

SCHEDULE = """
start = now() + 3_000
for number in range(COUNT):
    app.schedule(lambda job: note(job), start + number // 10 * GAP)
"""


def fire(station, count, gap_ms):
    station.python("fired.clear()" + SCHEDULE.replace("COUNT", str(count)).replace("GAP", str(gap_ms)))


def assert_each_fired_once_in_order_and_none_early(station, count):
    until(lambda: station.python("len(fired)") >= count, what="the jobs")
    fired = station.python("fired")
    first = fired[0][0]
    assert [job for job, _, _ in fired] == list(range(first, first + count))
    assert all(started >= due for _, due, started in fired)


def test_1000_jobs_fire_from_the_worker_in_a_hidden_tab_and_outlive_it(server, chromium):
    station = Station(chromium.open(server.url))
    station.wait_for_worker()
    station.tab.hide()
    fire(station, 1_000, gap_ms=10)
    assert_each_fired_once_in_order_and_none_early(station, 1_000)
    assert station.command("timing")["fired_by_worker"] >= 1_000

    fire(station, 100, gap_ms=500)
    station.tab.evaluate("starwheel.wheelWorker.terminate()")
    assert_each_fired_once_in_order_and_none_early(station, 100)
    until(lambda: station.command("timing")["replacements"], what="the watchdog")
    station.wait_for_worker()
    before = station.command("timing")["fired_by_worker"]
    fire(station, 10, gap_ms=0)
    assert_each_fired_once_in_order_and_none_early(station, 10)
    until(lambda: station.command("timing")["fired_by_worker"] >= before + 10, what="the new worker")
    assert not station.tab.errors


def test_no_frame_can_come_between_a_claims_commit_and_its_handler(server, either_browser):
    """Nor between the two trips that Pyodide makes for one callback when it can switch stacks."""
    station = Station(either_browser.open(server.url))
    seen = station.python("""
from pyodide.ffi import can_run_sync
during = asyncio.Future()

@app.handler
def look(job):
    during.set_result(js.window.event.type)

app.schedule(look, now() + 100)
[await during, can_run_sync()]
""")
    assert seen == ["complete", False]


def test_a_change_of_visibility_wakes_a_worker_that_has_no_timers(server, chromium):
    station = Station(chromium.open(server.url))
    station.wait_for_worker()
    for change in (station.tab.hide, station.tab.show):
        before = station.command("timing")["heartbeat"]
        change()
        until(lambda before=before: station.command("timing")["heartbeat"] > before, what="a wake-up")


def test_without_isolation_the_page_polls_and_says_so(unisolated_server, either_browser):
    station = Station(either_browser.open(unisolated_server.url))
    station.tab.wait_for("document.body.innerText.includes('200 ms')")
    station.tab.hide()
    fire(station, 100, gap_ms=50)
    assert_each_fired_once_in_order_and_none_early(station, 100)
    assert station.command("timing")["mode"] == "fallback"
    if hasattr(station.tab, "console"):
        assert any("polling every 200 ms" in line for line in station.tab.console)


def test_every_cron_case_holds_in_the_browser(server, chromium):
    cases = json.loads((Path(__file__).parents[1] / "schedules/cron_cases.json").read_text(encoding="utf-8"))
    answers = Station(chromium.open(server.url)).python(f"""
from starwheel.schedules import parse_instant, parse_schedule, to_iso

def answer(case):
    try:
        schedule = parse_schedule(case["cron"], case["timezone"])
    except starwheel.Refused:
        return None
    at = parse_instant(case["after"], "UTC")
    return [to_iso(at := schedule.next_after(at)) for _ in case["next"]]

[answer(case) for case in {cases!r}]
""")
    assert answers == [case.get("next") for case in cases]
