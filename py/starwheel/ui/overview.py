"""What stands above every view: the networks, the timer, banners, and what needs attention."""

from collections.abc import Iterator

import js

from starwheel.api.client import Connection
from starwheel.api.queries import GetTiming
from starwheel.interop import now
from starwheel.model.readings import Timing
from starwheel.model.reasons import Reason
from starwheel.model.settings import Move
from starwheel.ui.dom import Element, Part, button, document, el, network_chip
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model.attention import Notice, Offer, for_a_viewer, needs_attention
from starwheel.ui.model.words import ago, moment, said
from starwheel.ui.pacing import give_way
from starwheel.ui.screen import Page, Screen

_MODES = {
    "worker": ("Wheel worker", "ok"),
    "starting": ("Wheel starting", "busy"),
    "service": ("Service", "ok"),
    "fallback": ("Polling", "warn"),
}
_NOT_YET_KNOWN = Timing("starting", drift=0, slots=[])


class Overview(Screen):
    def __init__(self, page: Page) -> None:
        super().__init__(page, document.body)
        self.timing = _NOT_YET_KNOWN
        self.seen_until = 0  # Dismissing covers only the trouble that has been on the screen.
        self._attention: list[Notice] = []
        self._stock_taken = 0
        self._timing_inquiry = Inquiry(self._ask_timing)
        self._document = Part(document)

    def take_stock(self) -> None:
        """The part that also runs in a hidden tab, whose title is all that can be seen."""
        self._stock_taken = now()
        notices = needs_attention(self.state, now(), self.page.zone)
        self._attention = [*notices, *self.page.balances.notices(self.page.zone)]
        home = self.client.home
        if not home.may_change:
            self._attention = [for_a_viewer(notice) for notice in self._attention]
        count = sum(notice.weight for notice in self._attention) + len(self._problems())
        paused = "Paused · " if self.state.settings.paused_all else ""
        if move := self.state.settings.move:
            paused = "Moving · " if move.handed_over is None else "Moved · "
        news = "Not connected · " if home.stale_since else f"{f'({count:,}) ' if count else ''}{paused}"
        self._document.set(title=f"{news}Starwheel{' service' if home.service else ''}")

    async def draw(self) -> None:
        self._timing_inquiry.renew()
        self._draw_timer()
        self.page.balances.watch()
        await give_way()
        paused = self.state.settings.paused_all
        self.parts["pause-all"].set(ariaDisabled=str(paused).lower())
        await self._draw_networks()
        banners, attention, taken = list(self._banners()), self._attention, self._stock_taken
        await self.parts["banners"].fill(banners, lambda: map(_notice, banners))
        await self.parts["attention-list"].fill(attention, lambda: map(_notice, attention))
        self.seen_until = self.client.home.stale_since or taken
        self.parts["attention"].set(hidden=not attention)
        self.parts["dismiss"].set(hidden=not any(notice.dismissible for notice in attention))
        self.parts["keep-open"].set(hidden=self.state.settings.move is not None)
        self.parts["local-zone"].text(f"Times are in {self.page.zone}.")

    async def _ask_timing(self) -> None:
        self.timing = await self.client.send(GetTiming())
        self._draw_timer()

    def _draw_timer(self) -> None:
        if self.client.home.stale_since:
            self.parts["timer-mode"].set(textContent="Not connected", className="status bad")
            self.parts["timer-detail"].text("")
            return
        if self.timing is _NOT_YET_KNOWN:
            return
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
        if home.service and home.stale_since:
            yield _disconnected(home.service, moment(home.stale_since, self.page.zone))
        for problem in self._problems().values():
            yield Notice("bad", said(problem, self.page.zone))
        if move := self.state.settings.move:
            yield _moving(move, self.page.zone)
        if self.state.settings.paused_all:
            offer = Offer("Resume all", "resume_all")
            yield Notice("paused", "All jobs are paused.", "Nothing runs until they are resumed.", (offer,))
        if not (home.service or js.navigator.onLine):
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


def _disconnected(service: Connection, since: str) -> Notice:
    stale = f"What you see is as it was on {since}."
    if service.link == "outdated":
        title = "The service has another version of Starwheel now."
        return Notice("bad", title, f"{stale} Reload to go on.", (Offer("Reload", "reload"),))
    return Notice("bad", "The connection to the service is lost.", f"{stale} This page keeps trying.")


def _moving(move: Move, zone: str) -> Notice:
    if move.handed_over is None:
        offer = Offer("Finish or give up", "move_to_service")
        return Notice("warn", "A move to a service is not finished.", "No job starts meanwhile.", (offer,))
    detail = f"They were handed over on {moment(move.handed_over, zone)}, and none runs here."
    return Notice(
        "paused", "These jobs have moved to a service.", detail, (Offer("Details", "move_to_service"),)
    )


def _notice(notice: Notice) -> Element:
    text = el("p", el(f"strong.status.{notice.tone}", notice.title), " ", el("span", notice.detail))
    offers = el("div.buttons", *(button(*offer) for offer in notice.offers)) if notice.offers else None
    return el(f"li.notice.{notice.tone}", text, offers)
