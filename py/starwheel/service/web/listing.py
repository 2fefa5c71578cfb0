"""A job as `GET /api/jobs` and `starwheel jobs` give it, to those who keep no replica of the state."""

from dataclasses import dataclass

from starwheel.model.fields import Fields
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.life import JobState, RunState
from starwheel.model.reasons import Reason, Why
from starwheel.model.spending import comes_to, payees_paid, token_of
from starwheel.model.state import State
from starwheel.scheduler.slices import Slices
from starwheel.service.timekeeping import now


@dataclass(frozen=True, slots=True)
class LastRun:
    id: RunId
    state: RunState
    at: int
    cause: Reason | None
    paid: str | None  # As in "23 of 25", if it paid only some of its payees.


@dataclass(frozen=True, slots=True)
class ListedJob:
    id: JobId
    app: str
    name: str
    state: JobState
    obstacle: Reason | None  # Why it cannot run, though it is expected to.
    kind: str
    amount: str | None  # Of each run, in whole tokens with the symbol.
    schedule: str
    on: Fields | None
    only_if: Fields | None
    timezone: str
    network: str
    owner: str
    declared_in: str | None
    next_at: int | None
    events_since: int | None  # Each event from then on has yet to run.
    events_waiting: int  # That have been seen. There may be more.
    running: RunId | None
    last_run: LastRun | None
    runs: int
    missed: int


async def listed_jobs(state: State) -> list[ListedJob]:
    return [_listed(job, state) async for job in Slices(now).paced(state.listed())]


def _listed(job: JobRecord, state: State) -> ListedJob:
    definition, last, since = job.definition, job.last_run, job.events_owed_since
    held_with_all = job.state == "active" and state.settings.paused_all
    return ListedJob(
        id=job.id,
        app=definition.app,
        name=definition.name,
        state=job.state,
        obstacle=Why.ALL_PAUSED() if held_with_all else job.obstacle,
        kind=definition.action.kind,
        amount=comes_to(definition.action, token_of(definition, state.settings)) or None,
        schedule=definition.trigger.schedule,
        on=definition.trigger.on.write() if definition.trigger.on else None,
        only_if=definition.only_if.write() if definition.only_if else None,
        timezone=definition.trigger.timezone,
        network=definition.payer.network,
        owner=definition.payer.key,
        declared_in=job.source or None,
        next_at=job.coming if job.state == "active" else None,
        events_since=since,
        events_waiting=job.listening.waiting if job.listening and since is not None else 0,
        running=job.run.id if job.run else None,
        last_run=LastRun(last.id, last.state, last.at, last.cause, payees_paid(last) or None)
        if last
        else None,
        runs=job.runs,
        missed=job.missed,
    )
