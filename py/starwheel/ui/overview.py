"""What stands above every view: the networks, the timer, banners, and what needs attention."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import js

from starwheel.browser.interop import now
from starwheel.errors import Refused
from starwheel.timing.timers import POLL_MS
from starwheel.ui.balances import Balances
from starwheel.ui.dom import Element, Part, button, document, el
from starwheel.ui.model.attention import Notice, Offer, needs_attention
from starwheel.ui.model.words import ago
from starwheel.ui.pacing import Latest, give_way
from starwheel.ui.screen import Screen

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard

_TIMING_KEEPS_MS = 900
_MODES = {
    "worker": ("Wheel worker", "ok"),
    "starting": ("Wheel starting", "busy"),
    "fallback": ("Polling", "warn"),
}


class Overview(Screen):
    def __init__(self, page: "Dashboard") -> None:
        super().__init__(page, document.body)
        self.balances = Balances(page.station)
        self.timing: dict[str, Any] = {"mode": "starting", "beat_time": None, "drift": 0, "slots": []}
        self.seen_until = 0  # Dismissing covers only the trouble that has been on the screen.
        self._attention: list[Notice] = []
        self._stock_taken = 0
        self._timing_asked = 0
        self._asking = Latest(self._ask_timing)
        self._document = Part(document)

    def take_stock(self) -> None:
        """The part that also runs in a hidden tab, whose title is all that can be seen."""
        self._stock_taken = now()
        notices = needs_attention(self.store, self.station.keyring.unlocked, now(), self.page.zone)
        self._attention = [*notices, *self.balances.notices]
        count = sum(notice.weight for notice in self._attention) + len(self.store.problems)
        paused = "Paused · " if self.store.settings.paused_all else ""
        self._document.set(title=f"{f'({count:,}) ' if count else ''}{paused}Starwheel")

    async def draw(self) -> None:
        if not 0 <= now() - self._timing_asked < _TIMING_KEEPS_MS:
            self._timing_asked = now()
            self._asking.request()  # Not awaited: a follower must draw also while no tab answers.
        self.balances.watch()
        await give_way()
        paused = self.store.settings.paused_all
        self.parts["pause-all"].set(ariaDisabled=str(paused).lower())
        await self._draw_networks()
        banners, attention, taken = list(self._banners()), self._attention, self._stock_taken
        await self.parts["banners"].fill(banners, lambda: map(_notice, banners))
        await self.parts["attention-list"].fill(attention, lambda: map(_notice, attention))
        self.seen_until = taken
        self.parts["attention"].set(hidden=not attention)
        self.parts["dismiss"].set(hidden=not any(notice.dismissible for notice in attention))
        self.parts["local-zone"].text(f"Times are in {self.page.zone}.")

    async def _ask_timing(self) -> None:
        with suppress(Refused):  # The leading tab closed. The next one will answer.
            self.timing = await self.station.command("timing")
        word, tone = _MODES[self.timing["mode"]]
        beat = self.timing["beat_time"]
        heartbeat = f"· heartbeat {ago(beat, now())} " if beat else ""
        self.parts["timer-mode"].set(textContent=word, className=f"status {tone}")
        self.parts["timer-detail"].text(f"{heartbeat}· drift\xa0{self.timing['drift']:,.0f}\xa0ms")

    async def _draw_networks(self) -> None:
        used = {job.definition.network for job in self.store.jobs.values() if not job.ended}
        names = sorted(used & self.store.settings.networks.keys()) or [self.page.default_network]
        chips = [(name, self.page.is_real(name)) for name in names]
        await self.parts["networks"].fill(chips, lambda: (network_chip(*chip) for chip in chips))
        self.parts["top"].set(className="top real" if any(real for _, real in chips) else "top")

    def _banners(self) -> Iterator[Notice]:
        for problem in self.store.problems.values():
            yield Notice("bad", problem)
        if self.store.settings.paused_all:
            offer = Offer("Resume all", "resume_all")
            yield Notice("paused", "All jobs are paused.", "Nothing runs until you resume them.", (offer,))
        if not js.navigator.onLine:
            yield Notice(
                "warn", "This browser is offline.", "Calls to other machines are tried again for a while."
            )
        if not self.station.timekeeping.isolated:
            detail = (
                "The page was served without COOP and COEP headers, so it has no SharedArrayBuffer "
                f"and polls every {POLL_MS} ms instead."
            )
            yield Notice("warn", "The fallback timer is in use.", detail)
        sandbox = self.station.sandbox
        if sandbox.state == "building":
            yield Notice("busy", "The sandbox is not ready yet.", sandbox.detail)
        elif sandbox.state == "failed":
            yield Notice("warn", "The sandbox is not running, so new jobs use testnet.", sandbox.detail)
        if self.station.role == "follower":
            detail = "You can work here as usual. This tab takes over if that one closes."
            yield Notice("live", "Another tab is running the jobs.", detail)


def network_chip(name: str, real: bool) -> Element:
    return el("span.chip.real", f"{name} · real funds") if real else el("span.chip", name)


def _notice(notice: Notice) -> Element:
    text = el("p", el(f"strong.status.{notice.tone}", notice.title), " ", el("span", notice.detail))
    return el(f"li.notice.{notice.tone}", text, *(button(*offer) for offer in notice.offers))
