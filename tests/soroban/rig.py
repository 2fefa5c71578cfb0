"""A `Service` on the model network, in virtual time."""

import asyncio
import copy
import functools
import inspect

from starwheel.soroban.service import Service
from support.model_network import CONTRACT, NETWORK, XLM, ModelKeys, ModelNetwork
from support.virtual import MemoryStorage, run_virtual

START_MS = 1_800_000_000_000  # 08:00 UTC


class Rig:
    def __init__(self):
        self.offset_ms = 0  # How far the computer's clock is ahead of the network's.
        self.network = ModelNetwork(self.true_time)
        self.keys = ModelKeys()
        self.signer = self.keys.add(b"operator")
        self.network.create_account(self.signer)
        self.storage = MemoryStorage()
        self.progress = []
        self.service = self.new_service()

    def true_time(self):
        return START_MS + asyncio.get_running_loop().time() * 1000

    def clock(self):
        return self.true_time() + self.offset_ms

    def new_service(self):
        return Service(self.network, self.keys, self.storage, self.clock, self.progress.append)

    async def crash(self):
        """End everything but the test itself, and return what a new service finds in the journal."""
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        self.storage = MemoryStorage(copy.deepcopy(self.storage.tables))
        self.service = self.new_service()
        return await self.service.open()

    def call(self, at=1, *, in_s=0, **changes):
        return {
            "id": f"run-{at}",
            "kind": "invoke",
            "network": NETWORK,
            "signer": self.signer,
            "contract": CONTRACT,
            "function": "snapshot",
            "args": {"meter": "m", "at": at},
            "due": int(self.clock() + in_s * 1000),
            "max_fee": XLM,
            "daily_budget": 100 * XLM,
            "approved": [],
            "channels": 0,
        } | changes

    def start(self, call):
        return asyncio.create_task(self.service.submit(call))

    async def open_channels(self, count):
        call = self.call(id=f"open-{count}-{self.clock()}", kind="open_channels", args={"count": count})
        return await self.service.submit(call)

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
        return [progress["stage"] for progress in self.progress if progress["id"] == id]


def rigged(test):
    """Run an async test in virtual time, with an open `Rig` as its first argument."""

    async def run(**parameters):
        rig = Rig()
        await rig.service.open()
        async with asyncio.timeout(7 * 86_400):
            await test(rig, **parameters)

    @functools.wraps(test)
    def plain(**parameters):
        run_virtual(run(**parameters))

    signature = inspect.signature(test)
    plain.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    return plain
