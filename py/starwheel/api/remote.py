"""A client's end of a channel to the leader: it keeps a replica, and has each request answered once."""

import asyncio
import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from starwheel.api import replication
from starwheel.api.client import Unreachable
from starwheel.api.replica import Replica
from starwheel.api.replication import Answer, Ask, Commit, Foreign, Hello, Message, Snapshot, Welcome
from starwheel.api.replies import Reply, reply_of, result_of
from starwheel.api.requests import Command, Request, write_request
from starwheel.errors import Refused
from starwheel.model.codec import from_data
from starwheel.model.reasons import Problem
from starwheel.ports import Clock, new_future

R = TypeVar("R")

_TOO_LONG_AGO = (
    "The scheduler did not answer. This may have taken effect, or may yet: check before you try again."
)
_CUT_OFF = "The connection was lost just then, and nothing more was done."


@dataclass(slots=True)
class _Unanswered:
    ask: Ask
    is_command: bool
    reply: "asyncio.Future[Reply]"
    first_sent: int | None = None


class RemoteLeader:
    def __init__(self, clock: Clock, transmit: Callable[[Message], object]) -> None:
        self.state = Replica()
        self.in_step = False  # `state` follows a leader, which takes requests.
        self._clock = clock
        self._transmit = transmit
        self._leader = ""
        self._number = 0
        self._ids = map(f"{os.urandom(8).hex()}-{{}}".format, itertools.count())
        self._unanswered: dict[str, _Unanswered] = {}

    def greet(self) -> None:
        """On joining the channel, and whenever something on it may have been missed."""
        self.in_step = False
        self._transmit(Hello())

    async def send(self, request: Request[R]) -> R:
        """Waits for a leader, if there is none."""
        ask = Ask(next(self._ids), request.wire_name, write_request(request))
        waiting = self._unanswered[ask.id] = _Unanswered(ask, isinstance(request, Command), new_future())
        try:
            if self.in_step:
                self._ask(waiting)
            return cast(R, from_data(result_of(await waiting.reply), request.answer_type()))
        finally:
            del self._unanswered[ask.id]

    def receive(self, message: Message | Foreign) -> None:
        match message:
            case Answer() if (waiting := self._unanswered.get(message.id)) and not waiting.reply.done():
                waiting.reply.set_result(message.reply)
            case Snapshot() if not self.in_step or message.leader != self._leader:
                self._leader, self._number, self.in_step = message.leader, message.number, True
                self.state.reset(message.records)
                self._ask_again()
            case Commit() if self.in_step and (message.leader, message.number) == (
                self._leader,
                self._number + 1,
            ):
                self._number = message.number
                self.state.apply(message.records)
            case Commit() if self.in_step:
                self.greet()
            case Welcome() if not self.in_step or message.leader != self._leader:
                self.greet()
            case Foreign(from_leader=True):
                self.in_step, self.state.problems = False, {"protocol": Problem.OTHER_PROTOCOL()}
                self.state.notify()

    def switch_to(self, transmit: Callable[[Message], object]) -> None:
        """The leader is now reached another way, as when this very process has become it."""
        self._transmit = transmit
        self._ask_again()

    def give_up(self, *, on_all: bool = False) -> None:
        """While the leader is away: on all but the commands that are out, and can still be sent again."""
        for waiting in self._unanswered.values():
            if waiting.reply.done():
                continue
            if not waiting.is_command or waiting.first_sent is None:
                waiting.reply.set_exception(Unreachable(_CUT_OFF))
            elif on_all or self._is_too_old(waiting):
                waiting.reply.set_result(reply_of(Refused(_TOO_LONG_AGO)))

    def _ask_again(self) -> None:
        for waiting in list(self._unanswered.values()):
            if not waiting.reply.done():
                self._ask(waiting)

    def _ask(self, waiting: _Unanswered) -> None:
        if waiting.first_sent is None:
            waiting.first_sent = self._clock()
        if waiting.is_command and self._is_too_old(waiting):
            waiting.reply.set_result(reply_of(Refused(_TOO_LONG_AGO)))
        else:
            self._transmit(waiting.ask)

    def _is_too_old(self, waiting: _Unanswered) -> bool:
        sent = waiting.first_sent
        return sent is not None and abs(self._clock() - sent) > replication.RESEND_FOR_MS
