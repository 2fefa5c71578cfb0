"""Say that you know why jobs have stopped, so that they no longer count against health."""

import argparse

from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="the jobs' names")
    options.add_app(parser)
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import ActOnJobs
    from starwheel.host import terminal
    from starwheel.host.connection import connect, jobs_named

    async with connect(args) as service:
        jobs = await jobs_named(service, args.names, args.app)
        terminal.report(*await service.send(ActOnJobs("acknowledge", [job.id for job in jobs])))
