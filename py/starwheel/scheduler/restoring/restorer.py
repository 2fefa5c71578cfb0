"""Restores a backup in one transaction, or says what that would do.

The history is prepared in slices. The jobs are then decided and changed in one turn, so that none runs
between the two.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from starwheel.errors import Refused
from starwheel.model import tables
from starwheel.model.backup import Backup, Restoration
from starwheel.model.foresight import due_at_once
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import FILE_AT_SOURCE, JobRecord
from starwheel.model.reasons import Reason, Restoring, Why
from starwheel.model.seen import NOTHING_SEEN
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.control import Control
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.persistence.history import History
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.restoring.arrival import Arrival, Circumstances, Source
from starwheel.scheduler.restoring.history import HistoryJoiner, NewHistory
from starwheel.scheduler.restoring.records import knowledge, renumbered
from starwheel.scheduler.restoring.settings import JoinedSettings
from starwheel.scheduler.results import LooseEnds

#: For so long mainnet refuses a call's second landing.
FRESH_MS = 86_400_000
MAX_NOTES = 200

_OPENINGS: dict[Source, Restoring] = {
    "stopped": Restoring.HANDOVER,
    "stale": Restoring.STALE_HANDOVER,
    "running": Restoring.BACKUP,
}


@dataclass(frozen=True, slots=True)
class _Plan:
    around: Circumstances
    settings: JoinedSettings
    arrivals: list[Arrival]
    finished_there: list[LiveJob]  # Start-up code or a file has made them afresh here.
    history: NewHistory


class Restorer:
    def __init__(
        self,
        control: Control,
        writer: Writer,
        history: History,
        joiner: HistoryJoiner,
        accounting: Accounting,
        loose_ends: LooseEnds,
        planner: Planner,
        performers: Performers,
        submitter: Submitting,
    ) -> None:
        self._control = control
        self._state = control.state
        self._registry = control.registry
        self._writer = writer
        self._history = history
        self._joiner = joiner
        self._accounting = accounting
        self._loose_ends = loose_ends
        self._planner = planner
        self._performers = performers
        self._submitter = submitter

    async def preview(self, backup: Backup) -> Restoration:
        return self._describe(backup, await self._plan(backup, self._ids_to_come))

    async def restore(self, backup: Backup) -> Restoration:
        """The caller commits. Nothing is awaited once something has changed."""
        plan = await self._plan(backup, self._registry.reserve_ids)
        restoration = self._describe(backup, plan)
        self._put_settings(backup, plan.settings)
        for payer, day in plan.history.spent.items():
            self._submitter.count_spent(payer, day)
        with self._registry.keeping_retired():
            for job in plan.finished_there:
                self._control.cancel(job, Why.FINISHED_ELSEWHERE())
            self._put_history(plan.history)
            for arrival in plan.arrivals:
                self._put_job(arrival)
        self._writer.attach(plan.history.changes)
        return restoration

    # Deciding

    async def _plan(self, backup: Backup, new_ids: Callable[[int], range]) -> _Plan:
        self._refuse_spent_handover(backup)
        earlier = await self._joiner.earlier_ids(backup)
        namesakes = self._namesakes(backup, earlier)
        earlier |= {old: job.id for old, job in namesakes.items()}
        listed = {old for old, job in backup.jobs.items() if job.state != "deleted"}
        ids = {old: job for old, job in earlier.items() if old in namesakes or old not in listed}
        unknown = sorted({*backup.jobs, *(run_id.job for run_id in backup.runs)} - ids.keys())
        ids |= zip(unknown, map(JobId, new_ids(len(unknown))), strict=True)
        marks = {job.id: job.last_recorded for job in namesakes.values()}
        history = await self._joiner.join(backup, ids, earlier, self._control.clock())
        held = await self._held_here(backup, ids, earlier)

        self._refuse_spent_handover(backup)
        replaced = (self._state.jobs.get(run_id.job) for run_id in history.replaced)
        is_busy = any(job and (job.run or job.last_recorded is not marks.get(job.id)) for job in replaced)
        if is_busy or namesakes != self._namesakes(backup, earlier):
            raise Refused("Jobs of the same names changed here meanwhile. Pause them, and restore again.")
        around, settings = self._circumstances(backup), JoinedSettings(self._state.settings, backup.settings)
        finished = set(self._state.finished)
        arrivals = []
        for old, job in backup.jobs.items():
            caution = Why.OTHER_MEANING() if settings.changes_meaning_of(job.definition) else None
            if job.startup_key in finished and old not in namesakes:
                caution = Why.FINISHED_HERE()
            calls = backup.calls_of(job.run) if job.run else []
            record = self._for_this_home(_renumbered(job, ids))
            arrival = Arrival(record, calls, namesakes.get(old), around, caution)
            arrival.runs = [run for run in arrival.runs if self._is_news(run, arrival, held)]
            arrivals.append(arrival)
        self._check_names_and_room(arrivals)
        again = map(self._registry.made_at_startup, set(backup.finished) - finished)
        taken = set(namesakes.values())
        stopping = [job for job in again if job and not job.ended and job not in taken]
        return _Plan(around, settings, arrivals, stopping, history)

    def _for_this_home(self, job: JobRecord) -> JobRecord:
        """A declared job stays so in a service, where leaving the file must stop it. A tab has no file."""
        if not job.came_from_file or job.state == "deleted":
            return job
        # A new service has read no configuration yet, and is restored into without being started.
        if self._state.settings.declared or not self._planner.started:
            return replace(job, source=FILE_AT_SOURCE)
        return replace(job, startup_key="", declared={})

    def _ids_to_come(self, count: int) -> range:
        return range(10**14, 10**14 + count)  # No job has one, whatever is created meanwhile.

    def _refuse_spent_handover(self, backup: Backup) -> None:
        move, settings = backup.about.move, self._state.settings
        if move and settings.move and move.id == settings.move.id:
            raise Refused("This handover was taken here. To run its jobs here again, give up the move.")
        if move and move.id in settings.spent_moves:
            raise Refused("This handover has been restored here already, or its jobs were taken back.")

    def _circumstances(self, backup: Backup) -> Circumstances:
        about, now = backup.about, self._control.clock()
        taken_at = about.taken_at
        if about.move is None:  # The source's clock may have been ahead of this one.
            return Circumstances("running", taken_at, taken_at, max(now, taken_at), False)
        source: Source = "stopped" if now - (about.move.handed_over or 0) < FRESH_MS else "stale"
        return Circumstances(source, about.move.began, taken_at, now, backup.settings.paused_all)

    def _namesakes(self, backup: Backup, earlier: dict[JobId, JobId]) -> dict[JobId, LiveJob]:
        """Start-up code may give its job another name each time, and an operator may have renamed one."""
        ways: list[Callable[[JobRecord], LiveJob | None]] = [
            lambda job: self._registry.made_at_startup(job.startup_key),
            lambda job: self._registry.named(job.definition.app, job.definition.name),
            lambda job: self._state.jobs.get(earlier.get(job.id, JobId(0))),
        ]
        found: dict[JobId, LiveJob] = {}
        taken: set[LiveJob] = set()
        for way in ways:
            for old, job in backup.jobs.items():
                here = None if old in found or job.state == "deleted" else way(job)
                if here and here.state != "deleted" and not here.page_only and here not in taken:
                    found[old] = here
                    taken.add(here)
        return found

    async def _held_here(
        self, backup: Backup, ids: dict[JobId, JobId], earlier: dict[JobId, JobId]
    ) -> dict[RunId, tuple[int, ...]]:
        """What is known here of the runs that the backup has under way."""
        held = {}
        for old, job in backup.jobs.items():
            if job.run and old in earlier:
                run_id = RunId(ids[old], job.run.id.occasion)
                if run := await self._history.run(run_id):
                    held[run_id] = knowledge(run)
        return held

    def _is_news(self, run: LiveRun, arrival: Arrival, held: dict[RunId, tuple[int, ...]]) -> bool:
        if run.id in held:
            return arrival.leads and knowledge(run.as_record()) > held[run.id]
        return arrival.changes

    def _check_names_and_room(self, arrivals: list[Arrival]) -> None:
        arriving = [each for each in arrivals if each.job.state != "deleted" and each.leads]
        for each in arriving:
            self._registry.check_name(each.job.definition, each.here)
        self._registry.check_room(sum(_takes_room(each.job) - _takes_room(each.here) for each in arriving))

    # Saying

    def _describe(self, backup: Backup, plan: _Plan) -> Restoration:
        around, history = plan.around, plan.history
        listed = [each for each in plan.arrivals if each.job.state != "deleted"]
        new, changed = sum(not each.here for each in listed), sum(each.changes for each in listed)
        summary = [
            _OPENINGS[around.source](at=around.since),
            Restoring.JOBS(new=new, merged=changed - new, kept=len(listed) - changed),
            Restoring.HISTORY(runs=history.runs, calls=history.calls, audit=history.audit),
            *plan.settings.summary,
        ]
        if taken := [each.taken_as_run for each in listed if each.taken_as_run]:
            summary.append(Restoring.TAKEN_AS_RUN(times=sum(taken), jobs=len(taken)))
        notes = [
            *(Restoring.LEFT_BEHIND(name=name) for name in backup.about.left_behind),
            *(Restoring.STOPS(name=job.definition.name) for job in plan.finished_there),
            *plan.settings.notes,
            *(note for each in listed for note in (*each.notes, *self._prospects(each, plan))),
        ]
        if going := [note.data["runs"] for note in notes if note.code is Restoring.GOES]:
            summary.append(Restoring.AT_ONCE(runs=sum(going), jobs=len(going)))
        order: list[object] = list(Restoring)
        notes.sort(key=lambda note: order.index(note.code))
        finished = set(backup.finished).difference(self._state.finished)
        changes = bool(changed or history.changes or plan.settings.summary or finished)
        return Restoration(summary, notes[:MAX_NOTES], max(len(notes) - MAX_NOTES, 0), changes)

    def _prospects(self, arrival: Arrival, plan: _Plan) -> Iterator[Reason]:
        job, name = arrival.job, arrival.job.definition.name
        if arrival.leads and job.state == "active":
            # Before the start, no key or handler has been loaded.
            if self._planner.started and (
                obstacle := self._performers.obstacle(job, under=plan.settings.settings)
            ):
                yield Restoring.WAITS(obstacle, name=name)
            if runs := len(job.retries) + len(due_at_once(job, plan.around.now, was_paused=False)):
                yield Restoring.GOES(name=name, runs=runs)
            if (since := job.events_owed_since) is not None:
                yield Restoring.EVENTS_GO(name=name, since=since)

    # Doing

    def _put_settings(self, backup: Backup, joined: JoinedSettings) -> None:
        state, settings = self._state, self._state.settings
        settings.passphrases, settings.keys = joined.settings.passphrases, joined.settings.keys
        settings.aliases = joined.settings.aliases
        moves = [*backup.settings.spent_moves, *([backup.about.move.id] if backup.about.move else [])]
        settings.spent_moves = list(dict.fromkeys(settings.spent_moves + moves))
        unseen = [(run.ended or 0) - 1 for run in state.flagged.values() if not run.unresolved]
        seen = min([backup.settings.dismissed_until, self._control.clock() - 1, *unseen])
        settings.dismissed_until = max(settings.dismissed_until, seen)
        state.finished = list(dict.fromkeys(state.finished + backup.finished))
        self._writer.save_setting("settings")
        self._writer.save_setting("finished")

    def _put_history(self, history: NewHistory) -> None:
        state = self._state
        for run_id in history.replaced:
            state.unresolved.pop(run_id, None)
            state.drop_run(run_id)
        for run_id in history.moved:
            self._writer.put(tables.run_change(run_id, None), run_id.job)
        for run in history.announced:
            self._put_run(run)

    def _put_run(self, run: LiveRun) -> None:
        self._loose_ends.keep(run, record := run.as_record())
        self._writer.save_run(record)
        for call in run.calls:
            self._writer.save_call(call)

    def _put_job(self, arrival: Arrival) -> None:
        for run in arrival.runs:
            self._put_run(run)
        if arrival.job.state == "deleted" or not arrival.changes:
            return
        job = self._registry.put(arrival.job)
        if arrival.was_active and (job.state == "paused" or self._state.settings.paused_all):
            self._accounting.set_aside(job)  # Only the times that come during a pause are lost to it.
        if arrival.stops:
            self._control.cancel(job, Why.FINISHED_ELSEWHERE())
        self._writer.save(job)
        self._planner.plan(job)


def _renumbered(job: JobRecord, ids: dict[JobId, JobId]) -> JobRecord:
    new = ids[job.id]
    return replace(
        job,
        id=new,
        source="",
        held=None,
        seen=NOTHING_SEEN,
        listening=job.listening and replace(job.listening, echoes={}, trouble=None),
        questions=[renumbered(each, new, ids) for each in job.questions],
        retries=[RunId(new, each.occasion) for each in job.retries],
        run=job.run and renumbered(job.run, new, ids),
        last_run=job.last_run and renumbered(job.last_run, new, ids),
    )


def _takes_room(job: LiveJob | None) -> bool:
    return job is not None and job.state not in ("done", "cancelled")
