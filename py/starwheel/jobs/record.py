"""A job as the scheduler keeps it: its definition, and how far its due times have been accounted for."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from starwheel.jobs.definition import Definition
from starwheel.jobs.run import Run
from starwheel.schedules import Schedule, Steps, parse_schedule

#: `failed` and `done` jobs have nothing more to come. A `deleted` one lingers until its run has ended.
JobState = Literal["active", "paused", "cancelled", "failed", "done", "deleted"]


class Result(NamedTuple):
    """What `job.err()` returns. Code 0 is success."""

    code: int
    message: str


SUCCESS = Result(0, "success")

#: The one note on a paused job that is not a fault.
IMPORTED = "Imported. Resume it once you have checked it."


def schedule_of(definition: Definition) -> Schedule:
    return parse_schedule(definition.schedule, definition.timezone, definition.start, definition.end)


@dataclass(slots=True, eq=False)
class JobRecord:
    id: int
    definition: Definition
    next_at: int | None
    state: JobState = "active"
    note: str = ""  # Why it was paused.
    held: str = ""  # Why it is waiting although it is active: a locked key, a handler that is gone.
    #: Every due time up to this one has a record, is in the backlog, or is the run under way.
    #: It only grows, which is why no time runs twice, whatever the clock does.
    last_due: int = -1
    steps: Steps | None = None  # The rhythm of a task's latest `again_in`.
    backlog: list[int] = field(default_factory=list)  # Due times that wait their turn.
    questions: list[Run] = field(default_factory=list)  # Missed spans that wait for a decision.
    run: Run | None = None
    runs: int = 0  # Those in the backlog included.
    missed: int = 0
    failures: int = 0  # Failed contract calls in a row.
    result: Result | None = None
    last_run: tuple[int, str] | None = None  # Its scheduled time and how it ended.
    startup_key: str = ""  # How start-up code knows it again.
    declared: dict[str, Any] = field(default_factory=dict)  # The fields as start-up code last gave them.
    page_only: bool = False  # Lives only as long as the page: other tabs see it, storage does not.

    # Not stored.
    closure: Callable[..., Any] | None = None  # What a page-only job calls.
    saved_due: int | None = None  # `last_due` as committed; None until the job first is.
    timer: int = 0  # The token of `upcoming` on the wheel.
    upcoming: Run | None = None
    handle: Any = None

    @property
    def schedule(self) -> Schedule:
        return schedule_of(self.definition)

    @property
    def is_task(self) -> bool:
        """A task has one time and goes on only by re-arming itself."""
        return not self.schedule.recurring

    @property
    def timetable(self) -> Schedule:
        """The times that it would keep if nothing went wrong."""
        return self.steps or self.schedule

    @property
    def runs_left(self) -> int:
        limit = self.definition.max_runs
        return sys.maxsize if limit is None else max(0, limit - self.runs)

    @property
    def coming(self) -> int | None:
        """The next time, also in the moment when `next_at` still names the run that is starting."""
        at, end = self.next_at, self.definition.end
        if at is not None and at <= self.last_due:
            at = self.schedule.next_after(self.last_due)
        return None if at is None or not self.runs_left or (end is not None and at > end) else at

    @property
    def has_more(self) -> bool:
        return self.next_at is not None or bool(self.backlog or self.questions)

    @property
    def ended(self) -> bool:
        return self.state in ("cancelled", "failed", "done", "deleted")

    def advance(self) -> None:
        self.next_at = self.coming

    def new_run(self, at: int) -> Run:
        return Run(self.id, self.definition.app, self.definition.name, at)

    def to_json(self) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in _PLAIN}
        stored["definition"] = {name: getattr(self.definition, name) for name in _DEFINITION}
        stored["steps"] = self.steps.to_json() if self.steps else None
        stored["run"] = self.run.to_json() if self.run else None
        stored["questions"] = [question.to_json() for question in self.questions]
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "JobRecord":
        job = cls(**stored)
        definition = stored["definition"]
        job.definition = Definition(**definition | {"approved": tuple(definition["approved"])})
        job.steps = stored["steps"] and Steps.from_json(stored["steps"])
        job.run = stored["run"] and Run(**stored["run"])
        job.questions = [Run(**question) for question in stored["questions"]]
        job.result = stored["result"] and Result(*stored["result"])
        job.last_run = stored["last_run"] and tuple(stored["last_run"])
        job.saved_due = job.last_due
        return job


_DEFINITION = [stored.name for stored in fields(Definition)]
_PLAIN = (
    *("id", "next_at", "state", "note", "held", "last_due", "backlog", "runs", "missed", "failures"),
    *("result", "last_run", "startup_key", "declared", "page_only"),
)
