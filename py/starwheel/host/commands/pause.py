"""Pause a job of a service. The times that pass meanwhile do not run."""

import argparse

from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_jobs_to_act_on(parser, "hold every job, as the dashboard's Pause all does")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import ActOnJobs, PauseAll
    from starwheel.host import terminal
    from starwheel.host.connection import connect, job_named

    async with connect(args) as service:
        if args.all:
            print(
                "Paused all jobs." if await service.send(PauseAll(True)) else "All jobs are paused already."
            )
        elif (job := await job_named(service, args.name, args.app)).state == "paused":
            terminal.say(f"“{job.name}” is paused already.")
        else:
            terminal.report(*await service.send(ActOnJobs("pause", [job.id])))
