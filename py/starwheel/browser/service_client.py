"""The dashboard's `Client` in a page that a service has served. It runs nothing and stores nothing."""

import asyncio
import gc
import logging
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import TypeVar, cast

import js

from starwheel.api.client import Connection, Home, Link, Unreachable
from starwheel.api.queries import ListHandlers
from starwheel.api.remote import RemoteLeader
from starwheel.api.replication import Foreign, Hello, Message, Snapshot, read_message, write_message
from starwheel.api.requests import Request
from starwheel.api.signing_in import SignIn, SignOut
from starwheel.browser import session
from starwheel.browser.console import log_to_console
from starwheel.browser.script_door import open_to_scripts
from starwheel.browser.session import Session, SignedOut
from starwheel.browser.socket import Socket
from starwheel.errors import Refused
from starwheel.interop import background, listen, now
from starwheel.model.state import State

R = TypeVar("R")

# Silence is counted in beats and not in time, so that a page that was itself held up does not blame the line.
_BEAT_S = 1
_PROBE_AFTER = 2
_LOST_AFTER = 6
_HANG_UP_AFTER = 15
_HANG_UP_UNGREETED_AFTER = 90  # A snapshot is megabytes, and nothing shows of it until all has come.

_RETRY_S = 1.5
_SLICE_S = 0.02
_REST_S = 0.004  # Long enough for Pyodide to use a real timer, so that the browser can draw.

_NOT_SENT: dict[Link, str] = {
    "lost": "The service cannot be reached just now, so nothing was sent to it.",
    "signed_out": "You are signed out, so nothing was sent to the service.",
    "outdated": "The service has another version of Starwheel now. Reload this page.",
}

log = logging.getLogger(__name__)


class ServiceClient:
    def __init__(self) -> None:
        self._remote = RemoteLeader(now, self._transmit)
        self._session: Session | None = None
        self._socket: Socket | None = None
        self._link: Link = "lost"
        self._heard_at: int | None = None
        self._trouble = ""
        self._signed_in = asyncio.Event()
        self._slice_ends = 0.0

    def start(self) -> None:
        log_to_console()
        open_to_scripts(self)
        listen(js.window, "focus", lambda _event: self._signed_in.set())  # Perhaps in another tab, by a link.
        background(self._stay_connected())
        background(self._watch())

    # `Client`

    @property
    def state(self) -> State:
        return self._remote.state

    @property
    def home(self) -> Home:
        known = self._session or Session("", "viewer", "", "off", "", [])
        return Home(
            role="starting" if self._heard_at is None else "client",
            sandbox=known.sandbox,
            sandbox_detail=known.sandbox_detail,
            polls_ms=None,
            notifications="denied",
            custody=dict.fromkeys(known.addresses, "plain"),
            problems={},
            service=Connection(
                known.name, known.role == "operator", self._link, self._heard_at, self._trouble
            ),
        )

    def subscribe(self, callback: Callable[[], None]) -> None:
        self.state.subscribe(callback)

    async def send(self, request: Request[R]) -> R:
        """Nothing waits for a service that is away, not even a query: a command may follow its answer."""
        if isinstance(request, SignIn):
            return cast(R, await self._sign_in(request.token))
        if isinstance(request, SignOut):
            return cast(R, await self._sign_out())
        if self._link != "live":
            raise Unreachable(_NOT_SENT[self._link])
        return await self._remote.send(request)

    def has_due_jobs(self) -> bool:
        return False

    def after(self, delay_ms: int, callback: Callable[[], object]) -> object:
        return asyncio.get_running_loop().call_later(delay_ms / 1_000, callback)

    # The session

    async def _sign_in(self, token: str) -> None:
        await session.sign_in(token)
        self._signed_in.set()

    async def _sign_out(self) -> None:
        with suppress(SignedOut):
            await session.sign_out()
        js.location.reload()  # So that nothing of the service's stays in the page.

    async def _renew_session(self) -> Session:
        earlier, self._session = self._session, await session.current_session()
        if earlier and earlier.name != self._session.name:
            self._remote.give_up(on_all=True)  # The service knows a command again only from the same caller.
        self.state.notify()
        return self._session

    # The line

    async def _stay_connected(self) -> None:
        while self._link != "outdated":
            try:
                await self._connect()
            except SignedOut:
                self._set_link("signed_out")
                self._signed_in.clear()
                await self._signed_in.wait()
                continue
            except Refused as refusal:
                if self._link != "signed_out":
                    self._set_link("lost", str(refusal))
            except Exception:
                log.exception("The service's messages could not be followed")
                self._set_link("lost", "Its messages could not be followed. The console has more.")
            await asyncio.sleep(_RETRY_S)

    async def _connect(self) -> None:
        """Returns when the line has ended. Whether the session has too, the next try finds out."""
        if (await self._renew_session()).version != js.starwheel.site.version:
            self._set_link("outdated")
            return
        if self._link == "signed_out":
            self._set_link("lost")
        self._socket = socket = Socket("api/socket", greeting=write_message(Hello()))
        try:
            async for text in socket:
                message = read_message(text)
                if isinstance(message, Foreign):
                    self._set_link("outdated")
                    return
                await self._follow(message)
                socket.quiet_beats = 0
        finally:
            socket.close()
            self._socket, self._remote.in_step = None, False
        self._set_link("lost", "" if self._heard_at else "It does not keep a WebSocket open.")

    async def _follow(self, message: Message) -> None:
        if isinstance(message, Snapshot):
            for record in message.records:
                self._remote.state.read_ahead(record)
                await self._give_way()
        self._remote.receive(message)
        if self._remote.in_step:
            if self._heard_at is None:
                gc.freeze()  # A collection that walked 10,000 jobs would make the page stutter.
                js.document.documentElement.dataset.role = "client"
            self._heard_at = now()
            self._set_link("live")
        await self._give_way()

    async def _give_way(self) -> None:
        """Not in a hidden tab, whose timers are held back, and where nobody waits for a frame."""
        if monotonic() >= self._slice_ends:
            if not js.document.hidden:
                await asyncio.sleep(_REST_S)
            self._slice_ends = monotonic() + _SLICE_S

    def _transmit(self, message: Message) -> None:
        if self._socket:
            self._socket.send(write_message(message))

    async def _watch(self) -> None:
        """A frozen service and a cut cable close nothing, so a quiet line is asked for an answer."""
        while True:
            await asyncio.sleep(_BEAT_S)
            if self._link != "live":
                self._remote.give_up()
            elif self._session and self._session.sandbox == "building":
                background(self._ask_about_sandbox())
            if socket := self._socket:
                socket.quiet_beats += 1
                self._mind_silence(socket)

    def _mind_silence(self, socket: Socket) -> None:
        if socket.quiet_beats >= (_HANG_UP_AFTER if self._remote.in_step else _HANG_UP_UNGREETED_AFTER):
            socket.close()
        elif socket.quiet_beats == _LOST_AFTER and self._link == "live":
            self._set_link("lost", "The service is not answering.")
        elif socket.quiet_beats == _PROBE_AFTER:
            background(self._probe())

    async def _probe(self) -> None:
        with suppress(Refused):
            await self.send(ListHandlers())  # The cheapest of queries.

    async def _ask_about_sandbox(self) -> None:
        with suppress(Refused):
            await self._renew_session()

    def _set_link(self, link: Link, trouble: str = "") -> None:
        if (link, trouble) != (self._link, self._trouble):
            self._link, self._trouble = link, trouble
            if link != "live":
                self._remote.give_up(on_all=link != "lost")
            self.state.notify()
