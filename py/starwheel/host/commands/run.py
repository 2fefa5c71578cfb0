"""Run the jobs as a service, with no tab open."""

import argparse
import gc
from pathlib import Path

from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=options.port, default=8418, help="of the dashboard and the API (default: 8418)")
    add(
        "--listen",
        type=options.address,
        default="127.0.0.1",
        metavar="ADDRESS",
        help="beyond loopback it needs TLS or --public-url (default: 127.0.0.1)",
    )
    add("--tls-cert", type=Path, metavar="FILE", help="a certificate and its chain, in PEM")
    add("--tls-key", type=Path, metavar="FILE", help="its private key")
    add("--public-url", metavar="URL", help="the https address that browsers use, such as a proxy's")
    options.add_state(parser)
    add("--database", metavar="URL", help="keep the state in PostgreSQL, where standbys can share it")
    add("--config", type=Path, metavar="FILE", help="networks, aliases, keys, budgets and alerts, in TOML")
    add("--jobs", type=Path, metavar="FILE", help="a job file, which the jobs follow at each start")
    add("--handlers", type=Path, metavar="FILE", help="your own Python, which never leaves this process")
    add("--log", choices=["text", "json"], default="text", help="the form of the log (default: text)")
    options.add_sandbox(parser)


def run(args: argparse.Namespace) -> None:
    gc.disable()  # Until the jobs are armed. Nearly all that is made by then stays.
    from starwheel.host import running  # slow to import, and no other command needs it

    running.run(args)
