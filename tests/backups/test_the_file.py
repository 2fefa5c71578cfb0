"""The file is refused whole unless it is as it was written, and no record in it can stop a leader."""

import copy
import random
from pathlib import Path

import pytest

from starwheel import Refused
from starwheel.api import queries
from starwheel.jobfiles import read_jobs
from starwheel.model.reasons import Restoring
from support.backups import backup_of, codes, prepared, records_of, restore, sealed, stored_runs
from support.world import DAY, HOUR, MINUTE, World, virtual

FILE = (Path(__file__).parent / "fixtures/handover-v2.jsonl").read_bytes()
FORMAT_1 = Path(__file__).parents[1] / "jobfiles/fixtures/backup-v1.json"
LINES = FILE.splitlines(keepends=True)


async def later():
    world = World()
    world.clock_error = 7 * HOUR
    await world.load()
    return world


@pytest.mark.parametrize(
    "data",
    [
        FILE,
        b"\xef\xbb\xbf" + FILE.replace(b"\n", b"\r\n"),
        FILE.decode().encode("utf-16"),
        FILE.replace(b"\n", b"\r"),
        b"\n" + FILE.replace(b"\n", b" \n\n"),
        FILE.rstrip(),
    ],
    ids=["as written", "Notepad", "PowerShell", "CR", "blank lines", "no last break"],
)
@virtual
async def test_format_2_opens_whole(data):
    world = await later()
    await restore(world, data)
    jobs = {job.definition.name: job for job in world.page.state.listed()}
    assert {name: job.state for name, job in jobs.items()} == {
        "Zürich": "active",
        "asks": "active",
        "once": "done",
        "task": "active",
    }
    assert jobs["Zürich"].definition.action.args == {"amount": 2**127 - 1}
    assert (jobs["asks"].questions[0].count, jobs["task"].steps.length) == (3, HOUR)
    assert [run.state for run in stored_runs(world, "Zürich")][:2] == ["failed", "succeeded"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"".join(LINES[:-1]), "cut short"),
        (FILE[: len(FILE) // 2], "cut short"),
        (b"".join(LINES[:3] + LINES[4:]), "checksum"),
        (FILE.replace(b"Z\\u00fcrich", b"Bern"), "checksum"),
        (b"# Monday\n" + FILE, "first line"),
        (FILE.replace(b'":', b'": '), "first line"),
        (FILE + FILE, "after its end"),
        (FILE.replace(b'"format":2', b'"format":3'), "newer Starwheel"),
        (FILE.replace(b'{"run":{', b'{"run":\xff{', 1), "Line [0-9]+: This is not valid JSON"),
        (sealed([each for each in records_of(FILE) if "call" not in each]), "lacks some of its calls"),
        (sealed([]), "when it was taken"),
        (b"", "."),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
@virtual
async def test_a_damaged_file_is_refused(data, cause):
    with pytest.raises(Refused, match=cause):
        await prepared(await later(), data)


def test_a_full_backup_is_no_job_file():
    with pytest.raises(Refused, match="Restore it instead"):
        read_jobs(FILE)


@virtual
async def test_format_1_is_imported():
    world = await later()
    assert Restoring.JOB_FILE in codes(await restore(world, FORMAT_1.read_bytes()))
    assert [job.state for job in world.page.state.listed()] == ["paused"] * 4
    assert not (await prepared(world, FORMAT_1.read_bytes())).preview.changes


def places(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, each in inner:
        yield (*path, key)
        yield from places(each, (*path, key))


WRONG = [None, -1, 0, 10**30, 1.5, "", "x", "\ud800", True, [], [0], {}, "running", "unknown", "deleted"]


@pytest.mark.parametrize("seed", range(4))
@virtual
async def test_a_wrong_value_is_refused_or_harmless(seed):
    dice, original, refused = random.Random(seed), records_of(FILE), 0
    kept = [path for path in places(original) if len(path) > 2]
    of_jobs = [path for path in kept if path[1] in ("job", "settings", "about")]
    for path in dice.sample(of_jobs, 70) + dice.sample(kept, 30):
        records = holder = copy.deepcopy(original)
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = wrong = dice.choice(WRONG)
        world = await later()
        try:
            pending = await prepared(world, sealed(records))
        except Refused:
            refused += 1
            continue
        print(path, repr(wrong))
        await pending.confirm()
        await world.load()
        await world.run(HOUR + MINUTE)
        await world.send(queries.ListRuns())
        await world.jump(DAY)
        await prepared(await later(), await backup_of(world))
        world.crash()
        assert world.faults == []
    assert 0 < refused < 100
