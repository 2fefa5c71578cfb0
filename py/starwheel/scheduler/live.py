"""What the leader adds to a job and to a run while it holds them. None of it is stored with them."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from starwheel.model.call import Call
from starwheel.model.ids import CallId, Occasion, RunId
from starwheel.model.job import JobRecord
from starwheel.model.run import Run, Tally

Closure = Callable[..., Any]

_stored_fields = attrgetter(*(stored.name for stored in fields(Run)))


@dataclass(slots=True, eq=False)
class LiveRun(Run):
    entry: Callable[[], Any] | None = field(init=False, default=None)  # Starts its action.
    calls: list[Call] = field(init=False, default_factory=list)
    open_calls: dict[CallId, Call] = field(init=False, default_factory=dict)  # Those with no outcome yet.
    doubted: list[Call] = field(init=False, default_factory=list)  # The action never learned their outcome.

    @property
    def is_over(self) -> bool:
        return self.state != "running" and not self.open_calls

    def add(self, call: Call) -> None:
        self.calls.append(call)
        if call.outcome is None:
            self.open_calls[call.id] = call

    def as_record(self) -> Run:
        record = Run(*_stored_fields(self))
        record.tally = Tally.of(self.calls)
        return record

    @classmethod
    def of(cls, record: Run) -> "LiveRun":
        return cls(*_stored_fields(record))


@dataclass(slots=True, eq=False)
class LiveJob(JobRecord):
    run: LiveRun | None = None
    closure: Closure | None = field(init=False, default=None)  # What a page-only job calls.
    saved_due: int | None = field(init=False, default=None)  # `last_due` as committed, once the job is.
    upcoming: LiveRun | None = field(init=False, default=None)  # The run that is on the wheel,
    timer: int = field(init=False, default=0)  # and its token.
    handle: Any = field(init=False, default=None)  # What its app knows it by.

    def advance(self) -> None:
        self.next_at = self.coming

    def new_run(self, occasion: Occasion) -> LiveRun:
        return LiveRun(RunId(self.id, occasion), self.definition.app, self.definition.name)
