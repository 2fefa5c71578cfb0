"""A `Submitter` and an `Inspector` on the model network, in virtual time."""

import asyncio
import functools
import inspect
from dataclasses import replace

from soroban.orders import call_id, snapshot
from starwheel.model.actions import OpenChannels
from starwheel.model.call import Order
from starwheel.soroban.inspector import Inspector
from starwheel.soroban.submission.submitter import Submitter
from support.model_network import NETWORK, XLM, ModelKeys, ModelNetwork
from support.virtual import MemoryStorage, run_virtual

START_MS = 1_800_000_000_000  # 08:00 UTC


class Rig:
    def __init__(self):
        self.offset_ms = 0  # How far the computer's clock is ahead of the network's.
        self.network = ModelNetwork(self.true_time)
        self.keys = ModelKeys()
        self.address = self.keys.add(b"operator")
        self.network.create_account(self.address)
        self.storage = MemoryStorage()
        self.progress = []

    def true_time(self):
        return START_MS + asyncio.get_running_loop().time() * 1000

    def clock(self):
        return self.true_time() + self.offset_ms

    async def open(self):
        """Return what a new submitter finds in the journal."""
        self.submitter = Submitter(self.network, self.keys, self.storage, self.clock)
        self.inspector = Inspector(self.network, self.keys, self.storage, self.clock)
        return await self.submitter.open(self.progress.append)

    async def crash(self):
        """End everything but the test itself, and open a copy of the storage."""
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        tables, self.storage = self.storage.tables, MemoryStorage()
        self.storage.tables.update({name: dict(records) for name, records in tables.items()})
        return await self.open()

    def order(self, at=1, *, in_s=0, id=None, **changes):
        due = int(self.clock() + in_s * 1000)
        order = Order(call_id(id or f"run-{at}"), snapshot(at), NETWORK, self.address, due, XLM, 100 * XLM)
        return replace(order, **changes)

    async def open_channels(self, count):
        order = self.order(id=f"open-{count}-{self.clock()}", operation=OpenChannels(count))
        return await self.submitter.submit(order)

    async def until_sent(self, sends=1):
        while len(self.network.sends) < sends:
            await asyncio.sleep(0.001)

    def answer(self, method, result):
        """From now on, `method` gets this result."""
        self.network.intercept = lambda asked, _: result if asked == method else None

    def heal(self):
        self.network.intercept = lambda *_: None

    def count(self, at=1):
        self.network.advance()
        return self.network.counts["m", at]

    def envelopes(self):
        return list({sent.hash: sent for _, sent in self.network.sends}.values())

    def stages(self, id="run-1"):
        return [str(progress.stage) for progress in self.progress if progress.id == call_id(id)]


def rigged(test):
    """Run an async test in virtual time, with an open `Rig` as its first argument."""

    async def run(**parameters):
        rig = Rig()
        await rig.open()
        async with asyncio.timeout(7 * 86_400):
            await test(rig, **parameters)

    @functools.wraps(test)
    def plain(**parameters):
        run_virtual(run(**parameters))

    signature = inspect.signature(test)
    plain.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return plain
