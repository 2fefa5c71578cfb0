"""Serve the page, and a local sandbox network, on 127.0.0.1."""

import argparse
from pathlib import Path

from starwheel.errors import Refused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, default=8417, help="browsers keep jobs and keys per port (default: 8417)")
    add("--no-browser", action="store_true", help="do not open the page")
    add("--no-isolation", action="store_true", help="omit COOP and COEP, so the page uses its fallback timer")
    add("--no-sandbox", action="store_true", help="do not run the local network")
    add("--handlers", type=Path, metavar="FILE", help="your own Python, loaded into the page")
    add(
        "--ledger-seconds",
        type=float,
        default=5.0,
        metavar="S",
        help="time between the sandbox's ledgers (default: 5)",
    )


def run(args: argparse.Namespace) -> None:
    if not 1 <= args.port <= 65535:
        raise Refused(f"--port must be from 1 to 65535, not {args.port}")
    if not 0.05 <= args.ledger_seconds <= 20:  # A call's transaction is valid for only a minute.
        raise Refused(f"--ledger-seconds must be from 0.05 to 20, not {args.ledger_seconds:g}")

    from starwheel.host import service  # slow to import, and no other command needs it

    service.run(
        service.Options(
            port=args.port,
            open_browser=not args.no_browser,
            isolated=not args.no_isolation,
            sandbox=not args.no_sandbox,
            handlers=args.handlers,
            ledger_seconds=args.ledger_seconds,
        )
    )
