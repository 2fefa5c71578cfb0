"""List a service's runs, newest first."""

import argparse
import sys
from typing import get_args

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.life import RunState


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="only the runs of this job")
    options.add_app(parser)
    add("--only", choices=["trouble", *get_args(RunState)], metavar="STATE", help="trouble, or a run's state")
    add("-n", type=int, default=50, metavar="N", help="how many runs (default: 50)")
    options.add_json(parser)
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.queries import MAX_PAGE, ListRuns
    from starwheel.host import terminal
    from starwheel.host.connection import connect, job_named
    from starwheel.model.history import RunFilter
    from starwheel.model.spending import amount_paid

    if args.n < 1:
        raise Refused(f"-n must be 1 or more, not {args.n}.")
    if args.app and args.name is None:
        raise Refused("--app goes with a job's NAME.")
    async with connect(args) as service:
        job = None if args.name is None else (await job_named(service, args.name, args.app)).id
        wanted = RunFilter(job, args.only or "")
        page = await service.send(ListRuns(wanted, None, min(args.n, MAX_PAGE)))
        runs = list(page.runs)
        while page.next and len(runs) < args.n:
            page = await service.send(ListRuns(wanted, page.next, min(args.n - len(runs), MAX_PAGE)))
            runs += page.runs
    if args.json:
        terminal.print_json(runs)
        return
    rows = [
        [
            each.id,
            each.name,
            terminal.when(each.at),
            each.state if each.count == 1 else f"{each.state} ({each.count:,} times)",
            amount_paid(each) or "-",
            each.waits_for or each.cause or (each.tally.hash if each.tally else ""),
        ]
        for each in runs
    ]
    terminal.print_table(["RUN", "JOB", "TIME", "STATE", "PAID", "CAUSE OR TRANSACTION"], rows)
    if page.next:
        print("There are older runs, which a larger -n shows.", file=sys.stderr)
