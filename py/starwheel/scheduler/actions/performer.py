"""What the scheduler asks of each kind of action."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar, cast

from starwheel.errors import Refused
from starwheel.model.actions import Action
from starwheel.model.call import Order
from starwheel.model.definition import Definition
from starwheel.model.events import Event
from starwheel.model.ids import RunId
from starwheel.model.life import JobEvent
from starwheel.model.reasons import Doubt, Reason, reason_of
from starwheel.ports import Clock
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import Closure, LiveJob, LiveRun
from starwheel.scheduler.patience import Patience
from starwheel.scheduler.payouts.assessor import Assessor
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.reader import Reader
from starwheel.scheduler.replay import perhaps_made_up_for, shown
from starwheel.scheduler.state import SchedulerState
from starwheel.scheduler.tokens import Tokens

A = TypeVar("A", bound=Action)


class AppCode(Protocol):
    """The operator's own functions."""

    def handler(self, app: str, name: str) -> Closure | None: ...

    def resumes(self, app: str, name: str) -> bool:
        """Whether that handler is to be replayed after a crash."""

    def apart(self, code: Callable[[], Any]) -> Callable[[], Any]:
        """What starts the code, on whichever thread it is to run."""

    def handle(self, job: LiveJob) -> object:
        """What a handler gets as its job."""

    def cron_resumes(self, app: str) -> bool: ...

    def cron_handler(self, app: str) -> Callable[[LiveJob], Any] | None:
        """Sends a job's event to the app."""


@dataclass(frozen=True, slots=True)
class Means:
    """What actions are carried out with."""

    state: SchedulerState
    writer: Writer
    invoker: Invoker
    code: AppCode
    clock: Clock
    tokens: Tokens
    assessor: Assessor
    patience: Patience
    reader: Reader


class Performer(ABC, Generic[A]):
    performs: ClassVar[tuple[type[Action], ...]]
    ending: ClassVar[JobEvent]  # For a job whose last run has succeeded.
    prepares: ClassVar[bool] = False  # Its `order` is worth signing ahead of its time.

    def __init__(self, means: Means) -> None:
        self._means = means

    @abstractmethod
    def entry(self, job: LiveJob, run: LiveRun) -> Callable[[], Any]:
        """What starts the run. It may return an awaitable, and fails the run by raising."""

    def check_settings(self, definition: Definition) -> None:
        """Refuse a job that needs a network, a key or an alias that is not there."""
        state, network = self._means.state, definition.payer.network
        for name, contract in definition.watched.items():
            state.endpoint(network)
            try:
                state.settings.contract(network, contract)
            except Refused as refusal:
                raise Refused(reason_of(refusal), name) from None

    def checked(self, definition: Definition) -> Definition:
        """Refuse now what would fail at the due time."""
        self.check_settings(definition)
        return definition

    def obstacle(self, job: LiveJob) -> Reason | None:
        """Why the job must wait, besides a pause or a locked key."""
        return None

    def caveat(self, job: LiveJob, run: LiveRun) -> Reason | None:
        """What the operator must be told of a run that has succeeded."""
        return None

    def doubt(self, job: LiveJob, run: LiveRun) -> Reason | None:
        """Why going on with this run, which has its calls, might pay twice."""
        if failed := perhaps_made_up_for(run):
            return Doubt.MADE_UP_IN_RUN(name=run.name, at=run.at, call=shown(failed.operation))
        return None

    def resume(self, job: LiveJob, run: LiveRun) -> Awaitable[Any] | None:
        """The rest of a run that a crash cut off. With none, it is recorded as interrupted."""
        return None

    def replays(self, job: LiveJob) -> bool:
        """Whether such a run is begun again instead, with its recorded calls handed back to it."""
        return False

    def order(self, definition: Definition, run_id: RunId, event: Event | None = None) -> Order:
        """The call that a run would make at its time."""
        raise Refused("This job's calls are not known until it runs.", "kind")

    def _action(self, definition: Definition) -> A:
        return cast(A, definition.action)
