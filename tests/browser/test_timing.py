"""The wheel in real workers and really hidden tabs. How late it is belongs to the benchmark."""

import json
from pathlib import Path

from support.app_tab import AppTab
from support.waiting import until

SCHEDULE = """
start = now() + 3_000
for number in range(COUNT):
    app.schedule(lambda job: note(job), start + number // 10 * GAP)
"""


def fire(page, count, gap_ms):
    page.python("fired.clear()" + SCHEDULE.replace("COUNT", str(count)).replace("GAP", str(gap_ms)))


def assert_each_fired_once_in_order_and_none_early(page, count):
    until(lambda: page.python("len(fired)") >= count, what="the jobs")
    fired = page.python("fired")
    first = fired[0][0]
    assert [job for job, _, _ in fired] == list(range(first, first + count))
    assert all(started >= due for _, due, started in fired)


def test_1000_jobs_fire_from_the_worker_in_a_hidden_tab_and_outlive_it(server, chromium):
    page = AppTab(chromium.open(server.url))
    page.wait_for_worker()
    page.tab.hide()
    fire(page, 1_000, gap_ms=10)
    assert_each_fired_once_in_order_and_none_early(page, 1_000)
    assert page.command("timing")["fired_by_worker"] >= 1_000

    fire(page, 100, gap_ms=500)
    page.tab.evaluate("starwheel.wheelWorker.terminate()")
    assert_each_fired_once_in_order_and_none_early(page, 100)
    until(lambda: page.command("timing")["replacements"], what="the watchdog")
    page.wait_for_worker()
    before = page.command("timing")["fired_by_worker"]
    fire(page, 10, gap_ms=0)
    assert_each_fired_once_in_order_and_none_early(page, 10)
    until(lambda: page.command("timing")["fired_by_worker"] >= before + 10, what="the new worker")
    assert not page.tab.errors


def test_no_frame_can_come_between_a_claims_commit_and_its_handler(server, either_browser):
    """Nor between the two trips that Pyodide makes for one callback when it can switch stacks."""
    page = AppTab(either_browser.open(server.url))
    seen = page.python("""
from pyodide.ffi import can_run_sync
during = asyncio.Future()

@app.handler
def look(job):
    during.set_result(js.window.event.type)

app.schedule(look, now())  # Too soon to be claimed ahead.
[await during, can_run_sync()]
""")
    assert seen == ["complete", False]


def test_a_change_of_visibility_wakes_a_worker_that_has_no_timers(server, chromium):
    page = AppTab(chromium.open(server.url))
    page.wait_for_worker()
    for change in (page.tab.hide, page.tab.show):
        before = page.command("timing")["heartbeat"]
        change()
        until(lambda before=before: page.command("timing")["heartbeat"] > before, what="a wake-up")


def test_without_isolation_the_page_polls_and_says_so(unisolated_server, either_browser):
    page = AppTab(either_browser.open(unisolated_server.url))
    page.tab.wait_for("document.body.innerText.includes('200 ms')")
    page.tab.hide()
    fire(page, 100, gap_ms=50)
    assert_each_fired_once_in_order_and_none_early(page, 100)
    assert page.command("timing")["mode"] == "fallback"
    if hasattr(page.tab, "console"):
        assert any("polling every 200 ms" in line for line in page.tab.console)


def test_the_fallback_is_a_warning_on_the_console_and_not_an_error(unisolated_server, chromium):
    script = (
        "window.said = []; for (const level of ['warn', 'error']) console[level] = () => said.push(level)"
    )
    page = AppTab(chromium.open(unisolated_server.url, script=script))
    assert page.tab.evaluate("said") == ["warn"]


def test_every_cron_case_holds_in_the_browser(server, chromium):
    cases = json.loads((Path(__file__).parents[1] / "schedules/cron_cases.json").read_text(encoding="utf-8"))
    answers = AppTab(chromium.open(server.url)).python(f"""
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


_COUNT_TURNS = """
import asyncio

async def keep_yielding(steps):
    for _ in range(500):
        steps.append(None)
        await asyncio.sleep(0)

async def steps_until_a_message_is_heard():
    steps, heard, channel = [], asyncio.Future(), js.MessageChannel.new()
    busy = asyncio.gather(*(keep_yielding(steps) for _ in range(3)))
    while len(steps) < 300:
        await asyncio.sleep(0)
    before = len(steps)
    channel.port1.onmessage = create_proxy(lambda _: heard.set_result(len(steps) - before))
    channel.port2.postMessage(0)
    await busy
    return await heard

await steps_until_a_message_is_heard()
"""


def test_code_that_keeps_yielding_holds_up_no_message_such_as_the_wheels(server, chromium):
    assert AppTab(chromium.open(server.url)).python(_COUNT_TURNS) <= 30
