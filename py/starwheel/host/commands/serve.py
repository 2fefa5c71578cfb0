"""Serve the page, and a local sandbox network, on 127.0.0.1."""

import argparse
from pathlib import Path

from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--port", type=options.port, default=8417, help="browsers keep jobs and keys per port (default: 8417)"
    )
    add("--no-browser", action="store_true", help="do not open the page")
    add("--no-isolation", action="store_true", help="omit COOP and COEP, so the page uses its fallback timer")
    add("--handlers", type=Path, metavar="FILE", help="your own Python, loaded into the page")
    options.add_sandbox(parser)


def run(args: argparse.Namespace) -> None:
    from starwheel.host import serving  # slow to import, and no other command needs it

    serving.run(
        serving.Options(
            port=args.port,
            open_browser=not args.no_browser,
            isolated=not args.no_isolation,
            sandbox=not args.no_sandbox,
            handlers=args.handlers,
            ledger_seconds=args.ledger_seconds,
        )
    )
