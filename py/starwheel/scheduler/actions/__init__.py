"""Carries out what jobs do. Each kind of action has a `Performer`, in a file of its own."""

from typing import Any

from starwheel.model.definition import Definition
from starwheel.model.reasons import Reason, Why
from starwheel.model.settings import Settings
from starwheel.scheduler.actions.channels import ChannelsPerformer
from starwheel.scheduler.actions.contract import ContractPerformer
from starwheel.scheduler.actions.cron_event import CronEventPerformer
from starwheel.scheduler.actions.handler import HandlerPerformer
from starwheel.scheduler.actions.keep_alive import KeepAlivePerformer
from starwheel.scheduler.actions.payout import PayoutPerformer
from starwheel.scheduler.actions.performer import Means, Performer
from starwheel.scheduler.actions.read import ReadPerformer
from starwheel.scheduler.live import LiveJob

PERFORMERS: tuple[type[Performer[Any]], ...] = (
    ChannelsPerformer,
    ContractPerformer,
    CronEventPerformer,
    HandlerPerformer,
    KeepAlivePerformer,
    PayoutPerformer,
    ReadPerformer,
)


class Performers:
    def __init__(self, means: Means) -> None:
        self._state = means.state
        self._by_kind = {kind: performer(means) for performer in PERFORMERS for kind in performer.performs}

    def of(self, definition: Definition) -> Performer[Any]:
        return self._by_kind[type(definition.action)]

    def obstacle(
        self, job: LiveJob, *, despite_pause: bool = False, under: Settings | None = None
    ) -> Reason | None:
        """Why the job cannot run at present, or could not `under` other settings."""
        definition, settings = job.definition, under or self._state.settings
        if settings.move:
            return Why.LEAVING() if settings.move.handed_over is None else Why.HANDED_OVER()
        if settings.paused_all and not despite_pause:
            return Why.ALL_PAUSED()
        if obstacle := self.of(definition).obstacle(job):
            return obstacle
        key = settings.keys.get(definition.payer.key)
        if key and definition.action.signs and key.address not in self._state.unlocked:
            return (Why.KEY_UNDECLARED if settings.declared else Why.KEY_LOCKED)(key=definition.payer.key)
        network = definition.payer.network
        # Code may never call. But a network that was set up, and has lost its URL, was set up for it.
        is_set_up = definition.action.signs and network != "sandbox" and network in settings.passphrases
        needs_url = is_set_up or (definition.uses_network and network in settings.networks)
        if needs_url and not self._state.urls.of(network):
            return Why.NO_URL(network=network)
        return None
