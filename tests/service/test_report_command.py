"""From a sheet beside the job file to the report, in the real service."""

import csv
from pathlib import Path

from openpyxl import load_workbook

from support.waiting import until

SHEET = Path(__file__).parents[2] / "examples/payroll.csv"


def test_a_sheet_is_paid_and_reported(service):
    job = {"name": "Pay", "schedule": "every 2s", "max_runs": 1, "kind": "payout", "contract": "usd"}
    running = service(jobs=[job | {"payees": str(SHEET)}])
    running.wait_for_sandbox()
    [run] = until(lambda: running.ask("runs", filter={"state": "succeeded"})["runs"])

    said = running.cli("report", "run.xlsx", "--run", run["id"])
    assert "Paid: 5,391.50 " in said.stdout, said.stderr
    rows = list(load_workbook(running.folder / "run.xlsx").active.values)
    for written in (running.folder / "run.xlsx", running.state / "sandbox.state"):
        assert written.stat().st_mode & 0o077 == 0, written
    assert rows[1][1:3] + rows[1][4:7:2] == ("Amara Okafor", "S-001", 1250.5, "Paid")
    assert running.rpc("getTransaction", hash=rows[1][7])["status"] == "SUCCESS"

    again = running.cli("restore", running.jobs_file, "--dry-run")
    assert again.returncode == 0, again.stderr

    running.stop()
    day = rows[1][0].date().isoformat()
    for flags, count in (([f"--until={day}", "--job=Pay"], 5), (["--since=2100-01-01"], 0)):
        assert running.cli("report", "range.csv", *flags).returncode == 0
        lines = (running.folder / "range.csv").read_text("utf-8-sig").splitlines()
        assert sum(row["Status"] == "Paid" for row in csv.DictReader(lines)) == count
        assert (running.folder / "range.csv").stat().st_mode & 0o077 == 0
        (running.folder / "range.csv").chmod(0o644)

    (own := running.folder / "people.csv").write_text("mine")
    assert "is not a report" in running.cli("report", own).stderr and own.read_text() == "mine"
