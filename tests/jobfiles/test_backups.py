"""Whatever is exported can be imported, with its bookmark."""

import argparse
import json
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pytest

from starwheel.host.commands import check
from starwheel.jobfiles import BadJobFile, backup, read_jobs, reader, write_backup
from starwheel.model.arguments import MAX_ARGS_LENGTH
from starwheel.model.bookmark import Bookmark
from starwheel.model.definition import MAX_JOBS
from starwheel.model.fields import write_definition
from starwheel.schedules import Steps, parse_instant
from support.records import contract_job

AT = parse_instant("2027-01-31T09:00Z")
RHYTHM = Steps.starting(AT, "months", 1, "Europe/Berlin")
BOOKMARK = Bookmark(AT, (AT + 1, AT + 60_000), RHYTHM)


def jobs_of(count, memo=""):
    return [
        contract_job(f"{n}", "@daily", contract="c", function="f", args={"m": memo}) for n in range(count)
    ]


def exported(jobs):
    files = groupby(backup.backup_files(map(write_definition, jobs)), key=lambda piece: piece[0])
    return ["".join(text for _, text in pieces).encode() for _, pieces in files]


@pytest.mark.parametrize("count", [0, 2])
def test_the_page_and_the_command_write_the_same(count):
    assert exported(jobs_of(count)) == [write_backup(jobs_of(count)).encode()]


def test_an_export_may_be_larger_than_other_files():
    jobs = jobs_of(30, "語" * (MAX_ARGS_LENGTH - 8))
    [file] = exported(jobs)
    assert len(file) > reader.MAX_TYPED_BYTES
    assert read_jobs(file) == jobs
    for other in (b" " + file, file + b"\n" * MAX_JOBS, file.ljust(backup.MAX_FILE_BYTES + 1)):
        with pytest.raises(BadJobFile, match=r"larger than 10 MB.*up to 100 MB"):
            read_jobs(other)


def test_an_export_past_either_limit_comes_in_files_that_are_within_it(monkeypatch):
    assert [len(read_jobs(file)) for file in exported(jobs_of(MAX_JOBS + 1))] == [MAX_JOBS, 1]
    monkeypatch.setattr(backup, "MAX_FILE_BYTES", 3_000)
    jobs = jobs_of(5, "é" * 150)
    files = exported(jobs)
    assert [len(file) <= 3_000 for file in files] == [True] * 3
    assert [job for file in files for job in read_jobs(file)] == jobs


@pytest.mark.parametrize("bookmark", [BOOKMARK, Bookmark(AT), None])
def test_check_keeps_a_bookmark_and_adds_none(bookmark, tmp_path, capsys):
    jobs, file = [replace(jobs_of(1)[0], bookmark=bookmark)], tmp_path / "jobs.json"
    file.write_text(text := write_backup(jobs))
    check.run(argparse.Namespace(service=False, file=file))
    assert (capsys.readouterr().out, "bookmark" in text) == (text, bookmark is not None)
    assert read_jobs(text.encode()) == jobs


STEP_DAMAGE = [
    ("length", 0),
    ("length", True),
    ("measure", []),
    ("timezone", "Mars"),
    ("day", 32),
    ("origin", 10**20),
]


@pytest.mark.parametrize(
    "damage",
    [
        *({"next": value} for value in (None, AT, "soon", "2027-01-31")),
        *(
            {"skipped": value}
            for value in (None, [AT], ["2027-02-30T09:00:00Z"], ["2027-01-31T09:00Z"] * 1_001)
        ),
        *({"rhythm": RHYTHM.to_json() | {name: value}} for name, value in STEP_DAMAGE),
        {"rhythm": {}},
        {"skiped": []},
    ],
)
def test_a_damaged_bookmark_is_refused(damage):
    job = write_definition(jobs_of(1)[0]) | {"bookmark": BOOKMARK.write() | damage}
    with pytest.raises(
        BadJobFile, match=r"^Job 1, field bookmark: The bookmark is not as Starwheel exported it"
    ):
        read_jobs(json.dumps({"format": 1, "jobs": [job]}).encode())


def test_a_released_backup_opens_with_what_is_refused_in_new_input():
    payout, _, keep_alive, _ = json.loads((Path(__file__).parent / "fixtures/backup-v1.json").read_text())[
        "jobs"
    ]
    jobs = [payout | {"timezone": "EST"}, keep_alive | {"args": {"days": 3}}]
    first, second = read_jobs(json.dumps({"format": 1, "jobs": jobs}).encode())
    assert (first.trigger.timezone, second.action.args) == ("-05:00", {"days": 3})
