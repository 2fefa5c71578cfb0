"""Pause jobs of a service. The times that pass meanwhile do not run."""

import argparse

from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_jobs_to_act_on(parser, "hold every job, as the dashboard's Pause all does")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import ActOnJobs, PauseAll
    from starwheel.host import terminal
    from starwheel.host.connection import connect, jobs_named
    from starwheel.model.reasons import Why

    async with connect(args) as service:
        if args.all:
            print(
                "Paused all jobs." if await service.send(PauseAll(True)) else "All jobs are paused already."
            )
            return
        jobs = await jobs_named(service, args.names, args.app)
        restored = {job.id for job in jobs if job.obstacle and job.obstacle.code is Why.RESTORED}
        if restored:
            await service.send(ActOnJobs("acknowledge", sorted(restored)))
        for job in jobs:
            if job.state == "paused":
                how = "stays paused, now on purpose" if job.id in restored else "is paused already"
                terminal.say(f"“{job.name}” {how}.")
        if ids := [job.id for job in jobs if job.state != "paused"]:
            terminal.report(*await service.send(ActOnJobs("pause", ids)))
