"""A submitter and an inspector on the sandbox."""

import asyncio
import contextlib
import functools
import itertools
import json
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from stellar_sdk import Keypair, scval

from soroban.orders import call_id
from starwheel.model.actions import Invoke
from starwheel.model.amount import STROOPS_PER_XLM as XLM
from starwheel.model.call import Endpoint, Order
from starwheel.soroban.inspector import Inspector
from starwheel.soroban.submission.submitter import Submitter
from support.sandbox import METER, OPERATOR, PASSPHRASE, Client, running_sandbox
from support.virtual import MemoryStorage

NETWORK = Endpoint("sandbox", "http://127.0.0.1/rpc", PASSPHRASE)
ME = OPERATOR.public_key


class Browser:
    """A submitter and an inspector, with their ports."""

    def __init__(self, sandbox):
        self.client = Client(sandbox)
        self.ahead_ms, self.progress = 0, {}
        self.rewrite = lambda method, result: result
        ports = self.ports = self, self, MemoryStorage(), lambda: time.time() * 1000 + self.ahead_ms
        self.submitter, self.inspector = Submitter(*ports), Inspector(*ports)
        self.sandbox = sandbox
        self._keys = {ME: OPERATOR}
        self._ids = itertools.count()

    async def post(self, url, body):
        reply = await self.sandbox.rpc(body.encode())
        return 200, json.dumps(
            reply | {"result": self.rewrite(json.loads(body)["method"], reply.get("result"))}
        )

    async def get(self, url):
        return 200, json.dumps(await self.sandbox.fund(parse_qs(urlsplit(url).query)["addr"][0]))

    async def sign(self, address, payload):
        return self._keys[address].sign(payload)

    async def adopt(self, seed):
        key = Keypair.from_raw_ed25519_seed(seed)
        self._keys[key.public_key] = key
        return key.public_key

    async def open(self):
        await self.submitter.open(lambda said: self.progress.update({said.id: said}))

    def order(self, operation, **changes):
        id, due = call_id(f"run-{next(self._ids)}"), int(time.time() * 1000)
        return replace(Order(id, operation, NETWORK, ME, due, 100 * XLM, 1_000 * XLM), **changes)

    def invoke(self, contract, function, args=None, **changes):
        return self.order(Invoke(contract, function, args or {}), **changes)

    def snapshot(self, at, **changes):
        return self.invoke(METER, "snapshot", {"meter": "m1", "at": at}, **changes)

    async def succeed(self, order):
        outcome = await self.submitter.submit(order)
        assert outcome.status == "succeeded", outcome
        return outcome


@contextlib.asynccontextmanager
async def browser_on(directory):
    async with running_sandbox(directory) as sandbox, asyncio.timeout(120):
        browser = Browser(sandbox)
        await browser.open()
        yield browser


def on_the_sandbox(test):
    @functools.wraps(test, assigned=("__name__",))
    def plain(tmp_path):
        async def run():
            async with browser_on(tmp_path) as browser:
                await test(browser)

        asyncio.run(run())

    del plain.__wrapped__
    return plain


def token_source(decimals=2, symbol="PTS"):
    """A token that names its arguments in its own way, and takes no muxed address."""
    return f"""
from pysoroban import Address, String, contract, error, fail, i128, public, storage, struct, u32

@error
class Trouble:
    TooLittle = 1

@struct
class Pair:
    owner: Address
    agent: Address

@struct
class Allowed:
    amount: i128
    expiration_ledger: u32

@contract
class Points:
    @public
    def __constructor(self, first: Address) -> None:
        storage.persistent.set(first, i128(1000000))

    @public
    def decimals(self) -> u32:
        return u32({decimals})

    @public
    def symbol(self) -> String:
        return String({symbol!r})

    @public
    def balance(self, who: Address) -> i128:
        if storage.persistent.has(who):
            return storage.persistent.get_i128(who)
        return i128(0)

    @public
    def allowance(self, owner: Address, agent: Address) -> i128:
        pair: Pair = Pair(owner, agent)
        if storage.persistent.has(pair):
            allowed: Allowed = storage.persistent.get(pair, Allowed)
            return allowed.amount
        return i128(0)

    @public
    def approve(self, owner: Address, agent: Address, value: i128, last: u32) -> None:
        owner.require_auth()
        storage.persistent.set(Pair(owner, agent), Allowed(value, last))

    @public
    def transfer(self, owner: Address, recipient: Address, value: i128) -> None:
        owner.require_auth()
{_MOVE}

    @public
    def transfer_from(self, agent: Address, owner: Address, recipient: Address, value: i128) -> None:
        agent.require_auth()
        allowed: Allowed = storage.persistent.get(Pair(owner, agent), Allowed)
        if allowed.amount < value:
            fail(Trouble.TooLittle)
        storage.persistent.set(Pair(owner, agent), Allowed(allowed.amount - value, allowed.expiration_ledger))
{_MOVE}

    @public
    def give_all(self, owner: Address) -> None:
        owner.require_auth()
        storage.persistent.set(owner, i128(0))
"""


_MOVE = """
        if storage.persistent.get_i128(owner) < value:
            fail(Trouble.TooLittle)
        storage.persistent.set(owner, storage.persistent.get_i128(owner) - value)
        had: i128 = i128(0)
        if storage.persistent.has(recipient):
            had = storage.persistent.get_i128(recipient)
        storage.persistent.set(recipient, had + value)
"""


async def deploy_token(client, **options):
    """The operator holds 1,000,000 units of it."""
    return await client.deploy(token_source(**options), scval.to_address(ME))
