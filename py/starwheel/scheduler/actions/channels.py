"""A job that opens or closes a key's channel accounts, and then has its calls use those that are open."""

from starwheel.model.actions import CloseChannels, OpenChannels
from starwheel.scheduler.actions.call import CallPerformer
from starwheel.scheduler.invoker import Receipt
from starwheel.scheduler.live import LiveJob, LiveRun


class ChannelsPerformer(CallPerformer):
    performs = (OpenChannels, CloseChannels)

    async def _call(self, job: LiveJob, run: LiveRun) -> Receipt:
        receipt, payer = await super()._call(job, run), run.calls[0].payer
        self._means.state.settings.keys[payer.key].channels[payer.network] = receipt.value
        self._means.writer.save_setting("settings")
        return receipt
