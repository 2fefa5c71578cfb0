"""The page as a whole: which view is shown, when things are drawn, and where events go."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

import js

from starwheel.api import Client
from starwheel.api.replies import reply_to, result_of
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import background, listen, now
from starwheel.model.readings import Timing
from starwheel.schedules import zone, zone_name
from starwheel.ui.actions import Actions
from starwheel.ui.balances import Balances
from starwheel.ui.dom import Element, Parts, document, el
from starwheel.ui.overview import Overview
from starwheel.ui.pacing import Latest, defer_to, give_way, have_the_thread_alone, load
from starwheel.ui.presence import Presence
from starwheel.ui.screen import Confirmation, Dialog, Screen, View
from starwheel.ui.views.jobs import JobsView

_VIEWS = ("jobs", "history", "timing", "audit", "settings")
_FRAME_MS = 250
_HIDDEN_FRAME_MS = 2_000  # Only the title is kept up to date then.
_REPEATABLE = "[data-action=sort], [data-action=more_calls], [data-action=older], [data-action=newer]"
_TOAST_S = {"ok": 5, "busy": 15, "bad": 15}


class Dashboard:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.zone = _browser_zone()
        self.parts = Parts(document.body)
        self.dialogs: list[Dialog] = []
        self.balances = Balances(client)
        self._overview = Overview(self)
        self._presence = Presence(self)
        self.view: View = JobsView(self, document.getElementById("jobs-view"))
        self._views = {"jobs": self.view}
        self._actions = Actions(self, self._overview)
        self._drawing = Latest(self._draw)
        self._routing = Latest(self._route)
        self._hidden = bool(document.hidden)
        self._drawn_at = 0
        self._frame_planned = False
        self._tick: asyncio.TimerHandle | None = None
        self._toast_ends: asyncio.TimerHandle | None = None

    def start(self) -> None:
        defer_to(self.client.has_due_jobs)
        if self.client.home.service:
            have_the_thread_alone()
        listen(document, "click", self._on_click)
        listen(document, "submit", self._on_submit)
        listen(document, "input", self._on_input)
        listen(document, "keydown", self._on_key)
        listen(document, "visibilitychange", self._on_visibility)
        listen(js.window, "hashchange", lambda _event: self._routing.request())
        listen(document.body, "close", self._on_close, capture=True)
        self.client.subscribe(self._on_change)
        self._routing.request()

    @property
    def default_network(self) -> str:
        return "sandbox" if self.client.home.sandbox in ("ready", "building") else "testnet"

    @property
    def timing(self) -> Timing:
        return self._overview.timing

    async def confirm(self, question: str, detail: str, verb: str, *, grave: bool = False) -> bool:
        return await Confirmation(self, question, detail, verb, grave=grave).show()

    def toast(self, message: str, tone: str = "ok") -> None:
        toast = self.parts["toast"].element
        toast.replaceChildren(el(f"p.status.{tone}", message))
        if self._toast_ends:
            self._toast_ends.cancel()
        self._toast_ends = asyncio.get_running_loop().call_later(
            _TOAST_S[tone], lambda: toast.replaceChildren()
        )

    # Drawing

    def _on_change(self) -> None:
        if self._frame_planned:
            return
        self._frame_planned = True
        period = _HIDDEN_FRAME_MS if self._hidden else _FRAME_MS
        wait = min(self._drawn_at + period - now(), period)
        if wait > 0 and self._hidden:  # The browser would hold its own timers back for a minute.
            self.client.after(wait, self._frame)
        else:
            asyncio.get_running_loop().call_later(max(wait, 0) / 1000, self._frame)

    def _on_visibility(self, _event: Any) -> None:
        self._hidden = bool(document.hidden)
        self._frame()

    def _frame(self) -> None:
        self._frame_planned, self._drawn_at = False, now()
        home = self.client.home
        if home.service:
            self._presence.show(home.service)
        if home.role == "starting":
            return
        self._overview.take_stock()
        if self._tick:
            self._tick.cancel()
        if not self._hidden:
            self._drawing.request()
            # Countdowns move on the second.
            self._tick = asyncio.get_running_loop().call_later(1.01 - now() % 1000 / 1000, self._on_change)

    async def _draw(self) -> None:
        for screen in (self._overview, self.view, *self.dialogs):
            await give_way()
            if self._hidden:  # It is drawn when it shows again.
                return
            screen.redraw.request()
            await screen.redraw.done()
        if boot_status := document.getElementById("boot-status"):
            boot_status.remove()
            for waiting in document.querySelectorAll("[inert]"):
                waiting.inert = False
            document.documentElement.dataset.ready = ""

    async def _route(self) -> None:
        name, _, query = js.location.hash.removeprefix("#").partition("?")
        name = name if name in _VIEWS else "jobs"
        if name not in self._views:
            view = getattr(await load(f"views.{name}"), f"{name.title()}View")
            self._views[name] = view(self, document.getElementById(f"{name}-view"))
        while self.dialogs and not self.dialogs[-1].edits:
            self.dialogs[-1].close()
        self.view.root.hidden = True
        self.view = self._views[name]
        self.view.root.hidden = False
        for each in _VIEWS:
            self.parts[f"to-{each}"].set(ariaCurrent="page" if each == name else "false")
        self.view.enter(dict(parse_qsl(query, keep_blank_values=True)))
        if query:  # The filters can be changed from here on, and the same link must work again.
            js.history.replaceState(None, "", f"#{name}")
        self._frame()

    # Events

    @property
    def _front(self) -> Screen:
        return self.dialogs[-1] if self.dialogs else self.view

    def _on_click(self, event: Any) -> None:
        button = event.target.closest("button")
        if not button:
            return
        # By the second click of a double click, another button may be under the pointer.
        if event.detail > 1 and not button.matches(_REPEATABLE):
            event.preventDefault()
        elif action := button.getAttribute("data-action"):
            self._perform(button, action)

    def _on_key(self, event: Any) -> None:
        if event.key == "Enter" and event.repeat and event.target.matches("button"):
            event.preventDefault()
        else:
            self._front.pressed(event)

    def _on_submit(self, event: Any) -> None:
        event.preventDefault()
        self._perform(event.submitter, event.target.dataset.submit)

    def _on_input(self, event: Any) -> None:
        self._front.unmark(event.target)
        self._front.edited(event.target)

    def _on_close(self, event: Any) -> None:
        for dialog in self.dialogs[:]:
            if dialog.root == event.target:
                dialog.close()

    def _perform(self, button: Element, action: str) -> None:
        """A button acts on its own value, or else on the key of the row or dialog that it is in."""
        if button.ariaDisabled == "true" or button.ariaBusy == "true":
            return
        keyed = button.closest("[data-key]")
        value = button.value or (keyed.dataset.key if keyed else "")
        if menu := button.closest("[popover]"):
            menu.hidePopover()
        screen = self._front
        respond = screen.response_to(action) or self._actions.response_to(action)
        background(self._attempt(screen, button, lambda: respond(value)))

    async def _attempt(self, screen: Screen, button: Element, work: Callable[[], Awaitable[None]]) -> None:
        button.ariaBusy = "true"  # A second click must not do it twice.
        screen.clear_errors()
        try:
            result_of(await reply_to(work))  # So that a fault of our own is reported as well.
        except (Refused, StorageFailed) as error:
            screen.refuse(error)
        finally:
            button.ariaBusy = "false"
            self._frame()


def _browser_zone() -> str:
    try:
        return zone_name(zone(js.Intl.DateTimeFormat.new().resolvedOptions().timeZone))
    except Refused:
        return "UTC"
