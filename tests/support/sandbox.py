"""A real sandbox inside the test's process, and stock stellar-sdk to drive it.

async with running_sandbox(tmp_path) as sandbox:
    client = Client(sandbox)
    assert await client.invoke(METER, "snapshot", scval.to_symbol("m1"), scval.to_uint64(1)) == 1
"""

import asyncio
import contextlib
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial
from hashlib import sha256

import aiohttp
import pysoroban
from stellar_sdk import Address, Keypair, SorobanServerAsync, TransactionBuilder, scval, xdr
from stellar_sdk.client.response import Response

from starwheel.host.paths import CACHE
from starwheel.host.sandbox import Sandbox, Settings
from starwheel.host.sandbox.draft import account_key
from starwheel.host.sandbox.genesis import ISSUER, METER, NATIVE, OPERATOR, USD, USD_ASSET, instance_key
from starwheel.host.sandbox.settings import PASSPHRASE

__all__ = [
    "ISSUER",
    "METER",
    "NATIVE",
    "OPERATOR",
    "PASSPHRASE",
    "SHORT_TTLS",
    "USD",
    "USD_ASSET",
    "Client",
    "codes",
    "instance_key",
    "make_payees",
    "new_sandbox",
    "return_value",
    "running_sandbox",
    "skip_ledgers",
    "stepped",
]

STATE_FILE = "sandbox.sqlite3"
FRIENDBOT_URL = "http://127.0.0.1/friendbot"
_GROUP = 19  # An envelope has room for 20 signatures.

#: Entries, the meter included, are archived 30 ledgers after they are made or restored.
SHORT_TTLS = Settings(min_persistent_ttl=30, min_temporary_ttl=16)


def new_sandbox(directory, *, ledger_seconds=0.1, cache_dir=CACHE, **options):
    return Sandbox(
        directory / STATE_FILE,
        cache_dir,
        ledger_seconds=ledger_seconds,
        friendbot_url=FRIENDBOT_URL,
        **options,
    )


@contextlib.asynccontextmanager
async def running_sandbox(directory, **options):
    """A ready sandbox with its state in `directory`. Takes `ledger_seconds` and `settings`."""
    async with new_sandbox(directory, **options) as sandbox:
        await sandbox.ready()
        yield sandbox


def skip_ledgers(directory, count):
    """Age a stopped sandbox: 2,100,000 ledgers archive the meter, at real rents, and empty the history."""
    with contextlib.closing(sqlite3.connect(directory / STATE_FILE)) as db, db:
        db.execute(
            "UPDATE ledgers SET sequence = sequence + ? WHERE sequence = (SELECT max(sequence) FROM ledgers)",
            [count],
        )


class _InProcess:
    """Stands where stellar-sdk expects an HTTP client."""

    def __init__(self, sandbox):
        self._sandbox = sandbox

    async def post(self, url, json_data):
        reply = await self._sandbox.rpc(json.dumps(json_data).encode())
        return Response(200, json.dumps(reply), {}, url)


class _OverHttp:
    """stellar-sdk's own asynchronous client needs a package that nothing else here does."""

    def __init__(self, token):
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def post(self, url, json_data):
        async with aiohttp.request("POST", url, json=json_data, headers=self._headers) as reply:
            return Response(reply.status, await reply.text(), {}, url)


class Client:
    """Drives a Sandbox, or the one at an RPC URL (a service's needs a token). Signers are Keypairs."""

    def __init__(self, sandbox, token=None):
        if isinstance(sandbox, str):
            self.server = SorobanServerAsync(sandbox, _OverHttp(token))
        else:
            self.server = SorobanServerAsync("http://127.0.0.1/rpc", _InProcess(sandbox))

    async def builder(self, source=OPERATOR, fee=100, bounds=(0, 0)):
        account = await self.server.load_account(source.public_key)
        return TransactionBuilder(account, PASSPHRASE, fee).add_time_bounds(*bounds)

    async def prepare(self, builder, *signers):
        """Build, simulate if it is a Soroban transaction, and sign (by default as the operator)."""
        envelope = builder.build()
        if envelope.transaction.is_soroban_transaction():
            envelope = await self.server.prepare_transaction(envelope)
        for signer in signers or [OPERATOR]:
            envelope.sign(signer)
        return envelope

    async def land(self, envelope):
        """Send, and return getTransaction's answer once it is SUCCESS or FAILED."""
        sent = await self.server.send_transaction(envelope)
        assert sent.status.value == "PENDING", sent
        return await self.confirm(sent.hash)

    async def confirm(self, transaction_hash):
        async with asyncio.timeout(60):
            while (found := await self.server.get_transaction(transaction_hash)).status.value == "NOT_FOUND":
                await asyncio.sleep(0.01)
        return found

    async def run(self, builder, *signers):
        """Prepare and land a transaction that must succeed."""
        landed = await self.land(await self.prepare(builder, *signers))
        assert landed.status.value == "SUCCESS", landed
        return landed

    async def invoke(self, contract, function, *arguments, source=OPERATOR):
        builder = (await self.builder(source)).append_invoke_contract_function_op(
            contract, function, arguments
        )
        return return_value(await self.run(builder, source))

    async def read(self, contract, function, *arguments):
        """A function's result, by simulation alone."""
        builder = (await self.builder()).append_invoke_contract_function_op(contract, function, arguments)
        simulation = await self.server.simulate_transaction(builder.build())
        assert not simulation.error, simulation.error
        return scval.to_native(simulation.results[0].xdr)

    async def count(self, meter, at):
        return await self.read(METER, "count", scval.to_symbol(meter), scval.to_uint64(at))

    async def deploy(self, python_source, *constructor_arguments):
        """Compile a pysoroban contract, deploy it and return its address."""
        wasm = pysoroban.compile_source(python_source).wasm
        await self.run((await self.builder()).append_upload_contract_wasm_op(wasm))
        creation = (await self.builder()).append_create_contract_op(
            sha256(wasm).digest(), OPERATOR.public_key, constructor_arguments
        )
        return return_value(await self.run(creation)).address

    async def new_accounts(self, count, xlm="100"):
        """Up to 100 keys, with accounts paid for by the operator."""
        keys = [Keypair.random() for _ in range(count)]
        builder = await self.builder()
        for key in keys:
            builder.append_create_account_op(key.public_key, xlm)
        await self.run(builder)
        return keys

    async def new_payees(self, count, xlm="5", asset=USD_ASSET):
        """Keys with accounts and trustlines. Each 1,900 take two ledgers, and one of the operator's turns."""
        keys = [Keypair.random() for _ in range(count)]
        groups = [keys[first : first + _GROUP] for first in range(0, count, _GROUP)]
        for first in range(0, len(groups), 100):
            some = groups[first : first + 100]
            sponsors = await self.new_accounts(len(some), str(_GROUP * Decimal(xlm) + 2))
            await asyncio.gather(*map(partial(self._open_group, xlm, asset), sponsors, some))
        return keys

    async def _open_group(self, xlm, asset, sponsor, keys):
        builder = await self.builder(sponsor)
        for key in keys:
            builder.append_create_account_op(key.public_key, xlm)
            builder.append_change_trust_op(asset, source=key.public_key)
        await self.run(builder, sponsor, *keys)

    async def trust(self, key, limit=None, asset=USD_ASSET):
        await self.run((await self.builder(key)).append_change_trust_op(asset, limit), key)

    async def require_memo(self, key, required=True):
        value = "1" if required else None
        await self.run((await self.builder(key)).append_manage_data_op("config.memo_required", value), key)

    async def issue(self, address, amount):
        """Whole USD, from the issuer."""
        await self.run((await self.builder(ISSUER)).append_payment_op(address, USD_ASSET, amount), ISSUER)

    async def units(self, address, token=USD):
        return await self.read(token, "balance", scval.to_address(address))

    async def entry(self, key):
        """getLedgerEntries' answer for one LedgerKey, or None."""
        entries = (await self.server.get_ledger_entries([key])).entries
        return entries[0] if entries else None

    async def balance(self, address):
        """In stroops, or None without an account."""
        account_id = Address(address).to_xdr_sc_address().account_id
        entry = await self.entry(xdr.LedgerKey.from_xdr_bytes(account_key(account_id)))
        return entry and xdr.LedgerEntryData.from_xdr(entry.xdr).account.balance.int64

    async def ledger(self):
        return (await self.server.get_health()).latest_ledger

    async def until_ledger(self, sequence):
        async with asyncio.timeout(60):
            while await self.ledger() < sequence:
                await asyncio.sleep(0.01)


def make_payees(server, count):
    """The addresses of new accounts with trustlines for `usd`, on a running `Server` or `Service`.

    On a thread of its own, since a test that drives a browser already has a running loop.
    """
    client = Client(f"{server.url}rpc", getattr(server, "operator_token", None))
    with ThreadPoolExecutor(1) as thread:
        return [key.public_key for key in thread.submit(asyncio.run, client.new_payees(count)).result()]


def return_value(landed):
    return scval.to_native(xdr.TransactionMeta.from_xdr(landed.result_meta_xdr).v4.soroban_meta.return_value)


class SteppedClient(Client):
    """For a sandbox whose ledgers close only when the test says so, or waits for a transaction."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.sandbox = sandbox
        self.network = sandbox._network
        # The margin before a transaction's last valid second stays that of 5 s ledgers.
        self.network._ledger_seconds = 5

    async def close(self, ledgers=1):
        for _ in range(ledgers):
            await self.network.close_ledger()

    async def confirm(self, transaction_hash):
        await self.close()
        return await self.server.get_transaction(transaction_hash)

    async def send(self, envelope):
        """The status, or for an error its result codes."""
        sent = await self.server.send_transaction(envelope)
        assert sent.hash == envelope.hash_hex()
        return codes(sent.error_result_xdr) if sent.error_result_xdr else sent.status.value

    async def outcome(self, envelope):
        return codes((await self.land(envelope)).result_xdr)

    async def snapshot(self, at=1, source=OPERATOR, **options):
        """A signed call of the meter, which the operator authorizes as the operation's source."""
        builder = (await self.builder(source, **options)).append_invoke_contract_function_op(
            METER, "snapshot", [scval.to_symbol("m"), scval.to_uint64(at)], source=OPERATOR.public_key
        )
        return await self.prepare(builder, *([source] if source is OPERATOR else [source, OPERATOR]))


def codes(result_xdr):
    """Such as "txFAILED PAYMENT_UNDERFUNDED"."""
    result = xdr.TransactionResult.from_xdr(result_xdr).result
    names = [result.code.name]
    if result.inner_result_pair:
        result = result.inner_result_pair.result.result
        names.append(result.code.name)
    for operation in result.results or []:
        arm = getattr(operation.tr, f"{operation.tr.type.name.lower()}_result") if operation.tr else operation
        names.append(arm.code.name)
    return " ".join(names)


@contextlib.asynccontextmanager
async def stepped(directory, **options):
    async with running_sandbox(directory, ledger_seconds=3600, **options) as sandbox:
        yield SteppedClient(sandbox)
