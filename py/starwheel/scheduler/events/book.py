"""Accounts for a job's events: each gets one run, in order, or lies in a stretch that has a record.

These are the only functions that move a job's cursor.
"""

from dataclasses import replace
from math import ceil
from typing import Any

from starwheel.model.definition import Definition
from starwheel.model.events import Event, EventPage, Ledgers, Listening, ledger_of, place_after
from starwheel.model.ids import JobId, OnEvent
from starwheel.model.life import JobEvent, RunEvent
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.model.reasons import Keeping, Reason, Why
from starwheel.model.run import Run
from starwheel.model.seen import NOTHING_SEEN
from starwheel.ports import Clock
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.events.inbox import MAX_WAITING, Inbox
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.registry import JobRegistry

_SAVED_EVERY = 60  # Ledgers. An idle cursor is stored too, or a restart would find its place forgotten.
_FIRST_LEDGER = 2  # Of a network, that can hold an event.
_PROMPT_MS = 100  # A ledger that a server has this soon after a job was made has closed before that.
_LAG_MS = 60_000  # No server that still answers is further behind.
_MAX_ECHOES = 50
#: A job may well hear its own call, and do nothing about it. One that answers that call too never stops.
_LAPS_OF_A_LOOP = 2


class EventBook:
    def __init__(self, clock: Clock, writer: Writer, registry: JobRegistry, accounting: Accounting) -> None:
        self._clock = clock
        self._writer = writer
        self._registry = registry
        self._accounting = accounting

    # From the network

    def place(self, job: LiveJob, held: Ledgers) -> None:
        """Find where the job's start lies among the ledgers. Too early is harmless, as `counts` decides."""
        heard = _heard(job)
        behind = 0 if heard.since_is_of_ledgers else max(held.last_at - self._clock(), 0)  # At least.
        since = min(heard.since + behind, held.last_at + _LAG_MS)  # Our clock may be fast as well.
        # A ledger's time is cut to whole seconds. In doubt, a new job hears an event and a skip does not.
        if self._clock() - heard.since > _PROMPT_MS and not heard.cursor:
            since -= since % 1_000
        # A public network's ledgers close in different seconds. A sandbox's may not.
        per_second = max(1, (held.last - held.first) * 1_000 / max(held.last_at - held.first_at, 1))
        back = ceil(((held.last_at - since) // 1_000 + 2) * per_second) if held.last_at >= since else 0
        cursor = max(heard.cursor, place_after(max(held.last - back, held.first - 1)))
        if since < held.first_at and held.first > _FIRST_LEDGER:
            self._record(job, RunEvent.MISS, Keeping.GAP_AT_START(until=held.first_at))
        self._change(job, since=since, cursor=cursor, began_in=held.last)

    def receive(self, job: LiveJob, page: EventPage) -> None:
        """The page was asked for from the job's place, or from before it."""
        heard, inbox, trigger = _heard(job), job.inbox, job.definition.trigger
        after = job.read_to
        if page.held.last < ledger_of(heard.cursor) and page.held.last_at > heard.since + _LAG_MS:
            self.relocate(job)
            return
        if page.through <= after:
            return
        assert inbox.wanted
        if page.after > after:
            self._note_gap(job, ledger_of(after) + (after == place_after(ledger_of(after))), page)
        inbox.events += [
            event
            for event in page.events
            if event.id > after and heard.counts(event) and inbox.wanted.matches(event)
            if (trigger.start or 0) <= event.at == job.within_end(event.at)
        ]
        inbox.read_to = page.through
        if job.waiting != heard.waiting:
            self._change(job)
        elif not (job.waiting or page.has_more):
            self._catch_up(job, page)

    def relocate(self, job: LiveJob) -> None:
        """Its network was reset, so only the time still says how far it had come."""
        self._disown(job, Keeping.WIPED())
        heard = _heard(job)
        if heard.began_in and job.listens:
            self._record_left_out(job, RunEvent.MISS if heard.waiting else RunEvent.SKIP, Keeping.WIPED())
        if heard.began_in:
            self._change(job, since=heard.since + 1_000, since_is_of_ledgers=True)
        job.inbox, job.seen = Inbox(), NOTHING_SEEN
        self._change(job, cursor="", began_in=0, contract="")

    def aim(self, job: LiveJob, contract: str) -> None:
        """An alias that has been given to another contract is as good as an edit."""
        if _heard(job).contract not in ("", contract):
            self.leave_out(job, Keeping.OTHER_EVENT())
        if _heard(job).contract != contract:
            job.listening = replace(_heard(job), contract=contract)
            self._writer.save(job)

    def note_trouble(self, job: LiveJob, trouble: Reason | None) -> None:
        if trouble != _heard(job).trouble:
            self._change(job, trouble=trouble)

    def note_echo(self, job: LiveJob, transaction: str, lineage: list[JobId]) -> None:
        """A call that these jobs have led to has made an event that this one waits for."""
        echoes = [*_heard(job).echoes.items(), (transaction, lineage)]
        self._change(job, echoes=dict(echoes[-_MAX_ECHOES:]))

    # To runs

    def take(self, job: LiveJob) -> LiveRun | None:
        """The run of its next event. The cursor is part of the job, and so commits with that run's claim."""
        heard = _heard(job)
        if not (job.waiting and job.runs_left):
            return None
        if note := _hazard(job):
            self._registry.move(job, JobEvent.PAUSE, note)
            self._writer.save(job)
            return None
        event = heard.owed or job.inbox.events.popleft()
        cursor, since = max(heard.cursor, event.id), max(heard.since, event.at)
        self._change(job, owed=None, taken=event.id, cursor=cursor, since=since)
        job.runs, job.last_due = job.runs + 1, max(job.last_due, event.at)
        job.seen = job.seen.after(event.ledger, self._clock())
        run = job.new_run(OnEvent(event.at, event.id))
        run.event = event
        return run

    def give_back(self, job: LiveJob, event: Event) -> bool:
        """Unless the job has stopped waiting for it meanwhile."""
        if is_wanted := _heard(job).taken == event.id:
            job.runs -= 1
            self._change(job, owed=event)
        return is_wanted

    # By the operator

    def redefine(self, job: LiveJob, new: Definition, revives: bool) -> None:
        """Before the edit. Another filter, or an earlier end, applies to the waiting events too."""
        old = job.definition
        if revives:
            self.leave_out(job, Keeping.HAD_ENDED())
        if new.event_source != old.event_source:
            self.leave_out(job, Keeping.OTHER_EVENT(), same_network=new.payer.network == old.payer.network)
        elif new.trigger != old.trigger or new.event_fields != old.event_fields:
            job.inbox = Inbox()
            if new.trigger.on != old.trigger.on:
                self._disown(job, Keeping.OTHER_EVENT())
            self._change(job, trouble=None)

    def skip(self, job: LiveJob) -> None:
        """Always on record, since the events that are meant may not have been read yet."""
        self._record_left_out(job, RunEvent.SKIP, Why.SKIPPED_BY_HAND())
        self._start_afresh(job, job.read_to)

    def leave_out(self, job: LiveJob, cause: Reason, *, same_network: bool = True) -> None:
        """No event from before now will run."""
        heard = _heard(job)
        is_current = job.state == "active" and abs(self._clock() - heard.since) < MISSED_AFTER_MS
        if _is_before_end(job) and (heard.waiting or not is_current):
            self._record_left_out(job, RunEvent.SKIP, cause)
        self._start_afresh(job, job.read_to if same_network else "")

    def resume(self, job: LiveJob) -> None:
        """Before its note goes. What came during a pause runs, unless it may have run somewhere else."""
        if job.listening is None:
            return
        code = job.note and job.note.code
        if cause := job.why_afresh:
            self.leave_out(job, cause)
            self._change(job, is_a_copy=False)
        elif code is Keeping.FLOOD:
            self._change(job, let_through=max([self._clock(), *(event.at for event in job.inbox.events)]))
        elif code is Keeping.LOOP:
            self._change(job, echoes={})

    def _start_afresh(self, job: LiveJob, floor: str) -> None:
        job.inbox, job.listening = Inbox(), Listening(self._clock(), floor, is_a_copy=_heard(job).is_a_copy)
        self._writer.save(job)

    def _catch_up(self, job: LiveJob, page: EventPage) -> None:
        heard, inbox = _heard(job), job.inbox
        job.listening = replace(heard, cursor=page.through, since=max(heard.since, page.held.last_at))
        if page.held.last - inbox.saved_in >= _SAVED_EVERY:
            inbox.saved_in = page.held.last
            self._writer.save(job)

    def _note_gap(self, job: LiveJob, first: int, page: EventPage) -> None:
        if _is_before_end(job):
            self._record(job, RunEvent.MISS, Keeping.GAP(first=first, last=ledger_of(page.after)))
        if not job.inbox.events:
            self._change(job, cursor=page.after)

    def _record(self, job: LiveJob, event: RunEvent, cause: Reason) -> None:
        self._accounting.record(job, stretch(job, self._clock(), event, cause))

    def _record_left_out(self, job: LiveJob, event: RunEvent, cause: Reason) -> None:
        since = _heard(job).since
        self._record(job, event, Keeping.LEFT_OUT(cause, since=since, until=max(since, self._clock())))

    def _disown(self, job: LiveJob, cause: Reason) -> None:
        """An event behind the cursor will not run by itself. It can be retried, if it is still wanted."""
        heard = _heard(job)
        if event := heard.owed:
            run = job.new_run(OnEvent(event.at, event.id)).as_record()
            run.event = event
            run.apply(RunEvent.MISS, cause)
            self._accounting.record(job, run)
        job.listening = replace(heard, owed=None, taken="", waiting=heard.waiting - bool(event))

    def _change(self, job: LiveJob, **changed: Any) -> None:
        job.listening = replace(_heard(job), **changed)
        job.listening = replace(job.listening, waiting=job.waiting)
        self._writer.save(job)


def stretch(job: LiveJob, now: int, event: RunEvent, cause: Reason) -> Run:
    """The record of a time in which events may have come, and did not run."""
    before_any_to_come = now - now % 1_000 - 1  # An event's time is cut to whole seconds.
    run = job.new_run(OnEvent(before_any_to_come, f"{event.name.lower()}-{_heard(job).since}")).as_record()
    run.apply(event, cause)
    return run


def _heard(job: LiveJob) -> Listening:
    assert job.listening
    return job.listening


def _is_before_end(job: LiveJob) -> bool:
    since = _heard(job).since
    return job.within_end(since) == since


def _hazard(job: LiveJob) -> Reason | None:
    heard = _heard(job)
    if any(lineage.count(job.id) >= _LAPS_OF_A_LOOP for lineage in heard.echoes.values()):
        return Keeping.LOOP()
    return Keeping.FLOOD(count=MAX_WAITING) if job.inbox.has_flood(heard.let_through) else None
