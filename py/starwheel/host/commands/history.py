"""List a service's runs, newest first."""

from __future__ import annotations

import argparse
import json
import sys
from typing import TYPE_CHECKING, get_args

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.life import RunState

if TYPE_CHECKING:
    from starwheel.model.run import Run

_RESULT_SHOWN = 200  # Characters. --json has the rest.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="only the runs of this job")
    options.add_app(parser)
    add("--only", choices=["trouble", *get_args(RunState)], metavar="STATE", help="trouble, or a run's state")
    add("-n", type=int, default=50, metavar="N", help="how many runs (default: 50)")
    options.add_json(parser)
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.queries import MAX_PAGE, ListCalls, ListRuns
    from starwheel.host import terminal
    from starwheel.host.connection import connect, job_named
    from starwheel.model.history import RunFilter
    from starwheel.model.reasons import Fault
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
        # Of each job, the newest run that was not approved.
        refused = {
            each.job: each for each in runs[::-1] if each.cause and each.cause.find(Fault.NOT_APPROVED)
        }
        asked = [
            (each, grant)
            for each in refused.values()
            if each.tally and not args.json
            for call in await service.send(ListCalls(each.id, max(each.tally.calls - MAX_PAGE, 0), MAX_PAGE))
            for grant in (call.outcome.asked if call.outcome else ())
        ]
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
            _outcome(each),
        ]
        for each in runs
    ]
    terminal.print_table(["RUN", "JOB", "TIME", "STATE", "PAID", "CAUSE, TRANSACTION OR RESULT"], rows)
    for each, grant in asked:
        terminal.say(f"To allow what {each.id} asked, add to the job's approved: {json.dumps(grant.text)}")
    if page.next:
        print("There are older runs, which a larger -n shows.", file=sys.stderr)


def _outcome(run: Run) -> str:
    from starwheel.host import terminal
    from starwheel.ui.model.status import hash_of, returned_by

    if cause := run.waits_for or run.cause:
        return str(cause) if run.until is None else f"Until {terminal.when(run.until)}. {cause}"
    result = "" if run.value is None else returned_by(run)
    if len(result) > _RESULT_SHOWN:
        result = f"{result[:_RESULT_SHOWN]}…"
    return " ".join(filter(None, [hash_of(run), result and f"→ {result}"]))
