"""Pictures of time: the day ahead, how late runs have started, and the wheel itself."""

from itertools import takewhile

from starwheel.interop import now
from starwheel.model.history import EVERY_RUN
from starwheel.model.run import Run
from starwheel.model.words import counted
from starwheel.schedules import to_datetime
from starwheel.schedules.instants import DAY, HOUR, MINUTE
from starwheel.timing.wheel import SLOTS, slot_of
from starwheel.ui.dom import Element, clone, el
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model import pictures
from starwheel.ui.model.history import LONG_PAGE, RunList, history_stamp
from starwheel.ui.model.words import ago
from starwheel.ui.pacing import Latest, paced
from starwheel.ui.screen import Page, View

_MOST_LANES = 8
_MOST_DOTS = 300
_MOST_RUNS_READ = 4 * _MOST_DOTS
_KEEPS_MS = 900
_MODES = {
    "service": "In the service, asleep until the next deadline",
    "worker": "A worker sleeps until the next deadline",
    "starting": "The page polls while the worker starts",
    "fallback": "The page polls",
}


class TimingView(View):
    def __init__(self, page: Page, root: Element) -> None:
        super().__init__(page, root)
        self._drawn_at = 0
        self._day_drawn_for: object = None
        self._day = Latest(self._draw_day)  # For many jobs it takes a while, and nothing else waits for it.
        self._lateness = Inquiry(self._ask_lateness)

    def enter(self, query: dict[str, str]) -> None:
        self._drawn_at, self._day_drawn_for = 0, None

    async def draw(self) -> None:
        self._lateness.renew(history_stamp(self.state))
        if self._lateness.fault:
            self.parts["lateness-summary"].text(self._lateness.fault)
        if abs(now() - self._drawn_at) < _KEEPS_MS:
            return
        self._drawn_at = now()
        active = [(job.definition, *job.skipped) for job in self.state.active()]
        basis = (now() // MINUTE, self.state.settings.paused_all, self.state.settings.move, active)
        if basis != self._day_drawn_for:
            self._day_drawn_for = basis
            self._day.request()
        await self._draw_wheel()

    async def _draw_day(self) -> None:
        start = now()
        jobs = [] if self.state.settings.paused_all or self.state.settings.move else self.state.listed()
        lanes = await pictures.coming_day(takewhile(lambda _: self.page.view is self, jobs), start)
        if self.page.view is not self:
            return
        bins = zip(*(lane.counts for lane in lanes), strict=True)
        totals = [sum(counts) async for counts in paced(bins)]
        shown = lanes[:_MOST_LANES]
        if len(lanes) > 1:
            shown.insert(0, pictures.Lane(0, f"All {len(lanes):,} jobs", totals))
        summary = f"{counted(sum(totals), 'run')} of {counted(len(lanes), 'job')}, by the quarter of an hour."
        self.parts["day-summary"].text(summary if lanes else "Nothing is due in the next 24 hours.")
        self.parts["day"].set(hidden=not lanes)
        await self.parts["lanes"].fill(shown, lambda: map(_lane, shown))
        marks = [to_datetime(at, self.page.zone) for at in range(start, start + DAY + 1, 6 * HOUR)]
        labels = ["Now", *(f"{mark:%a %H:%M}" for mark in marks[1:])]
        await self.parts["hours"].fill(labels, lambda: (el("span", label) for label in labels))

    async def _ask_lateness(self) -> None:
        listed = RunList(self.client, EVERY_RUN)
        started: list[Run] = []
        while listed.lacks(_MOST_RUNS_READ) and len(started) < _MOST_DOTS:
            await listed.load_page(LONG_PAGE)
            started = [run for run in listed.runs.values() if run.shows_the_timer]
        lateness = await pictures.lateness_of(started[:_MOST_DOTS][::-1])
        self.parts["on-time"].element.setAttribute("d", lateness.on_time)
        self.parts["late"].element.setAttribute("d", lateness.late)
        self.parts["lateness-summary"].text(lateness.summary)

    async def _draw_wheel(self) -> None:
        timing = self.page.timing
        slots, beat = timing.slots, timing.beat_time
        self.parts["spokes"].element.setAttribute("d", await pictures.spokes(slots))
        self.parts["hand"].element.setAttribute("d", pictures.spoke(slot_of(now()), 0, 70))
        timers = counted(sum(count for _, count in slots), "timer")
        self.parts["slots"].text(f"{len(slots):,} of {SLOTS:,}, with {timers}")
        self.parts["mode"].text(_MODES[timing.mode])
        self.parts["heartbeat"].text(f"Beat {timing.heartbeat:,}, {ago(beat, now())}" if beat else "None")
        self.parts["drift"].text(f"{timing.drift:,.0f} ms")


def _lane(lane: pictures.Lane) -> Element:
    element = clone("lane")
    element.className = "" if lane.job else "total"
    element.firstElementChild.textContent = lane.name
    element.querySelector("path").setAttribute("d", pictures.bars(lane.counts))
    element.lastElementChild.textContent = counted(sum(lane.counts), "run")
    return element
