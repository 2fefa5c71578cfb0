"""Waiting for the lead, and keeping it."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from starwheel.errors import Refused
from starwheel.model.codec import decode, encode
from starwheel.model.reasons import Problem, Reason
from starwheel.service.postgresql.database import SILENT_AFTER_S, Down, Postgres
from starwheel.service.storage import LeadLost, ThreadedStorage
from starwheel.service.web.address import Address, Peer

_LOOK_EVERY_S = 0.2
_CONNECT_EVERY_S = 0.5
_SHOW_LIFE_EVERY_S = 2
_SLOW_AFTER_S = 3
_STUCK_AFTER_S = 60

log = logging.getLogger(__name__)


@dataclass
class Lead:
    database: Postgres
    storage: ThreadedStorage
    has_waited: bool
    #: Hears when the database is slow to answer, and when that is over.
    tell: Callable[[Reason | None], None] = lambda problem: None
    _awake_at: float = field(init=False, default_factory=monotonic)

    async def keep(self) -> None:
        """Returns once it is lost."""
        showing, ended = asyncio.create_task(self._show_life()), threading.Event()
        threading.Thread(target=self._show_life_while_busy, args=[ended], name="lead", daemon=True).start()
        try:
            await asyncio.shield(self.storage.lost)
        finally:
            showing.cancel()
            ended.set()

    def _show_life_while_busy(self, ended: threading.Event) -> None:
        """A large import can hold a slow machine's event loop for long, and would hold the next leader's."""
        while not ended.wait(_SHOW_LIFE_EVERY_S):
            if _SLOW_AFTER_S < monotonic() - self._awake_at < _STUCK_AFTER_S:
                with suppress(LeadLost, Refused):  # The loop will find the same.
                    self.database.show_life()

    async def _show_life(self) -> None:
        while True:
            self._awake_at = monotonic()
            answer = asyncio.create_task(self.storage.ask(self.database.show_life))
            while not (await asyncio.wait([answer], timeout=_SLOW_AFTER_S))[0]:
                self.tell(Problem.DATABASE_SILENT())
                if self.database.is_overdue:
                    self.database.abort()
            self.tell(Problem.DATABASE_SILENT() if answer.exception() else None)
            await asyncio.sleep(_SHOW_LIFE_EVERY_S)


class Election:
    def __init__(
        self, conninfo: str, address: Address, check: Callable[[str], None], *, is_first_start: bool
    ) -> None:
        """`check` is given the database's id at each connection, and may refuse it."""
        self.leader: Peer | None = None
        self.lack: Reason = Problem.NO_LEADER()  # While there is none.
        self.changed = asyncio.Event()  # A new one each time.
        self.must_wait = asyncio.Event()
        self._conninfo = conninfo
        self._address = address
        self._check = check
        self._may_give_up = is_first_start

    async def win(self) -> Lead:
        """Refused only at the start, for a cause that will not pass. From then on it outlasts any outage."""
        while True:
            try:
                database = await asyncio.to_thread(Postgres, self._conninfo)
                try:
                    self._check(database.id)
                    await self._wait_for_turn(database)
                except BaseException:
                    database.abort()
                    raise
            except (Refused, LeadLost, TimeoutError) as error:
                is_passing = isinstance(error, Down | LeadLost | TimeoutError)
                if self._may_give_up and not is_passing:
                    raise Refused(f"Cannot use the database: {error}") from None
                self._note(None, Problem.DATABASE_DOWN(error=str(error) or "it does not answer"))
                await asyncio.sleep(_CONNECT_EVERY_S)
            else:
                if self.must_wait.is_set():
                    log.info("Taking the lead.")
                return Lead(database, ThreadedStorage(database), self.must_wait.is_set())

    async def _wait_for_turn(self, database: Postgres) -> None:
        own = encode(self._address.as_peer(database.own_address))

        def look() -> tuple[bool, str | None]:
            return (True, None) if database.try_to_lead(own) else (False, database.leader())

        while True:
            leads, peer = await asyncio.wait_for(asyncio.to_thread(look), SILENT_AFTER_S)
            if leads:
                return
            self._note(decode(peer, Peer) if peer else None, Problem.NO_LEADER())
            await asyncio.sleep(_LOOK_EVERY_S)

    def _note(self, leader: Peer | None, lack: Reason) -> None:
        if (leader, lack) != (self.leader, self.lack) or not self.must_wait.is_set():
            if leader:
                log.info("Standing by for the service on %s.", leader.machine)
            elif lack.code is Problem.DATABASE_DOWN:
                log.warning("%s", lack)
            self.changed.set()
            self.changed = asyncio.Event()
        self.leader, self.lack, self._may_give_up = leader, lack, False
        self.must_wait.set()
