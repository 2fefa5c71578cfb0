"""Validate a job file offline, and print its jobs as JSON."""

import argparse
from pathlib import Path

from starwheel.host.options import jobs_in
from starwheel.jobfiles import write_backup
from starwheel.model.definition import MAX_JOBS, MAX_SERVICE_JOBS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="jobs in JSON, or a CSV table")
    parser.add_argument("--service", action="store_true", help="allow as many jobs as a service holds")


def run(args: argparse.Namespace) -> None:
    print(write_backup(jobs_in(args.file, MAX_SERVICE_JOBS if args.service else MAX_JOBS)), end="")
