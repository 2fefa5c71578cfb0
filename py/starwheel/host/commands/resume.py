"""Resume a job of a running service. It says first which runs go at once."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from starwheel.host import options
from starwheel.model.words import counted

if TYPE_CHECKING:
    from starwheel.api.queries import Foresee
    from starwheel.host.connection import Connection

_TIMES_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_jobs_to_act_on(parser, "undo `pause --all`")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import ActOnJobs, PauseAll
    from starwheel.api.queries import Foresee
    from starwheel.host import terminal
    from starwheel.host.connection import connect, job_named

    async with connect(args, running=True) as service:
        if args.all:
            await _say_first(service, Foresee("pause_all"), args.yes)
            changed = await service.send(PauseAll(False))
            print(
                "Resumed all jobs." if changed else "`pause --all` was not in force, so nothing was changed."
            )
        elif (job := await job_named(service, args.name, args.app)).state == "active":
            terminal.say(f"“{job.name}” is active already. {job.obstacle or ''}".strip())
        else:
            await _say_first(service, Foresee("pause", [job.id]), args.yes)
            terminal.report(*await service.send(ActOnJobs("resume", [job.id])))


async def _say_first(service: Connection, question: Foresee, yes: bool) -> None:
    from starwheel.host import terminal

    if not (prospects := await service.send(question)):
        return
    names = {job.id: job.name for job in await service.jobs()}
    for each in prospects:
        times = [*map(terminal.when, each.times[:_TIMES_SHOWN]), *["…"] * (len(each.times) > _TIMES_SHOWN)]
        runs = counted(len(each.times), "run")
        terminal.say(f"{runs} of “{names.get(each.job, each.job)}” will go at once, for {', '.join(times)}.")
    if not yes:
        terminal.ask_if_attended("Resume?")
