import argparse
import csv
import io
import json
import random
from pathlib import Path

import pytest

from starwheel.errors import Refused
from starwheel.host.commands import check
from starwheel.jobfiles import BadJobFile, read_jobs, write_backup
from starwheel.jobfiles.reader import MAX_TYPED_BYTES
from starwheel.model.actions import CronEvent, Handler
from support.records import contract_job

BACKUP = Path(__file__).with_name("fixtures") / "backup-v1.json"
HEADER = ["name", "schedule", "timezone", "contract", "function", "args", "max_fee"]
ROWS = [
    [
        "Zürich €5",
        "0 9,17 * * *",
        "Europe/Zurich",
        "meter",
        "snapshot",
        '{"a": "x;y", "n": 18446744073709551615}',
        "",
    ],
    ["Final", "2027-01-31T09:00:00", "", "meter", "count", "", "2500000"],
]
JOBS = [
    contract_job(*ROWS[0][:3], contract="meter", function="snapshot", args={"a": "x;y", "n": 2**64 - 1}),
    contract_job(*ROWS[1][:2], contract="meter", function="count", max_fee=2_500_000),
]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def with_cell(column, text):
    row = [text if name == column else cell for name, cell in zip(HEADER, ROWS[1], strict=True)]
    return table([HEADER, ROWS[0], row])


def problems(data):
    with pytest.raises(BadJobFile) as refusal:
        read_jobs(data if isinstance(data, bytes) else data.encode())
    return refusal.value.problems


SAME_JOBS = {
    "clean": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "windows-line-ends": table(lineterminator="\r\n"),
    "old-mac-line-ends": table(lineterminator="\r"),
    "all-quoted": table(quoting=csv.QUOTE_ALL),
    "title": 'sep=;\nJobs, 2027 "draft\n;;;\n' + table(delimiter=";"),
    "bracketed-title": "[Draft] jobs\n" + table(),
    "empty-rows": table([[], HEADER, [""] * 7, ROWS[0], [" "], ROWS[1], [], []]),
    "empty-columns": table([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "column-order": table([row[::-1] for row in (HEADER, *ROWS)]),
    "headings": table(
        [[" NAME ", "Schedule", "Time Zone", "Contract", "Function", "Arguments", "Max fee"], *ROWS]
    ),
    "notes": table([[*HEADER, "Notes"], [*ROWS[0], "two\nlines"], [""] * 7 + ["alone"], ROWS[1]]),
    "header-again": table([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "comments": table().replace(
        "\nFinal", '\n#Old payroll,0 9 1 * *,,meter,pay\n #,"open\n"# a, b",,\n####\nFinal'
    ),
    "comment-about-columns": "# Give a, name, schedule and more\n" + table(),
    "header-as-comment": "# " + table(),
    "comment-after-empty-column": table([["", *row] for row in (HEADER, ["#Old", *ROWS[1][1:]], *ROWS)]),
    "no-break-space": table().replace(" €", "\u00a0€"),
    "local-date": with_cell("schedule", "1/31/2027 9:00 AM"),
    "grouped-number": with_cell("max_fee", "2.500.000,00"),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", SAME_JOBS)
def test_files_as_people_save_them(form, encoding):
    assert read_jobs(SAME_JOBS[form].encode(encoding)) == JOBS


@pytest.mark.parametrize(("text", "encoding"), [("Зарплата", "cp1251"), ("Łódź", "cp1250"), ("é", "cp1252")])
def test_no_argument_is_read_in_a_code_page_that_is_only_a_guess(text, encoding):
    args = json.dumps({"memo": text}, ensure_ascii=False)
    in_table = table([HEADER, [*ROWS[1][:5], args, ""]])
    call = '"name": "a", "schedule": "every 1h", "contract": "meter", "function": "f"'
    check = f'"only_if": {{"contract": "meter", "function": "f", "args": {args}}}'
    files = [("args", in_table)] + [
        (column, f'{{"format": 1, "jobs": [{{{call}, {field}}}]}}')
        for column, field in (("args", f'"args": {args}'), ("only_if", check))
    ]
    for column, file in files:
        [problem] = problems(file.encode(encoding))
        assert column in str(problem) and "UTF-8" in str(problem)
        assert read_jobs(file.encode()) == read_jobs(file.encode("utf-16"))


@pytest.mark.parametrize("name", ["€5 fee", "naïve™", "ÅÄÖ", "涣鞠啊公", "Ọ̀yọ́ ₦", "😀", "charset=cp1252 é"])
def test_valid_utf_8_is_never_taken_for_another_encoding(name):
    job = contract_job(name, "* * * * *", contract="meter", function="f")
    text = json.dumps(json.loads(write_backup([job])), ensure_ascii=False)
    assert read_jobs(text.encode()) == [job]
    assert read_jobs(with_cell("name", name).encode())[1].name == name


@pytest.mark.parametrize(
    ("column", "text", "cause"),
    [
        ("name", "Zu\u0308rich €5", "Row 2 is also named"),
        ("name", "1.23457E+15", "spreadsheet has shortened"),
        ("schedule", "01/02/2027 09:00", "ambiguous"),
        ("schedule", "46418.375", "spreadsheet turned into a number"),
        ("schedule", "#NAME?", "spreadsheet's error"),
        ("name", "#NAME?", "spreadsheet's error"),
        ("timezone", "EST", "America/New_York"),
        ("timezone", "Berlin", "Europe/Berlin"),
        ("args", '{"amount": 1.23457E+17}', "spreadsheet has shortened"),
        ("args", "{'a': 1}", "not valid JSON"),
        ("max_fee", "1,23E+11", "spreadsheet has shortened"),
        ("max_fee", "1.500", "ambiguous"),
        ("max_fee", "0.5", "whole number of stroops"),
    ],
)
def test_a_bad_cell_is_named(column, text, cause):
    [problem] = problems(with_cell(column, text))
    assert (problem.row, problem.column) == (3, column)
    assert str(problem).startswith(f"Row 3, column {column}: ")
    assert cause in problem.message


def test_every_bad_row_is_listed_as_a_spreadsheet_numbers_it():
    rows = [["Title"], HEADER, [*ROWS[0][:5], "{\n}"], [], *[[n, "never", *ROWS[1][2:]] for n in range(30)]]
    with pytest.raises(BadJobFile, match=r"And 10 more\.$") as refusal:
        read_jobs(table(rows).encode())
    assert [problem.row for problem in refusal.value.problems] == list(range(5, 35))


def test_a_comment_counts_as_a_row():
    [problem] = problems(with_cell("schedule", "never").replace("\nFinal", "\n# Soon\nFinal"))
    assert problem.row == 4


@pytest.mark.parametrize(
    "text",
    [
        table([HEADER, ["#1 payroll", *ROWS[1][1:]]], quoting=csv.QUOTE_ALL),
        table([["notes", *HEADER], ["#12", *ROWS[1]]]),
    ],
    ids=["in quotes", "a note"],
)
def test_a_row_that_could_be_a_comment_or_a_job_is_refused(text):
    [problem] = problems(text)
    assert "could be a comment or a job" in problem.message


def test_a_name_in_a_later_column_may_start_with_a_hash():
    assert read_jobs(b"schedule,name,kind\n@daily,#1,event\n")[0].name == "#1"


def test_every_bad_cell_of_a_row_is_listed():
    row = [ROWS[0][0], "0 24 * * *", "Mars", "C?", "pay now", "{", "1.500"]
    assert [(each.row, each.column) for each in problems(table([HEADER, ROWS[0], row]))] == [
        (3, column) for column in HEADER
    ]


def test_every_bad_field_of_a_job_is_listed_and_no_good_one():
    job = {"name": "a", "schedule": "TZ=Asia/Tokyo @daily", "timezone": "Tokyo", "nmae": 1, "function": "f"}
    found = problems(backup(job | {"start": 46447, "end": "2027-01-01", "args": {"a": "{{b}}"}}))
    assert [each.column for each in found] == ["'nmae'", "timezone", "contract", "args", "start"]
    assert [each.column for each in problems(backup(EVENT | {"kind": "evnt"}))] == ["kind"]


def backup(*jobs, version=1):
    return json.dumps({"format": version, "jobs": jobs})


EVENT = {"name": "a", "schedule": "@daily", "kind": "event"}
BAD_FILES = {
    "No header row": b"",
    "not a text file": b"PK\x03\x04\x81\x8d",
    "no jobs below": table([HEADER]),
    "Row 1, column 'timezon': Unknown column. Did you mean timezone": table().replace("timezone", "timezon"),
    "Row 1, column name: This column appears twice": table([[*HEADER, "Name"], *ROWS]),
    "Row 2: Cell 3 holds '17 * * *'": "name,schedule\na,0 9,17 * * *\n",
    "Row 2: This is not valid CSV": 'name,schedule,notes\na,@daily,"open\nb,@daily,\n',
    "more than 1,000 jobs": table([HEADER, *[ROWS[0]] * 1_001]),
    "more than 20,000 rows": table() + "\n" * 20_000,
    "larger than 10 MB": b" " * (MAX_TYPED_BYTES + 1),
    "format 2, from a newer Starwheel": backup(EVENT, version=2),
    "format must be the number 1": backup(version=True),
    "not a Starwheel job file": "[]",
    "no list of jobs": '{"format": 1}',
    "nested more than": "[" * 100_000,
    "not valid JSON": backup(EVENT)[:-5],
    "Job 1: A job is an object": backup(5),
    "Job 3, field name: Job 1 is also named 'a'": backup(EVENT, {**EVENT, "app": "other"}, EVENT),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(cause):
    [problem] = problems(BAD_FILES[cause])
    assert cause in str(problem)


def test_a_backup_of_format_1_opens_and_is_written_the_same():
    payout, snapshot, keep_alive, event = jobs = read_jobs(BACKUP.read_bytes())
    assert payout == contract_job(
        name="Zürich payout",
        schedule="0 9 LW * *",
        timezone="Europe/Zurich",
        contract="CAAACAQDAQCQMBYIBEFAWDANBYHRAEISCMKBKFQXDAMRUGY4DUPB6N4O",
        function="pay",
        args={"amount": 2**127 - 1, "period": "{{yyyymmdd}}"},
        network="testnet",
        owner="treasury",
        start=1_798_761_600_000,
        end=1_830_297_599_999,
        max_runs=12,
        missed="ask",
        overlap="queue",
        timeout_ms=None,
        max_failures=1,
        max_fee=5_000_000,
        approved=("token.transfer",),
    )
    assert (snapshot.action, snapshot.app) == (Handler("snapshot", ["m1"]), "metering")
    assert (keep_alive.action.kind, event.action) == ("keep_alive", CronEvent("nightly"))
    assert write_backup(jobs) == BACKUP.read_text()


def test_a_backup_may_be_empty_or_full():
    assert read_jobs(write_backup([]).encode()) == []
    jobs = [
        contract_job(f"job {n}", f"{n % 60} * * * *", contract="meter", function="f") for n in range(1_000)
    ]
    assert read_jobs(write_backup(jobs).encode()) == jobs


@pytest.mark.parametrize("seed", range(4))
def test_any_bytes_give_jobs_or_a_refusal(seed):
    rng = random.Random(seed)
    samples = [
        BACKUP.read_bytes(),
        table().encode(),
        SAME_JOBS["title"].encode("cp1252"),
        table().encode("utf-16"),
    ]
    pieces = [bytes([byte]) for byte in b'",;\n\r\t{}[]:\\ 019-.eE\x00\xff\x81'] + [
        b"",
        b"null",
        b"\\ud800",
        b"9" * 99,
    ]
    accepted = 0
    for _ in range(600):
        data = bytearray(rng.choice(samples))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 1, 20])] = rng.choice(pieces)
        try:
            jobs = read_jobs(bytes(data))
        except BadJobFile as refusal:
            assert refusal.problems
            assert str(refusal).encode()
        else:
            accepted += 1
            assert read_jobs(write_backup(jobs).encode()) == jobs, data
    assert accepted > 10


def test_check_prints_a_backup_or_nothing(tmp_path, capsys):
    file = tmp_path / "jobs.csv"
    with pytest.raises(Refused, match="No such file"):
        check.run(argparse.Namespace(service=False, file=file))
    file.write_bytes(with_cell("schedule", "never").encode())
    with pytest.raises(Refused, match="Row 3, column schedule"):
        check.run(argparse.Namespace(service=False, file=file))
    file.write_bytes(table().encode())
    check.run(argparse.Namespace(service=False, file=file))
    assert capsys.readouterr().out == write_backup(JOBS)
