"""What the import's preview says of a job, held against what the leader then does."""

import pytest

from starwheel.api.commands import ImportJobs
from starwheel.api.queries import ExportJobs
from starwheel.model.fields import read_definition
from starwheel.model.job import JobRecord
from starwheel.model.settings import Settings
from starwheel.schedules import to_iso
from starwheel.ui.model import imports
from support.world import HOUR, MINUTE, START, World, virtual

PAY = {"name": "Pay", "schedule": "0 9 1 * *", "contract": "meter", "function": "count", "args": {"at": 1}}


def filed(**fields):
    return read_definition(PAY | fields)


@pytest.mark.parametrize(
    ("name", "value", "here", "in_file"),
    [
        ("end", "2027-06-01T12:00Z", "none", "Tue 1 Jun 2027, 12:00:00"),
        ("start", "2027-06-01T12:00Z", "none", "Tue 1 Jun 2027, 12:00:00"),
        ("max_runs", 3, "none", "3"),
        ("owner", "treasury", "operator", "treasury"),
        ("max_fee", 15_000_001, "1 XLM", "1.5000001 XLM"),
        ("missed", "all", "latest", "all"),
        ("args", {"at": True}, '{"at": 1}', '{"at": true}'),
    ],
)
def test_any_field_is_a_difference(name, value, here, in_file):
    assert imports.differences(filed(**{name: value}), JobRecord(1, filed(), None), Settings()) == [
        (name, here, in_file)
    ]


def test_the_order_of_arguments_is_no_difference():
    job = JobRecord(1, filed(args={"a": 1, "b": 2}), None)
    assert imports.differences(filed(args={"b": 2, "a": 1}), job, Settings()) == []


@virtual
async def test_a_fresh_export_differs_in_nothing():
    world = World()
    page = await world.load()
    await world.create("every 1h", name="limited", max_runs=5)
    await world.create(to_iso(START + 9 * HOUR)[:16].replace("T", " "), name="once")
    await world.run(2 * HOUR + MINUTE)
    exported = [read_definition(fields) for fields in await world.send(ExportJobs())]
    assert exported[0].trigger.max_runs < 5
    pairs = zip(exported, page.state.listed(), strict=True)
    assert [imports.differences(*pair, Settings()) for pair in pairs] == [[], []]


@pytest.mark.parametrize(
    ("hours_old", "said", "runs_left"),
    [
        (-1, "", 3),
        (0, "1 time since the export counts as run.", 2),
        (1, "2 times since the export count as run.", 1),
        (9, "It has no time left. 3 times since the export count as run.", 0),
    ],
)
@virtual
async def test_a_bookmark_means_what_the_preview_says(hours_old, said, runs_left):
    world = World()
    page = await world.load()
    first = START - hours_old * HOUR - MINUTE
    bookmark = {"next": to_iso(first), "skipped": [], "rhythm": None}
    job = filed(schedule="every 1h", start=first, max_runs=3, bookmark=bookmark)
    assert imports.arrival(job, START) == said
    [added] = await world.send(ImportJobs([job]))
    stored = page.state.jobs[added]
    assert (stored.runs_left, stored.ended) == (runs_left, not runs_left)


@virtual
async def test_a_backup_differs_in_max_runs_only_if_that_was_changed():
    world = World()
    await world.load()
    await world.create("every 1h", max_runs=5)
    await world.run(2 * HOUR + MINUTE)
    [backup] = await world.command("export")
    await world.run(HOUR)
    for remaining, expected in ((3, []), (9, [("max_runs", "5", "11")])):
        assert (
            imports.differences(read_definition(backup | {"max_runs": remaining}), world.job(1), Settings())
            == expected
        )
    await world.act("delete", 1)
    [restored] = await world.command("import", jobs=[backup])
    assert (world.job(restored).runs, world.job(restored).runs_left) == (3, 2)
    assert imports.differences(read_definition(backup), world.job(restored), Settings()) == []


def test_a_misspelling_is_tried_before_the_rest_of_a_long_file():
    payroll = [filed(args={"at": number}) for number in range(100)]
    jobs = [*payroll, *payroll, filed(args={"ta": 1})]
    tried = imports.worth_trying({imports.call_of(job): job for job in jobs})
    assert [job.action.args for job in tried[:3]] == [{"at": 0}, {"ta": 1}, {"at": 1}]
    assert len(tried) == 101


def test_the_closing_message_tells_each_fate_apart():
    assert imports.outcome(4, ["paused", "paused", "cancelled"], 1, ["“A” stays as it was.", "B"]) == (
        "Imported 2 jobs, paused until you resume them. Imported 1 job with no time left to run at. "
        "Left out 1 job whose name was taken meanwhile. Updated 1 job. “A” stays as it was. "
        "1 other job did not change either."
    )
    assert imports.outcome(0, [], 2, []) == "Updated 2 jobs."
