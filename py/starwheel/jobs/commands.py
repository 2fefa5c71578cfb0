"""The leader's commands. They take and return plain JSON, so any tab can send them."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from starwheel.errors import Refused
from starwheel.jobs.arguments import checked
from starwheel.jobs.configuration import Configuration
from starwheel.jobs.definition import Definition
from starwheel.jobs.engine import Engine
from starwheel.jobs.record import JobRecord
from starwheel.jobs.validation import read_definition, write_definition
from starwheel.schedules import to_iso

JOB_ACTIONS = ("pause", "resume", "run_now", "skip_next", "cancel", "delete")

_CALL_FIELDS = ("contract", "function", "args", "network", "owner", "max_fee", "approved")


class Commands:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._control = engine.control
        self._store = engine.store
        self.configuration = Configuration(engine.store, engine.writer, engine.control, engine.submitter)
        self._table: dict[str, Callable[..., Any]] = {
            "create": self.create,
            "edit": self.edit,
            "act": self.act,
            "decide": self.decide,
            "resolve": engine.control.resolve,
            "pause_all": engine.control.pause_all,
            "list": self.list_jobs,
            "export": self.export,
            "import": self.import_jobs,
            "resize_channels": self.resize_channels,
            **self.configuration.commands(),
        }

    async def execute(self, name: str, params: dict[str, Any]) -> Any:
        """Returns only once the command's effects have committed."""
        if name not in self._table:
            raise Refused(f"There is no command {name!r}.")
        result = self._table[name](**params)
        if name not in ("list", "export"):
            await self._engine.writer.commit()
        return result

    def create(self, fields: dict[str, Any]) -> int:
        return self._control.create(self._runnable(read_definition(fields))).id

    def edit(self, id: int, fields: dict[str, Any], seen: dict[str, Any] | None = None) -> None:
        """Fields that are left out stay as they are. `seen` is the job as the editor found it."""
        job = self._job(id)
        old = job.definition
        if job.page_only:
            raise Refused("This job belongs to code in the page, and can only be changed there.")
        if seen is not None and json.dumps(seen) != json.dumps(write_definition(old)):
            raise Refused("This job was changed elsewhere while you edited it. Open it again to see how.")
        definition = read_definition(write_definition(old) | fields)
        if (definition.app, definition.kind) != (old.app, old.kind):
            raise Refused("A job cannot change its app or its kind. Make a new one.", "kind")
        waiting = job.run and any("hash" not in call for call in job.run.open_calls)
        if waiting and any(getattr(definition, name) != getattr(old, name) for name in _CALL_FIELDS):
            raise Refused(
                "A call of this job is waiting its turn, and would go out unchanged. Pause the job first."
            )
        self._control.edit(job, self._runnable(definition))

    def act(self, action: str, ids: list[int]) -> list[str]:
        """Do one thing to many jobs. Returns the refusals; the other jobs are not held up by them."""
        if action not in JOB_ACTIONS:
            raise Refused(f"There is no action {action!r}.")
        refusals = []
        for job_id in ids:
            try:
                job = self._job(job_id)
                if action == "resume" and (fault := self._store.settings.fault_in(job.definition)):
                    raise Refused(f"{job.definition.name!r} could not run. {fault}")
                getattr(self._control, action)(job)
            except Refused as refusal:
                refusals.append(str(refusal))
        return refusals

    def decide(self, id: int, at: int, choice: str) -> None:
        self._control.decide(self._job(id), at, choice)

    def list_jobs(self) -> list[dict[str, Any]]:
        return [
            {"id": job.id, "app": job.definition.app, "name": job.definition.name}
            | {
                "state": job.state,
                "held": job.held,
                "next_at": job.coming,
                "runs": job.runs,
                "missed": job.missed,
            }
            for job in self._store.listed()
        ]

    def export(self) -> list[dict[str, Any]]:
        """What remains of each stored job, so that restoring a backup does not repeat runs."""
        return [
            write_definition(_remainder(job, at))
            for job in self._store.listed()
            if not job.page_only and (at := job.coming) is not None
        ]

    def import_jobs(self, jobs: list[dict[str, Any]]) -> list[int]:
        return [job.id for job in self._control.import_paused([read_definition(fields) for fields in jobs])]

    def resize_channels(self, owner: str, network: str, count: int) -> int:
        """Grow a key's pool of channel accounts, or close it with 0. It is a job, so it has a journal."""
        if self._store.settings.paused_all:
            raise Refused("All jobs are paused, and this runs as a job. Resume them first.")
        verb = f"Open {count}" if count else "Close the"
        now = self._control.clock()
        definition = Definition(
            name=self._control.roster.free_name(
                "starwheel", f"{verb} channel accounts of {owner} on {network}"
            ),
            schedule=to_iso(now),
            app="starwheel",
            kind="open_channels" if count else "close_channels",
            args={"count": count} if count else {},
            network=network,
            owner=owner,
        )
        return self._control.create(self._runnable(definition)).id

    def _runnable(self, definition: Definition) -> Definition:
        """Refuse now what would fail at the due time."""
        app = self._engine.apps.app(definition.app)
        self._store.settings.check_call(definition)
        if definition.kind == "handler":
            if definition.function not in app.handlers:
                raise Refused(f"The app {app.name!r} has no handler {definition.function!r}.", "function")
            return replace(
                definition, args=checked(app.handlers[definition.function], definition.args or [], True)
            )
        return definition

    def _job(self, job_id: int) -> JobRecord:
        job = self._store.jobs.get(job_id)
        if job is None or job.state == "deleted":
            raise Refused("That job has been deleted.")
        return job


def _remainder(job: JobRecord, next_at: int) -> Definition:
    definition = job.definition
    return replace(
        definition,
        schedule=to_iso(next_at) if job.is_task else definition.schedule,
        max_runs=None if definition.max_runs is None else job.runs_left,
    )
