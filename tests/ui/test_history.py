"""History and a run's calls come a page at a time."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from starwheel.model.actions import Invoke
from starwheel.model.call import Call, Outcome
from starwheel.model.ids import CallId, Due, RunId
from starwheel.model.run import Run, Tally
from starwheel.model.settings import Payer
from starwheel.model.tables import call_change, run_change, setting_change
from starwheel.schedules import parse_instant

RUNS, CALLS = 400, 120


@pytest.fixture(scope="module", autouse=True)
def past(shared):
    """Runs named by their age, from "run 000". The newest made many calls."""
    now = round(time.time() * 1000)
    times = [now - 60_000 * (age + 1) for age in range(RUNS)]
    runs = [
        Run(RunId(900, Due(at)), "dashboard", f"run {age:03}", "succeeded", started=at + 1, ended=at + 2)
        for age, at in enumerate(times)
    ]
    newest, paid = runs[0], Outcome("succeeded", fee=100)
    calls = [
        Call(CallId(newest.id, str(n)), n, Invoke("", f"pay_{n:03}"), Payer(), newest.at, outcome=paid)
        for n in range(CALLS)
    ]
    newest.tally = Tally.of(calls)
    shared[0].reopen_with(
        [
            *(run_change(run.id, run) for run in runs),
            *(call_change(newest.id, call.position, call) for call in calls),
            setting_change("next_id", 901),
        ]
    )


def test_history_pages_in_as_it_is_scrolled(operator):
    page, scroller = operator.page, operator.page.locator("#run-scroller")
    table = page.get_by_role("table", name="Runs")

    def expect_loaded(runs):
        expect(table).to_have_attribute("aria-rowcount", str(runs + 1))

    operator.go("History")
    expect(scroller).to_contain_text("run 000")
    expect_loaded(50)
    page.get_by_role("button", name="run 000").focus()
    page.keyboard.press("End")
    expect(page.get_by_role("button", name="run 049")).to_be_focused()
    for loaded in range(100, RUNS + 1, 50):
        expect_loaded(loaded)
        scroller.evaluate("element => element.scrollTop = element.scrollHeight")
    expect(page.get_by_role("button", name="run 399")).to_be_in_viewport()
    expect(page.locator("#history-view .count")).to_have_text("400 runs")
    assert scroller.locator("tbody tr").count() < 40


def test_a_search_and_an_export_reach_runs_that_are_not_loaded(operator):
    page = operator.page
    operator.go("History")
    exported = json.loads(operator.download("Export JSON"))["runs"]
    assert [run["job"] for run in exported] == [f"run {age:03}" for age in range(RUNS)]
    assert [call["function"] for call in exported[0]["calls"]] == [f"pay_{n:03}" for n in range(CALLS)]

    page.get_by_label("Search runs").fill("run 399")
    expect(page.locator("#run-scroller tbody tr")).to_have_text([re.compile("run 399")])
    expect(page.locator("#history-view .count")).to_have_text("1 run")
    page.get_by_label("Search runs").fill("nothing like it")
    operator.click("Clear the filters")
    expect(page.locator("#run-scroller")).to_contain_text("run 000")


def test_the_count_stays_live_while_the_rows_stay_put(operator):
    page, scroller = operator.page, operator.page.locator("#run-scroller")
    job = operator.create("Late comer", function="count")
    operator.go("History")
    expect(scroller).to_contain_text("run 000")
    scroller.evaluate("element => element.scrollTop = 900")
    expect(page.get_by_role("button", name="run 030")).to_be_in_viewport()
    operator.command("act", action="run_now", ids=[job])
    expect(page.locator("#history-view .count")).to_have_text("401 runs")
    assert scroller.evaluate("element => element.scrollTop") == 900
    scroller.evaluate("element => element.scrollTop = 0")
    expect(scroller.get_by_role("row", name="Late comer")).to_contain_text("by hand")


def test_a_run_shows_its_calls_fifty_at_a_time(operator):
    calls = operator.dialog.locator(".call")
    operator.go("History")
    operator.open_dialog("run 000")
    expect(operator.dialog).to_contain_text("50 of its 120 calls are shown.")
    expect(calls).to_have_count(50)
    operator.click("Show more calls")
    expect(calls).to_have_count(100)
    expect(calls.nth(50)).to_be_in_viewport()
    operator.click("Show more calls")
    expect(calls).to_have_count(120)
    expect(operator.dialog).not_to_contain_text("Show more calls")
    operator.submit("Close")


def test_the_dates_are_whole_days_in_the_pages_zone(operator):
    page, rows = operator.page, operator.page.locator("#run-scroller tbody tr")
    first, last = (parse_instant(at, "UTC") for at in ("2020-03-28T23:00:00Z", "2020-03-29T21:59:59.999Z"))
    times = {"too early": first - 1, "day's first": first, "day's last": last, "too late": last + 1}
    runs = [Run(RunId(900, Due(at)), "dashboard", name, "succeeded", ended=at) for name, at in times.items()]
    operator.reopen_with([run_change(run.id, run) for run in runs])
    operator.go("History")
    page.get_by_label("From", exact=True).fill("2020-03-29")
    page.get_by_label("To", exact=True).fill("2020-03-29")
    expect(rows).to_have_text([re.compile("day's last"), re.compile("day's first")])
    operator.audit()
    page.get_by_label("To", exact=True).fill("2020-03-28")
    operator.click("Clear the filters")
    expect(page.get_by_label("From", exact=True)).to_have_value("")
    expect(page.locator("#run-scroller")).to_contain_text("run 000")
