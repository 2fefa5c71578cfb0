"""Write the page as a static site, with the headers that it needs."""

import argparse
from pathlib import Path

from starwheel.host.site import assemble, export, handlers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR", help="where the site goes")
    parser.add_argument(
        "--handlers", type=Path, metavar="FILE", help="your own Python, published with the page"
    )


def run(args: argparse.Namespace) -> None:
    source = handlers.read_checked(args.handlers) if args.handlers else None
    export.write(assemble.Site.build().files(sandbox=False, handlers=source), args.directory)
    print(f"Wrote the site to {args.directory}")
