"""What the editor says of a job's coming runs and their cost."""

import pytest

from starwheel.model.job import JobRecord
from starwheel.model.trigger import Trigger
from starwheel.schedules import Steps, parse_instant
from starwheel.ui.model.forecast import next_runs, running_cost
from support.records import contract_job

NOW = parse_instant("2026-12-31T08:00:00Z", "UTC")
CENT = 100_000


def draft(schedule, **fields):
    return contract_job("job", schedule, contract="meter", function="count", **fields)


def at(text):
    return parse_instant(text, "UTC")


def days(runs):
    return [run.utc[4:-10] for run in runs]


@pytest.mark.parametrize(
    ("schedule", "fields", "expected"),
    [
        ("0 10 LW * *", {}, ("Per month", "about 0.01 XLM, for 1 run")),
        ("0 9 1 * *", {}, ("Per month", "about 0.01 XLM, for 1 run")),
        ("every 1h", {}, ("Per month", "about 7.30 XLM, for 730 runs")),
        ("0 9 * * MON", {}, ("Per month", "about 0.04 XLM, for 4 runs")),
        ("0 9 31 * *", {}, ("Per year", "about 0.07 XLM, for 7 runs")),
        ("0 9 1 */3 *", {}, ("Per year", "about 0.04 XLM, for 4 runs")),
        ("0 9 1 1 *", {}, ("Per year", "about 0.01 XLM, for 1 run")),
        ("0 9 1 * *", {"max_runs": 3}, ("In all", "about 0.03 XLM, for 3 runs")),
        ("0 9 1 * *", {"end": at("2027-02-15")}, ("In all", "about 0.02 XLM, for 2 runs")),
        ("0 9 1 * *", {"max_runs": 2**40}, ("Per month", "about 0.01 XLM, for 1 run")),
        ("0 9 29 2 *", {}, ("", "")),
        ("2027-05-01", {}, ("", "")),
    ],
)
def test_the_cost_is_given_for_a_period_that_suits_the_schedule(schedule, fields, expected):
    assert running_cost(CENT, draft(schedule, **fields), NOW) == expected


def test_a_call_with_no_fee_has_no_running_cost():
    assert running_cost(0, draft("every 1h"), NOW) == ("", "")


def test_skipped_runs_and_those_past_the_limit_are_not_to_come():
    monthly = draft("0 9 1 * *", max_runs=5)
    job = JobRecord(1, monthly, at("2027-01-01T09:00"), runs=3, skipped=[at("2027-02-01T09:00")])
    assert days(next_runs(monthly.trigger, NOW, job)) == ["1 Jan 2027", "1 Mar 2027"]
    assert running_cost(CENT, monthly, NOW, job) == ("In all", "about 0.02 XLM, for 2 runs")
    assert next_runs(Trigger("0 9 1 * *", max_runs=3), NOW, job) == []


def test_a_task_shows_the_time_that_it_has_named_until_it_is_given_another():
    task, steps = draft("2026-12-01"), Steps.starting(at("2026-12-01"), "months", 1, "UTC")
    job = JobRecord(1, task, at("2027-01-01"), last_due=at("2026-12-01"), steps=steps)
    assert days(next_runs(task.trigger, NOW, job)) == ["1 Jan 2027"]
    assert days(next_runs(Trigger("2027-02-02"), NOW, job)) == ["2 Feb 2027"]
