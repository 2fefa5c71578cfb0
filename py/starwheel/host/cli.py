"""The `starwheel` command."""

import argparse
import importlib
import logging
import os
import pkgutil
import signal
import sys
from typing import NoReturn

from starwheel.errors import Refused, StorageFailed
from starwheel.host import __version__, commands
from starwheel.model.checks import without_secrets


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refused(f"{without_secrets(message)} (see `{self.prog} --help`)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="starwheel", description="Calls Soroban contracts on a schedule.")
    parser.add_argument("--version", action="version", version=f"starwheel {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for entry in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{entry.name}")
        about = command.__doc__ or ""
        subparser = subparsers.add_parser(entry.name, help=about.partition("\n")[0], description=about)
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    return parser


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("starwheel").setLevel(logging.INFO)
    # As an exception, SIGTERM ends child processes and removes half-made files, like Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = _parser().parse_args()
        if (work := args.run(args)) is not None:
            import asyncio  # Slow to import, and the quick commands do without it.

            asyncio.run(work)
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`. An ordinary exit would flush again, and complain.
        os._exit(141)
    except Refused as refusal:
        print(f"starwheel: {refusal}", file=sys.stderr)
        sys.exit(2)
    except StorageFailed as failure:
        print(f"starwheel: {failure}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
