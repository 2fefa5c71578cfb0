"""The virtual world with the real submitter, against a model network."""

import asyncio
from collections import Counter
from dataclasses import replace

from starwheel.soroban.submission.submitter import Submitter
from support.model_network import CONTRACT, NETWORK, ModelKeys, ModelNetwork
from support.world import World


class Wire:
    """Stands where fetch is."""

    def __init__(self, page):
        self.page, self.world = page, page.world

    async def post(self, url, body):
        if self.page.dead:
            await asyncio.Event().wait()
        if url in self.world.down:
            return 503, ""
        return await self.world.model.post(url, body)


class NetworkedWorld(World):
    def submitter_for(self, page):
        return Submitter(Wire(page), self.keys, page.storage, self.now)

    def __init__(self, *handlers, ledger_s=5, **options):
        super().__init__(lambda apps: [apps.app("test").handler(handler) for handler in handlers], **options)
        self.keys, self.model, self.down = ModelKeys(), ModelNetwork(self.now, ledger_s=ledger_s), set()
        self.operator, self.aliases = self.keys.add(b"operator"), {"meter": CONTRACT}
        self.network = replace(NETWORK, name="sandbox")
        self.model.create_account(self.operator)

    def task(self, handler, *args, **options):
        return self.page.apps.app("test").task(self.now(), handler, args, **options)

    def states(self):
        return Counter(state for _, state, _ in self.history())

    def set_outage(self, down):
        self.down, self.outside.reachable = {NETWORK.url} if down else set(), not down

    def landed_for(self, meter):
        """The `at` of each snapshot on the ledger, as often as it has landed."""
        self.model.advance()
        return sorted(at for name, at in self.model.counts.elements() if name == meter)
