"""What stands above every view: the networks, the timer, banners, and what needs attention."""

from collections.abc import Iterator

import js

from starwheel.api.queries import GetTiming
from starwheel.interop import now
from starwheel.model.readings import Timing
from starwheel.model.reasons import Reason
from starwheel.ui.dom import Element, Part, button, document, el, network_chip
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model.attention import Notice, Offer, needs_attention
from starwheel.ui.model.words import ago, said
from starwheel.ui.pacing import give_way
from starwheel.ui.screen import Page, Screen

_MODES = {
    "worker": ("Wheel worker", "ok"),
    "starting": ("Wheel starting", "busy"),
    "service": ("Service", "ok"),
    "fallback": ("Polling", "warn"),
}


class Overview(Screen):
    def __init__(self, page: Page) -> None:
        super().__init__(page, document.body)
        self.timing = Timing("starting", drift=0, slots=[])
        self.seen_until = 0  # Dismissing covers only the trouble that has been on the screen.
        self._attention: list[Notice] = []
        self._stock_taken = 0
        self._timing_inquiry = Inquiry(self._ask_timing)
        self._document = Part(document)

    def take_stock(self) -> None:
        """The part that also runs in a hidden tab, whose title is all that can be seen."""
        self._stock_taken = now()
        notices = needs_attention(self.state, now(), self.page.zone)
        self._attention = [*notices, *self.page.balances.notices]
        count = sum(notice.weight for notice in self._attention) + len(self._problems())
        paused = "Paused · " if self.state.settings.paused_all else ""
        self._document.set(title=f"{f'({count:,}) ' if count else ''}{paused}Starwheel")

    async def draw(self) -> None:
        self._timing_inquiry.renew()
        self.page.balances.watch()
        await give_way()
        paused = self.state.settings.paused_all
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
        self.timing = await self.client.send(GetTiming())
        word, tone = _MODES[self.timing.mode]
        beat = self.timing.beat_time
        heartbeat = f"· heartbeat {ago(beat, now())} " if beat else ""
        self.parts["timer-mode"].set(textContent=word, className=f"status {tone}")
        self.parts["timer-detail"].text(f"{heartbeat}· drift\xa0{self.timing.drift:,.0f}\xa0ms")

    async def _draw_networks(self) -> None:
        used = {job.definition.payer.network for job in self.state.jobs.values() if not job.ended}
        names = sorted(used & self.state.settings.networks.keys()) or [self.page.default_network]
        chips = [(name, self.state.settings.is_real(name)) for name in names]
        await self.parts["networks"].fill(chips, lambda: (network_chip(*chip) for chip in chips))
        self.parts["top"].set(className="top real" if any(real for _, real in chips) else "top")

    def _problems(self) -> dict[str, Reason]:
        return self.state.problems | self.client.home.problems

    def _banners(self) -> Iterator[Notice]:
        home = self.client.home
        for problem in self._problems().values():
            yield Notice("bad", said(problem, self.page.zone))
        if self.state.settings.paused_all:
            offer = Offer("Resume all", "resume_all")
            yield Notice("paused", "All jobs are paused.", "Nothing runs until you resume them.", (offer,))
        if not js.navigator.onLine:
            yield Notice("warn", "This browser is offline.", "Calls to other machines wait until it is back.")
        if home.polls_ms is not None:
            detail = (
                "The page was served without COOP and COEP headers, so it has no SharedArrayBuffer "
                f"and polls every {home.polls_ms} ms instead."
            )
            yield Notice("warn", "The fallback timer is in use.", detail)
        if home.sandbox == "building":
            yield Notice("busy", "The sandbox is not ready yet.", home.sandbox_detail)
        elif home.sandbox == "failed":
            yield Notice("warn", "The sandbox is not running, so new jobs use testnet.", home.sandbox_detail)
        if home.role == "follower":
            detail = "You can work here as usual. This tab takes over if that one closes."
            yield Notice("live", "Another tab is running the jobs.", detail)


def _notice(notice: Notice) -> Element:
    text = el("p", el(f"strong.status.{notice.tone}", notice.title), " ", el("span", notice.detail))
    offers = el("div.buttons", *(button(*offer) for offer in notice.offers)) if notice.offers else None
    return el(f"li.notice.{notice.tone}", text, offers)
