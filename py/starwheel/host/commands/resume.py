"""Resume jobs of a running service. It says first which runs go at once."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from starwheel.host import options
from starwheel.model.reasons import Why
from starwheel.model.words import counted

if TYPE_CHECKING:
    from starwheel.api.queries import Foresee
    from starwheel.host.connection import Connection
    from starwheel.service.web.listing import ListedJob

_TIMES_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    which = options.add_jobs_to_act_on(parser, "undo `pause --all`")
    which.add_argument("--restored", action="store_true", help="the jobs that a restore has paused")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import ActOnJobs
    from starwheel.api.queries import Foresee
    from starwheel.host import terminal
    from starwheel.host.connection import connect, jobs_named

    async with connect(args, running=True) as service:
        if args.all:
            await _lift_pause(service, args.yes)
            return
        jobs = await (
            _restored(service, args.app) if args.restored else jobs_named(service, args.names, args.app)
        )
        for job in jobs:
            if job.state == "active":
                terminal.say(f"“{job.name}” is active already. {job.obstacle or ''}".strip())
        if ids := [job.id for job in jobs if job.state != "active"]:
            await _say_first(
                service, Foresee("pause", ids), args.yes, [job for job in jobs if _starts_afresh(job)]
            )
            terminal.report(*await service.send(ActOnJobs("resume", ids)))


async def _lift_pause(service: Connection, yes: bool) -> None:
    from starwheel.api.commands import PauseAll
    from starwheel.api.queries import Foresee

    causes = {job.obstacle.code for job in await service.jobs() if job.obstacle}
    if Why.ALL_PAUSED in causes:
        await _say_first(service, Foresee("pause_all"), yes)
    changed = await service.send(PauseAll(False))
    print("Resumed all jobs." if changed else "`pause --all` was not in force, so nothing was changed.")
    if Why.RESTORED in causes:
        print("The jobs that a restore has paused need `starwheel resume --restored`.")


async def _restored(service: Connection, app: str | None) -> list[ListedJob]:
    """One that came with a warning is left for the operator to look at."""
    from starwheel.host import terminal

    plain = []
    for job in await service.jobs():
        if job.obstacle and job.obstacle.code is Why.RESTORED and app in (None, job.app):
            if job.obstacle.because:
                terminal.say(f"“{job.name}” stays paused until you resume it by name. {job.obstacle.because}")
            else:
                plain.append(job)
    if not plain:
        print("There is no restored job to resume.")
    return plain


def _starts_afresh(job: ListedJob) -> bool:
    return job.state == "paused" and job.on is not None and job.events_since is None


async def _say_first(
    service: Connection, question: Foresee, yes: bool, afresh: Sequence[ListedJob] = ()
) -> None:
    from starwheel.host import terminal

    prospects = await service.send(question)
    if not (prospects or afresh):
        return
    for job in afresh:
        terminal.say(f"“{job.name}” will listen from now on. Earlier events do not run.")
    names = {job.id: job.name for job in await service.jobs()}
    for each in prospects:
        times = [*map(terminal.when, each.times[:_TIMES_SHOWN]), *["…"] * (len(each.times) > _TIMES_SHOWN)]
        runs = counted(len(each.times), "run")
        name = names.get(each.job, each.job)
        if times:
            terminal.say(f"{runs} of “{name}” will go at once, for {', '.join(times)}.")
        if each.events_since is not None:
            terminal.say(f"“{name}” will run for each event since {terminal.when(each.events_since)}.")
    if not yes:
        terminal.ask_if_attended("Resume?")
