"""Sheets on the command line, and as the payees of a job file."""

import json
from pathlib import Path

import pytest

from starwheel import Refused
from starwheel.host.cli import _parser
from starwheel.host.options import jobs_in
from starwheel.jobfiles import BadJobFile, read_jobs, write_backup
from starwheel.model.fields import read_definition
from starwheel.model.payees import MAX_PAYEES
from starwheel.ui.model.examples import examples
from support.treasury import address, people

JOB = {
    "name": "Pay",
    "schedule": "0 10 1 * *",
    "kind": "payout",
    "contract": "usd",
    "payees": "in/people.csv",
}


@pytest.fixture
def job_file(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/people.csv").write_text(
        f"Payees\nName,Schedule,Address,Amount\nAda,monthly,{address(0)},$5.50\n"
    )
    (file := tmp_path / "jobs.json").write_text(json.dumps({"format": 1, "jobs": [JOB]}))
    return file


@pytest.fixture
def check(capsys):
    def run(path):
        args = _parser().parse_args(["check", str(path)])
        args.run(args)
        return json.loads(capsys.readouterr().out)

    return run


def test_check_tells_payees_from_jobs(job_file, check):
    payees = [{"to": address(0), "amount": "5.5", "name": "Ada"}]
    assert check(job_file.parent / "in/people.csv") == {"payees": payees, "total": "5.5"}
    assert check(job_file)["jobs"][0]["payees"] == payees
    (table := job_file.with_suffix(".csv")).write_text(
        f"{','.join(JOB)},from\n{','.join(JOB.values())},{address(1)}"
    )
    [job] = check(table)["jobs"]
    assert (job["payees"], job["from"]) == (payees, address(1))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"payees": "people.csv"}, "'people.csv': There is no such file"),
        ({"payees": "a\0b"}, "no such file"),
        ({"contract": "native"}, "Row 3, column 'Amount': This is in '$', but the job pays XLM"),
    ],
)
def test_a_sheets_mistake_is_its_jobs(job_file, fields, cause):
    job_file.write_text(json.dumps({"format": 1, "jobs": [JOB | fields]}))
    with pytest.raises(BadJobFile) as raised:
        jobs_in(job_file, 10)
    assert str(raised.value).startswith("Job 1, field payees") and cause in str(raised.value)


def test_neither_the_page_nor_a_request_opens_a_path(job_file):
    job = JOB | {"payees": str(job_file.parent / "in/people.csv")}
    with pytest.raises(BadJobFile, match="cannot be opened from here"):
        read_jobs(json.dumps({"format": 1, "jobs": [job]}).encode())
    with pytest.raises(Refused, match="needs a list"):
        read_definition(job)


def test_an_export_of_the_longest_list_imports_again():
    job = read_definition(JOB | {"payees": people(MAX_PAYEES)})
    assert read_jobs(write_backup([job]).encode()) == [job]


def test_the_example_sheet_is_the_example_payroll(check):
    [job] = [job for job in examples(1_800_000_000_000, "UTC") if job.action.kind == "payout"]
    sheet = check(Path(__file__).parents[2] / "examples/payroll.csv")
    assert sheet["payees"] == [payee.written() for payee in job.action.payees]
