"""Which jobs exist: their ids, names and states, their limit, and what start-up code has already made."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from hashlib import sha256

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.events import Listening
from starwheel.model.fields import Fields
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.life import JOB_LIFE, JobEvent
from starwheel.model.reasons import Reason
from starwheel.model.seen import NOTHING_SEEN
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

#: Done and cancelled jobs stay listed without counting against the limit. Beyond this many, the oldest go.
MAX_RETIRED = 1_000
_REMEMBERED_MS = 10_000  # Longer than a new job's first time can lie in the past.


class JobRegistry:
    def __init__(self, state: SchedulerState, writer: Writer, capacity: int) -> None:
        self._capacity = capacity
        self._state = state
        self._writer = writer
        listed = state.live()
        self._by_name = {(job.definition.app, job.definition.name): job for job in listed}
        self._by_startup_key = {job.startup_key: job for job in listed if job.startup_key}
        self._retired = {job.id: job for job in listed if job.state in ("done", "cancelled")}
        self._keeps_retired = False
        self._just_gone: dict[tuple[str, str], int] = {}  # The last due time of each, oldest first.
        self._twins = "", 1  # Saves counting from the start for each of 1,000 like jobs.

    def named(self, app: str, name: str) -> LiveJob | None:
        return self._by_name.get((app, name))

    def free_name(self, app: str, stem: str, *traits: object) -> str:
        """For a job that was given none. Nonces come from it, so it holds no id of this profile."""
        base = f"{stem} #{sha256(repr(traits).encode()).hexdigest()[:6]}"
        name, number = base, self._twins[1] if self._twins[0] == base else 1
        while self.named(app, name) or (app, name) in self._just_gone:
            number += 1
            name = f"{base}-{number}"
        self._twins = base, number
        return name

    def check_time(self, definition: Definition, first: int) -> None:
        """The ledger would take the new job's calls for those of the old one."""
        if first <= self._just_gone.get((definition.app, definition.name), -1):
            raise Refused(
                f"A job named {definition.name!r} has just run for that time. Use another name.", "name"
            )

    def made_at_startup(self, startup_key: str) -> LiveJob | None:
        return self._by_startup_key.get(startup_key)

    def check_name(self, definition: Definition, job: LiveJob | None = None) -> None:
        if self.named(definition.app, definition.name) not in (None, job):
            raise Refused(f"The app {definition.app!r} already has a job named {definition.name!r}.", "name")

    def check_room(self, more: int = 1) -> None:
        if (live := len(self._by_name) - len(self._retired)) + more > self._capacity:
            raise Refused(
                f"Starwheel holds at most {self._capacity:,} jobs. It has {live:,}, so there is no room for "
                f"{more:,} more. Cancel or delete some first."
            )

    def check_room_to_revive(self, job: LiveJob) -> None:
        if job.id in self._retired:
            self.check_room()

    def add(self, definition: Definition, next_at: int | None) -> LiveJob:
        """The caller has checked that there is room, or needs none. An event's job listens from `next_at`."""
        self.check_name(definition)
        state = self._state
        job = LiveJob(JobId(self.reserve_ids(1)[0]), _as_kept(definition), next_at, first_at=next_at)
        if definition.trigger.on:
            job.next_at, job.listening = None, Listening(next_at or (definition.trigger.end or 0) + 1)
        state.jobs[job.id] = self._by_name[definition.app, definition.name] = job
        state.unsaved.add(job.id)
        state.callers.note(job)
        return job

    def reserve_ids(self, count: int) -> range:
        self._state.next_id += count
        self._writer.save_setting("next_id")
        return range(self._state.next_id - count, self._state.next_id)

    def put(self, restored: LiveJob) -> LiveJob:
        """A job of that id takes on its fields, since runs and handlers hold on to the job itself."""
        job = self._state.jobs.setdefault(restored.id, restored)
        if job is restored:
            self._state.unsaved.add(job.id)
        else:
            del self._by_name[job.definition.app, job.definition.name]
            self._by_startup_key.pop(job.startup_key, None)
            for stored in fields(JobRecord):
                setattr(job, stored.name, getattr(restored, stored.name))
            job.inbox = restored.inbox
        self._by_name[job.definition.app, job.definition.name] = job
        self._state.callers.note(job)
        if job.startup_key:
            self._by_startup_key[job.startup_key] = job
        self._retired.pop(job.id, None)
        if job.state in ("done", "cancelled"):
            self._retired[job.id] = job
        return job

    def know_by(self, job: LiveJob, startup_key: str, declared: Fields) -> None:
        if (startup_key, declared) != (job.startup_key, job.declared):
            self._by_startup_key.pop(job.startup_key, None)
            job.startup_key, job.declared = startup_key, declared
            if startup_key:
                self._by_startup_key[startup_key] = job
            self._writer.save(job)

    def note_applied(self, read_at: int) -> None:
        self._state.settings.jobs_read_at = read_at
        self._writer.save_setting("settings")

    def redefine(self, job: LiveJob, definition: Definition) -> None:
        del self._by_name[job.definition.app, job.definition.name]
        self._by_name[definition.app, definition.name] = job
        if definition.payer.network != job.definition.payer.network:
            job.seen = NOTHING_SEEN
        job.definition = _as_kept(definition)
        self._state.callers.note(job)

    def move(self, job: LiveJob, event: JobEvent, note: Reason | None = None) -> None:
        """The one way in which a job's state changes."""
        if JOB_LIFE[job.state][event] == "active":
            self.check_room_to_revive(job)
        job.apply(event, note)
        match job.state:
            case "active":
                self._retired.pop(job.id, None)
                job.failures = 0
            case "done" | "cancelled":
                self._retire(job)
            case "deleted":
                self._unlist(job)

    def remove(self, job: LiveJob) -> None:
        """Forget a deleted job whose run has ended."""
        self._state.jobs.pop(job.id, None)
        self._state.callers.forget(job)
        self._state.unsaved.discard(job.id)
        self._writer.save(job)
        job.closure = None

    @contextmanager
    def keeping_retired(self) -> Iterator[None]:
        """For changes that were planned together: an early one must not push out the job of a later one."""
        self._keeps_retired = True
        try:
            yield
        finally:
            self._keeps_retired = False
            self._drop_oldest_retired()

    def _retire(self, job: LiveJob) -> None:
        self._retired[job.id] = job
        if not self._keeps_retired:
            self._drop_oldest_retired()

    def _drop_oldest_retired(self) -> None:
        while len(self._retired) > MAX_RETIRED:
            oldest = next(iter(self._retired.values()))
            self.move(oldest, JobEvent.DELETE)
            self._writer.save(oldest)
            if not oldest.run:
                self.remove(oldest)

    def _note_gone(self, job: LiveJob) -> None:
        gone = self._just_gone
        while gone and gone[oldest := next(iter(gone))] < job.last_due - _REMEMBERED_MS:
            del gone[oldest]
        if job.last_due >= 0:
            gone.pop(known_as := (job.definition.app, job.definition.name), None)
            gone[known_as] = job.last_due

    def _unlist(self, job: LiveJob) -> None:
        del self._by_name[job.definition.app, job.definition.name]
        self._retired.pop(job.id, None)
        self._note_gone(job)
        if job.startup_key:
            del self._by_startup_key[job.startup_key]
            self._state.finished.append(job.startup_key)
            self._writer.save_setting("finished")


def _as_kept(definition: Definition) -> Definition:
    return replace(definition, bookmark=None) if definition.bookmark else definition
