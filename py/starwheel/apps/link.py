"""An app's way to the scheduler. The handlers file is loaded before there is one."""

from collections.abc import Callable
from dataclasses import dataclass

from starwheel.errors import Refused
from starwheel.scheduler.actions.performer import AppCode
from starwheel.scheduler.control import Control
from starwheel.scheduler.invoker import Invoker


@dataclass(frozen=True, slots=True)
class Connection:
    control: Control
    invoker: Invoker
    code: AppCode
    drift: Callable[[], int]


class Link:
    def __init__(self) -> None:
        self.connection: Connection | None = None  # While this process leads.

    def connected(self) -> Connection:
        if self.connection is None:
            raise Refused("The scheduler has not started in this tab. Do this in an @app.on_start function.")
        return self.connection

    @property
    def control(self) -> Control:
        return self.connected().control

    def handlers_changed(self) -> None:
        if self.connection:  # Jobs may be waiting for a handler that start-up code registers.
            self.control.reconsider()
