"""An app's way to the scheduler. The handlers file is loaded before there is one."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from starwheel.apps.waiting import Waiting
from starwheel.errors import Refused
from starwheel.scheduler.actions.performer import AppCode
from starwheel.scheduler.control import Control
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.payouts.single import SinglePayments
from starwheel.scheduler.recollection import HandlerReads

T = TypeVar("T")
P = ParamSpec("P")


class Threads:
    """The port to wherever the operator's code runs. In a tab, that is the scheduler's own thread."""

    def apart(self, code: Callable[[], Any]) -> Callable[[], Any]:
        """What starts the code from the scheduler. It gives the code's result, or an awaitable of it."""
        return code

    def together(self) -> AbstractContextManager[None]:
        """Around the start of a batch."""
        return nullcontext()

    def back(self, work: Callable[[], T]) -> T:
        """From that code: does the work on the scheduler's thread, and waits for it."""
        return work()

    def awaitable(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        """One of the scheduler's coroutines, in a form that that code can await."""
        return work


@dataclass(frozen=True, slots=True)
class Connection:
    control: Control
    invoker: Invoker
    payments: SinglePayments
    reads: HandlerReads
    waiting: Waiting
    code: AppCode
    drift: Callable[[], int]


class Link:
    def __init__(self) -> None:
        self.connection: Connection | None = None  # While this process leads.
        self.threads = Threads()

    def connected(self) -> Connection:
        if self.connection is None:
            raise Refused("The scheduler has not started here. Do this in an @app.on_start function.")
        return self.connection

    @property
    def control(self) -> Control:
        return self.connected().control

    def handlers_changed(self) -> None:
        if self.connection:  # Jobs may be waiting for a handler that start-up code registers.
            self.control.reconsider()


class _Linked(Protocol):
    _link: Link


L = TypeVar("L", bound=_Linked)


def thread_safe(method: Callable[Concatenate[L, P], T]) -> Callable[Concatenate[L, P], T]:
    """The whole method runs on the scheduler's thread, so nothing that it touches needs a lock."""

    @wraps(method)
    def call(self: L, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._link.threads.back(partial(method, self, *args, **kwargs))

    return cast(Callable[Concatenate[L, P], T], call)
