"""Runs the examples of docs/schedules.md and docs/job-files.md."""

import doctest
import re
import shlex
import sys
from pathlib import Path

import pytest

from starwheel.errors import Refused
from starwheel.host.cli import main
from starwheel.jobfiles import read_jobs
from starwheel.model.fields import FIELDS
from starwheel.model.placeholders import Moment, fill
from starwheel.schedules import parse_instant, parse_schedule

ROOT = Path(__file__).parents[2]


def pages(root):
    return [root.joinpath("docs", page).read_text("utf-8") for page in ("schedules.md", "job-files.md")]


SCHEDULES, JOB_FILES = pages(ROOT)


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert found
    return found


def test_each_schedule_means_what_its_table_says(manual):
    schedules, _ = pages(manual)
    rows = re.findall(r"^\| `([^`]+)` \| ((?:At|Every|Once)\b[^|]+) \|$", schedules, re.MULTILINE)
    assert len(rows) > 10
    said = [(text, parse_schedule(text).describe().replace(" (UTC)", "")) for text, _ in rows]
    if manual != ROOT:  # A hint may have been added since.
        said = [(text, meaning.partition(". ")[0]) for text, meaning in said]
    assert said == rows


def test_python_examples(manual):
    schedules, _ = pages(manual)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(schedules, "pycon")), {}, "schedules", "", 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_commands(manual, capsys, monkeypatch):
    monkeypatch.chdir(manual)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for session in (block for page in pages(manual) for block in blocks(page, "console")):
        command, _, expected = session.removeprefix("$ ").partition("\n")
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        main()
        out, err = capsys.readouterr()
        assert doctest.OutputChecker().check_output(expected, err + out, doctest.ELLIPSIS), err + out


def test_the_table_and_the_backup_hold_the_same_job(manual):
    _, job_files = pages(manual)
    [table], [backup, *_] = blocks(job_files, "csv"), blocks(job_files, "json")
    assert read_jobs(table.encode()) == read_jobs(backup.encode()) != []


def test_the_bookmark_is_read():
    [job] = read_jobs(blocks(JOB_FILES, "json")[1].encode())
    assert job.bookmark.skipped == (parse_instant("2027-04-01T09:00Z"),)


def test_other_tools_get_the_spelling_that_the_table_gives():
    rows = re.findall(r"^\| [^`|]+ \| `([^`]+)` \| `([^`]+)` \|$", SCHEDULES, re.MULTILINE)
    assert len(rows) > 5
    for theirs, ours in rows:
        with pytest.raises(Refused, match=f"write: {re.escape(ours)}$"):
            parse_schedule(theirs)


def test_every_field_and_placeholder_is_right():
    assert [field for field in FIELDS if f"`{field}`" not in JOB_FILES] == []
    rows = re.findall(r"^\| `(\{\{[\w+-]+\}\})` \| `([^`]+)` \|", JOB_FILES, re.MULTILINE)
    at = parse_instant("2027-01-31T09:00Z")
    assert [(text, fill(text, Moment(at, "UTC"))) for text, _ in rows] == rows != []
