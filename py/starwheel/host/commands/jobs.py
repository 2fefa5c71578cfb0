"""List a service's jobs."""

import argparse
import sys

from starwheel.host import options
from starwheel.model.words import counted, shortened


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_json(parser)
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    async with connect(args) as service:
        jobs = await service.jobs()
    if not service.is_running:
        print("The service is stopped, so none of its jobs runs.", file=sys.stderr)
    if args.json:
        terminal.print_json(jobs)
        return
    rows = [
        [
            job.name,
            job.app,
            job.state,
            f"on {job.on['event']} of {shortened(job.on['contract'])}"
            if job.on
            else job.schedule + f" ({job.timezone})" * (job.timezone != "UTC"),
            f"{counted(job.events_waiting, 'event')} waiting"
            if job.events_waiting
            else terminal.when(job.next_at),
            "running" if job.running else (job.last_run.paid or job.last_run.state) if job.last_run else "-",
            job.amount or "-",
            job.obstacle or "",
        ]
        for job in jobs
    ]
    terminal.print_table(["NAME", "APP", "STATE", "SCHEDULE", "NEXT", "LAST RUN", "AMOUNT", "OBSTACLE"], rows)
