"""A job that sends its app's `on_cron` function an event."""

from collections.abc import Callable
from functools import partial
from typing import Any

from starwheel.model.actions import CronEvent
from starwheel.model.life import JobEvent
from starwheel.model.reasons import Reason, Why
from starwheel.scheduler.actions.performer import Performer
from starwheel.scheduler.live import LiveJob, LiveRun


class CronEventPerformer(Performer[CronEvent]):
    performs = (CronEvent,)
    ending = JobEvent.DELETE

    def entry(self, job: LiveJob, run: LiveRun) -> Callable[[], Any]:
        deliver = self._means.code.cron_handler(job.definition.app)
        assert deliver
        return partial(deliver, job)

    def replays(self, job: LiveJob) -> bool:
        return self._means.code.cron_resumes(job.definition.app)

    def obstacle(self, job: LiveJob) -> Reason | None:
        app = job.definition.app
        return None if self._means.code.cron_handler(app) else Why.NO_HANDLER(app=app, handler="on_cron")
