"""Validate a job file or a sheet of payees offline, and print it as JSON."""

import argparse
import json
import sys
from pathlib import Path

from starwheel.host import options
from starwheel.jobfiles import read_jobs, write_backup
from starwheel.jobfiles.reader import holds_payees
from starwheel.jobfiles.sheets import read_sheet
from starwheel.model.definition import MAX_JOBS, MAX_SERVICE_JOBS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="jobs in JSON or CSV, or payees in CSV or XLSX"
    )
    parser.add_argument("--service", action="store_true", help="allow as many jobs as a service holds")


def run(args: argparse.Namespace) -> None:
    data = options.bytes_in(args.file)
    if not holds_payees(data):
        most = MAX_SERVICE_JOBS if args.service else MAX_JOBS
        print(write_backup(read_jobs(data, most, options.sheets_beside(args.file))), end="")
        return
    sheet = read_sheet(data)
    lines = ",".join(f"\n  {json.dumps(payee.written())}" for payee in sheet.payees)
    print(f'{{"payees": [{lines}\n], "total": "{sheet.total}"}}')
    for note in sheet.notes:
        print(note, file=sys.stderr)
