"""Delivers digests to the desktop and to the webhook."""

import json

from starwheel.model.reasons import Problem, Reason
from starwheel.monitoring.digests import QUIET_MS, Digest
from starwheel.monitoring.health import Health
from starwheel.monitoring.ports import Messenger
from starwheel.scheduler.background import Background
from starwheel.scheduler.state import SchedulerState

_WEBHOOK_TRIES = 30


class Alerts:
    def __init__(
        self, state: SchedulerState, background: Background, health: Health, messenger: Messenger
    ) -> None:
        self._state = state
        self._background = background
        self._health = health
        self._messenger = messenger

    def deliver(self, digest: Digest) -> None:
        self._messenger.notify(digest.title, digest.body)
        self._start_posting(digest, _WEBHOOK_TRIES)

    async def send_test(self) -> list[Reason]:
        urls, digest = self._state.urls, Digest("Starwheel: this is a test alert", [])
        shown = self._messenger.notify(digest.title, digest.body)
        report = [Problem.NOTIFIED() if shown else Problem.NOT_NOTIFIED()]
        if urls.webhook:
            report.append(_answer("webhook", await self._post(digest)))
        if urls.heartbeat and (obstacle := await self._health.obstacle()):
            report.append(Problem.HEARTBEAT_WITHHELD(obstacle))
        elif urls.heartbeat:
            report.append(_answer("heartbeat URL", await self._messenger.ping(urls.heartbeat)))
        return report

    def _start_posting(self, digest: Digest, tries: int) -> None:
        if self._state.urls.webhook:
            self._background.spawn(self._keep_posting(digest, tries))

    async def _keep_posting(self, digest: Digest, tries: int) -> None:
        status = await self._post(digest)
        refused = status is not None and status >= 400
        self._state.set_problem("alerts", _answer("webhook", status) if refused else None)
        # An unreadable answer is usual for a server without CORS, and is no reason to repeat an alert.
        transient = not self._messenger.online if status is None else status == 429 or status >= 500
        if transient and tries > 1:
            self._background.after(QUIET_MS, lambda: self._start_posting(digest, tries - 1))

    async def _post(self, digest: Digest) -> int | None:
        return await self._messenger.post(self._state.urls.webhook, json.dumps(digest.to_json()))


def _answer(target: str, status: int | None) -> Reason:
    return (
        Problem.UNANSWERED(target=target)
        if status is None
        else Problem.ANSWERED(target=target, status=status)
    )
