"""Which jobs exist: their ids and names, their limit, and what start-up code has already made."""

import itertools
from typing import Any, Literal

from starwheel.errors import Refused
from starwheel.jobs.definition import MAX_JOBS, Definition
from starwheel.jobs.record import JobRecord
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer

#: Done and cancelled jobs stay listed without counting against the limit. Beyond this many, the oldest go.
MAX_RETIRED = 1_000


class Roster:
    def __init__(self, store: Store, writer: Writer) -> None:
        self._store = store
        self._writer = writer
        listed = store.listed()
        self._by_name = {(job.definition.app, job.definition.name): job for job in listed}
        self._by_startup_key = {job.startup_key: job for job in listed if job.startup_key}
        self._retired = {job.id: job for job in listed if job.state in ("done", "cancelled")}

    @property
    def next_id(self) -> int:
        return int(self._store.settings.values.get("next_id", 1))

    def named(self, app: str, name: str) -> JobRecord | None:
        return self._by_name.get((app, name))

    def free_name(self, app: str, stem: str) -> str:
        """For a job that was given none. An imported job may have taken the obvious one."""
        names = (f"{stem} #{number}" for number in itertools.count(self.next_id))
        return next(name for name in names if not self.named(app, name))

    def made_at_startup(self, key: str) -> JobRecord | None:
        return self._by_startup_key.get(key)

    def has_finished(self, startup_key: str) -> bool:
        return startup_key in self._finished

    def check_room(self, more: int = 1) -> None:
        if (live := len(self._by_name) - len(self._retired)) + more > MAX_JOBS:
            raise Refused(
                f"Starwheel holds at most {MAX_JOBS:,} jobs. It has {live:,}, so there is no room for "
                f"{more:,} more. Cancel or delete some first."
            )

    def add(self, definition: Definition, next_at: int | None) -> JobRecord:
        self.check_name(definition)
        self.check_room()
        job = JobRecord(self.next_id, definition, next_at)
        self._writer.set("next_id", job.id + 1)
        self._store.jobs[job.id] = self._by_name[definition.app, definition.name] = job
        return job

    def know_by(self, job: JobRecord, startup_key: str, declared: dict[str, Any]) -> None:
        if (startup_key, declared) != (job.startup_key, job.declared):
            self._by_startup_key.pop(job.startup_key, None)
            job.startup_key, job.declared = startup_key, declared
            if startup_key:
                self._by_startup_key[startup_key] = job
            self._writer.save(job)

    def redefine(self, job: JobRecord, definition: Definition) -> None:
        del self._by_name[job.definition.app, job.definition.name]
        self._by_name[definition.app, definition.name] = job
        job.definition = definition

    def revive(self, job: JobRecord) -> None:
        if job.id in self._retired:
            self.check_room()
            del self._retired[job.id]
        job.state, job.note, job.failures = "active", "", 0

    def retire(self, job: JobRecord, state: Literal["done", "cancelled", "deleted"]) -> None:
        job.state, job.note = state, ""
        if state == "deleted":
            self._unlist(job)
            return
        self._retired[job.id] = job
        if len(self._retired) > MAX_RETIRED:
            oldest = next(iter(self._retired.values()))
            self.retire(oldest, "deleted")
            self._writer.save(oldest)
            if not oldest.run:
                self.remove(oldest)

    def remove(self, job: JobRecord) -> None:
        """Forget a deleted job whose run has ended."""
        self._store.jobs.pop(job.id, None)
        self._writer.save(job)
        job.closure = None

    def _unlist(self, job: JobRecord) -> None:
        del self._by_name[job.definition.app, job.definition.name]
        self._retired.pop(job.id, None)
        if job.startup_key:
            del self._by_startup_key[job.startup_key]
            self._writer.set("finished", [*self._finished, job.startup_key])

    @property
    def _finished(self) -> list[str]:
        """The start-up keys of deleted jobs, which start-up code must not bring back."""
        keys: list[str] = self._store.settings.values.get("finished", [])
        return keys

    def check_name(self, definition: Definition, job: JobRecord | None = None) -> None:
        if self.named(definition.app, definition.name) not in (None, job):
            raise Refused(f"The app {definition.app!r} already has a job named {definition.name!r}.", "name")
