"""The options that several commands share, and the job file that several of them read."""

import argparse
import os
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host import paths
from starwheel.jobfiles import MAX_FILE_BYTES, read_jobs
from starwheel.jobfiles.linked import OpenSheet
from starwheel.model.definition import Definition

DEFAULT_STATE = paths.DATA / "service"


def port(text: str) -> int:
    if not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"must be from 1 to 65535, not {text}")
    return int(text)


def address(text: str) -> IPv4Address | IPv6Address:
    try:
        return ip_address("127.0.0.1" if text == "localhost" else text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be an IP address, such as 0.0.0.0, not {text}") from None


def seconds(text: str) -> float:
    if not 0.05 <= float(text) <= 20:  # A call's transaction is valid for only a minute.
        raise argparse.ArgumentTypeError(f"must be from 0.05 to 20, not {text}")
    return float(text)


def add_sandbox(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-sandbox", action="store_true", help="do not run the local network")
    parser.add_argument(
        "--ledger-seconds",
        type=seconds,
        default=5.0,
        metavar="S",
        help="time between the sandbox's ledgers (default: 5)",
    )


def add_state(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--state",
        type=Path,
        default=DEFAULT_STATE,
        metavar="DIR",
        help=f"the service's state (default: {DEFAULT_STATE})",
    )


def add_service(parser: argparse.ArgumentParser) -> None:
    """What `host.connection.connect` needs."""
    where = parser.add_mutually_exclusive_group()
    add_state(where)
    where.add_argument("--url", help="of a running service, in place of --state")
    where.add_argument(
        "--database", metavar="URL", help="of services that are all stopped, in place of --state"
    )
    parser.add_argument(
        "--token-file",
        type=Path,
        metavar="FILE",
        help="holds your token (default: the variable STARWHEEL_TOKEN, or else DIR/operator.token)",
    )


def add_jobs_to_act_on(parser: argparse.ArgumentParser, about_all: str) -> argparse._ActionsContainer:
    """Returns the group of which exactly one must be given."""
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("names", nargs="*", default=[], metavar="NAME", help="the jobs' names")
    which.add_argument("--all", action="store_true", help=about_all)
    add_app(parser)
    return which


def add_app(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--app", help="the job's app, if several have a job of that name")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, as the HTTP API gives it")


def bytes_in(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)  # Enough to refuse a huge file without reading it.
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


def sheets_beside(job_file: Path) -> OpenSheet:
    def open_sheet(name: str) -> bytes:
        if not os.path.isfile(path := job_file.parent / name):  # noqa: PTH113 (no name makes this one raise)
            raise Refused(f"There is no such file in {job_file.absolute().parent}.")
        return bytes_in(path)

    return open_sheet


def jobs_in(path: Path, most: int) -> list[Definition]:
    return read_jobs(bytes_in(path), most, sheets_beside(path))
