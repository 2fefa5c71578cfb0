"""Delivers what there is to tell to the desktop, to the webhook and to a service's other destinations.

The outbox is one record, which goes with every write. So storage never holds a change without its alert.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from starwheel.model.codec import decode, encode
from starwheel.model.ids import JobId
from starwheel.model.life import TROUBLE
from starwheel.model.reasons import Code, Problem, Reason, Upkeep
from starwheel.model.reasons.upkeep import LAPSES
from starwheel.model.run import Run
from starwheel.monitoring.answers import has_failed, worded
from starwheel.monitoring.destinations import Destinations
from starwheel.monitoring.digests import Digest, News
from starwheel.monitoring.health import Health
from starwheel.monitoring.letters import letter_for
from starwheel.monitoring.pace import delay_ms
from starwheel.monitoring.ports import Answer, Messenger
from starwheel.ports import Change, Storage
from starwheel.scheduler.background import Background
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules.instants import DAY

REMINDER_MS = 7 * DAY

#: When nobody can know whether an alert arrived, it goes again after so many minutes, and then no more.
_RESTS = (10, 60)
_STANDING = set(Upkeep) - set(LAPSES)
_TEST = "Starwheel: this is a test alert"


@dataclass(slots=True)
class _Outbox:
    fresh: Digest = field(default_factory=Digest)  # Not yet shown on the desktop.
    owed: Digest = field(default_factory=Digest)  # Shown there, and not yet taken by the webhook.
    doubted: list[Digest] = field(default_factory=list)  # Those that may have arrived once, then twice.
    rest: int = 0  # Minutes until those go again.
    sent_at: int = 0
    readable: bool = False  # This webhook has CORS, so its silence means that it is down.

    @property
    def has_posts(self) -> bool:
        return bool(self.owed) or any(self.doubted)


class Alerts:
    def __init__(
        self,
        state: SchedulerState,
        writer: Writer,
        background: Background,
        health: Health,
        messenger: Messenger,
    ) -> None:
        self._state = state
        self._writer = writer
        self._background = background
        self._health = health
        self._messenger = messenger
        self._outbox = _Outbox()
        self._destinations = Destinations(state, writer, background, messenger)
        self._webhook = state.urls.webhook
        self._warned: dict[JobId, tuple[Code, int]] = {}  # Of what, and when.
        self._timer_set = False
        self._posting: asyncio.Future[None] | None = None

    async def load(self, storage: Storage) -> None:
        if text := await storage.get("alerts", "outbox"):
            self._outbox = decode(text, _Outbox)
        await self._destinations.load(storage)

    def start(self) -> None:
        self._destinations.start()
        self._plan()

    def note_run(self, run: Run) -> None:
        if self._is_early_reminder(run):
            return
        if run.state in TROUBLE or run.state == "asking" or (run.state == "succeeded" and run.cause):
            self._add(lambda digest: digest.add_run(run))

    def note_news(self, news: News) -> None:
        self._add(lambda digest: digest.add_news(news))

    def notice_webhook(self) -> None:
        """What is known of one URL says nothing of the next, which gets what is still owed."""
        if self._webhook != self._state.urls.webhook:
            self._webhook, outbox = self._state.urls.webhook, self._outbox
            outbox.readable, outbox.rest = False, 0
            if not self._webhook:
                outbox.owed, outbox.doubted = Digest(), []
            self._changed()
            self._state.set_problem("alerts", None)

    async def send_test(self) -> list[Reason]:
        shown = self._messenger.notify(_TEST, "")
        report = [] if shown is None else [Problem.NOTIFIED() if shown else Problem.NOT_NOTIFIED()]
        ways = self._test_webhook(), self._destinations.send_test(_TEST), self._test_heartbeat()
        for reasons in await asyncio.gather(*ways):
            report += reasons
        return report or [Problem.NOBODY_TO_TELL()]

    async def _test_webhook(self) -> list[Reason]:
        if not (url := self._state.urls.webhook):
            return []
        answer = await self._post(url, _TEST, Digest())
        if isinstance(answer, int) and not has_failed(answer) and url == self._webhook:
            self._outbox.readable = True
            self._changed()
            self._state.set_problem("alerts", None)
        return [worded("webhook", answer)]

    async def _test_heartbeat(self) -> list[Reason]:
        if not (url := self._state.urls.heartbeat):
            return []
        if obstacle := await self._health.obstacle():
            return [Problem.HEARTBEAT_WITHHELD(obstacle)]
        return [worded("heartbeat URL", await self._messenger.ping(url))]

    def _add(self, add_to: Callable[[Digest], None]) -> None:
        add_to(self._outbox.fresh)
        self._changed()
        self._destinations.add(add_to)

    def _is_early_reminder(self, run: Run) -> bool:
        """Every run of a keep-alive job finds the same danger, for as long as it lasts."""
        if run.cause is None or run.cause.code not in _STANDING:
            self._warned.pop(run.job, None)
            return False
        now, last = self._background.clock(), self._warned.get(run.job)
        if last and last[0] is run.cause.code and 0 <= now - last[1] < REMINDER_MS:
            return True
        self._warned[run.job] = run.cause.code, now
        return False

    def _changed(self) -> None:
        self._writer.put(Change("alerts", "outbox", encode(self._outbox)))
        self._plan()

    def _plan(self) -> None:
        outbox = self._outbox
        if not self._timer_set and (outbox.fresh or outbox.has_posts):
            self._timer_set = True
            self._background.after(delay_ms(self._background.clock(), outbox.sent_at), self._flush)

    def _flush(self) -> None:
        outbox, self._timer_set = self._outbox, False
        if (self._posting and not self._posting.done()) or not (outbox.fresh or outbox.has_posts):
            return  # The end of a post plans the next.
        fresh, outbox.fresh = outbox.fresh, Digest()
        outbox.sent_at, outbox.rest = self._background.clock(), max(outbox.rest - 1, 0)
        if self._webhook:
            outbox.owed.absorb(fresh)
        if outbox.owed or (outbox.has_posts and not outbox.rest):
            self._posting = self._background.spawn(self._deliver(self._webhook))
        self._changed()
        if fresh:
            self._messenger.notify(fresh.title, "\n".join(fresh.lines))

    async def _deliver(self, url: str) -> None:
        whole = Digest()
        for digest in (*reversed(self._outbox.doubted), self._outbox.owed):
            whole.absorb(digest)
        answer = await self._post(url, whole.title, whole)
        if url == self._webhook:
            self._state.set_problem("alerts", self._settle(answer))
        self._changed()

    def _settle(self, answer: Answer) -> Reason | None:
        """Strikes out what need not be sent again. Returns what the operator should know."""
        outbox = self._outbox
        if answer == "unknown" and outbox.readable:
            answer = None
        if has_failed(answer):
            return Problem.ALERTS_KEPT(worded("webhook", answer))
        sent, outbox.owed, outbox.doubted = [outbox.owed, *outbox.doubted], Digest(), []
        outbox.readable |= isinstance(answer, int)
        # From a webhook with CORS, an answer without it may be a gateway's error.
        if isinstance(answer, int) or (answer == "unread" and not outbox.readable):
            return None
        if outbox.rest and len(sent) > 1:  # They only went along with a newer one, which uses up no try.
            sent[1].absorb(sent[0])
            outbox.doubted, outbox.rest = sent[1:], min(outbox.rest, _RESTS[0])
        else:
            outbox.doubted = sent[: len(_RESTS)]
            outbox.rest = next((rest for rest, digest in zip(_RESTS, sent, strict=False) if digest), 0)
        return Problem.ALERTS_IN_DOUBT(worded("webhook", answer), tries=len(_RESTS) + 1)

    async def _post(self, url: str, title: str, digest: Digest) -> Answer:
        return await self._messenger.post(url, *letter_for(self._messenger.resolve(url), title, digest))
