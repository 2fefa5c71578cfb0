"""Validate a job file offline, and print its jobs as a JSON backup."""

import argparse
from pathlib import Path

from starwheel.errors import Refused
from starwheel.jobfiles import MAX_FILE_BYTES, read_jobs, write_backup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a JSON backup or a CSV table")


def run(args: argparse.Namespace) -> None:
    try:
        with args.file.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)  # Enough to refuse a huge file without reading it.
    except OSError as error:
        raise Refused(f"Cannot read {args.file}: {error.strerror}.") from None
    print(write_backup(read_jobs(data)), end="")
