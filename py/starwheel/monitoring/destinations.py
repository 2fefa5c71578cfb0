"""Delivers alerts to the places that a service reaches through Apprise.

Each has a queue and a pace of its own, so one that is down keeps nothing from the others, nor repeats it.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from starwheel.model.codec import decode, encode
from starwheel.model.reasons import Problem, Reason
from starwheel.monitoring.digests import Digest
from starwheel.monitoring.pace import delay_ms
from starwheel.monitoring.ports import Messenger
from starwheel.ports import Change, Storage
from starwheel.scheduler.background import Background
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState


@dataclass(slots=True)
class _Queue:
    fresh: Digest = field(default_factory=Digest)
    tried: Digest = field(default_factory=Digest)  # On its way, or not taken at the last try.
    sent_at: int = 0


class Destinations:
    def __init__(
        self, state: SchedulerState, writer: Writer, background: Background, messenger: Messenger
    ) -> None:
        self._state = state
        self._writer = writer
        self._background = background
        self._messenger = messenger
        self._queues: dict[str, _Queue] = {}
        self._busy: set[str] = set()  # A delivery is planned or under way.
        self._started = False

    async def load(self, storage: Storage) -> None:
        if text := await storage.get("alerts", "destinations"):
            self._queues = decode(text, dict[str, _Queue])

    def start(self) -> None:
        self._started = True
        if self._queues:
            self._queues = {name: queue for name, queue in self._queues.items() if name in self._names}
            self._changed()

    def add(self, add_to: Callable[[Digest], None]) -> None:
        if self._names:
            for name in self._names:
                add_to(self._queues.setdefault(name, _Queue()).fresh)
            self._changed()

    async def send_test(self, title: str) -> list[Reason]:
        return await asyncio.gather(*(self._test(name, title) for name in self._names))

    @property
    def _names(self) -> list[str]:
        declared = self._state.settings.declared
        return declared.apprise if declared else []

    def _changed(self) -> None:
        self._writer.put(Change("alerts", "destinations", encode(self._queues, dict[str, _Queue])))
        for name, queue in self._queues.items():
            if self._started and (queue.fresh or queue.tried) and name not in self._busy:
                self._busy.add(name)
                delay = delay_ms(self._background.clock(), queue.sent_at)
                self._background.after(delay, partial(self._begin, name))

    def _begin(self, name: str) -> None:
        queue = self._queues[name]
        queue.tried.absorb(queue.fresh)
        queue.fresh, queue.sent_at = Digest(), self._background.clock()
        self._background.spawn(self._deliver(name, queue))

    async def _deliver(self, name: str, queue: _Queue) -> None:
        problem = None
        if await self._messenger.announce(name, queue.tried.title, "\n".join(queue.tried.lines)):
            queue.tried = Digest()
        else:
            problem = Problem.ALERTS_KEPT(Problem.NOT_DELIVERED(name=name))
        self._busy.remove(name)
        self._changed()
        self._state.set_problem(f"alerts {name}", problem)

    async def _test(self, name: str, title: str) -> Reason:
        if not await self._messenger.announce(name, title, "Alerts will arrive here."):
            return Problem.NOT_DELIVERED(name=name)
        self._state.set_problem(f"alerts {name}", None)
        return Problem.DELIVERED(name=name)
