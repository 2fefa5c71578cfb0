"""A job that only reads a contract. After a crash it reads again."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from starwheel.model.actions import Read
from starwheel.model.definition import Definition
from starwheel.model.life import JobEvent
from starwheel.model.payments import token_given_by
from starwheel.model.placeholders import Moment
from starwheel.scheduler.actions.performer import Performer
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.orders import lookup_for


class ReadPerformer(Performer[Read]):
    performs = (Read,)
    ending = JobEvent.FINISH

    def entry(self, job: LiveJob, run: LiveRun) -> Callable[[], Any]:
        return partial(self._read, job, run)

    def resume(self, job: LiveJob, run: LiveRun) -> Awaitable[Any]:
        return self._read(job, run)

    def check_settings(self, definition: Definition) -> None:
        super().check_settings(definition)
        lookup_for(self._means.state, definition.payer.network, self._action(definition).call)

    async def _read(self, job: LiveJob, run: LiveRun) -> Any:
        moment = Moment(run.at, job.definition.trigger.timezone, run.event)
        call = self._action(job.definition).call.bound(str, moment)
        answer = await self._means.reader.read(job, run, call)
        run.token = token_given_by(call, self._means.state.settings, job.definition.payer.network)
        return answer.value
