"""Lifetimes: expiry, extension, and both ways of restoring."""

from stellar_sdk import SorobanDataBuilder, scval, xdr

from starwheel.host.sandbox.settings import XLM
from support.sandbox import METER, SHORT_TTLS, instance_key, return_value, skip_ledgers, stepped

INSTANCE = instance_key(METER)

NOTES = """
from pysoroban import Symbol, boolean, contract, public, storage, u32

@contract
class Notes:
    @public
    def jot(self) -> boolean:
        seen: boolean = storage.temporary.has(Symbol("note"))
        storage.temporary.set(Symbol("note"), u32(1))
        return seen
"""


async def live_until(net):
    return (await net.entry(INSTANCE)).live_until_ledger


async def extension(net, ledgers):
    builder = (await net.builder()).append_extend_footprint_ttl_op(ledgers)
    return builder.set_soroban_data(SorobanDataBuilder().set_read_only([INSTANCE]).build())


async def test_after_months_the_meter_restores_itself_at_mainnets_rent(tmp_path):
    async with stepped(tmp_path) as net:
        await net.land(await net.snapshot())
        (channel,) = await net.new_accounts(1)
    skip_ledgers(tmp_path, 3_000_000)
    async with stepped(tmp_path) as net:
        assert await live_until(net) == 0
        assert await net.count("m", 1) == 1
        first, second = await net.snapshot(), await net.snapshot(source=channel)
        assert len(first.transaction.soroban_data.ext.resource_ext.archived_soroban_entries) == 3
        assert 3 * XLM < first.transaction.fee < 5 * XLM
        assert await net.send(first) == "PENDING"
        # The second was priced for a restore too, and finds it done.
        landed = await net.land(second)
        assert return_value(landed) == 3
        assert xdr.TransactionResult.from_xdr(landed.result_xdr).fee_charged.int64 < XLM // 100
        assert await live_until(net) == landed.ledger + 2_073_599


async def test_an_entry_is_usable_up_to_its_last_ledger_and_not_after(tmp_path):
    async with stepped(tmp_path, settings=SHORT_TTLS) as net:
        code_expiry = await live_until(net) - 1  # uploaded a ledger before the instance was made
        await net.close(code_expiry - 1 - await net.ledger())
        assert (await net.land(await net.snapshot())).status.value == "SUCCESS"
        assert await net.outcome(await net.snapshot()) == "txFAILED INVOKE_HOST_FUNCTION_ENTRY_ARCHIVED"
        await net.close()
        assert return_value(await net.land(await net.snapshot())) == 2


async def test_extension_lengthens_a_life_and_never_shortens_it(net):
    landed = await net.run(await extension(net, 2_500_000))
    assert await live_until(net) == landed.ledger + 2_500_000
    assert (
        xdr.TransactionMeta.from_xdr(landed.result_meta_xdr).v4.soroban_meta.ext.v1.rent_fee_charged.int64 > 0
    )
    await net.run(await extension(net, 10))
    assert await live_until(net) == landed.ledger + 2_500_000
    too_far = await net.prepare(await extension(net, 3_110_400))
    assert await net.send(too_far) == "txFAILED EXTEND_FOOTPRINT_TTL_MALFORMED"


async def test_an_archived_entry_is_restored_before_it_is_extended(tmp_path):
    async with stepped(tmp_path, settings=SHORT_TTLS) as net:
        await net.close(31)
        simulation = await net.server.simulate_transaction((await extension(net, 100)).build())
        restore = (await net.builder()).append_restore_footprint_op()
        landed = await net.run(restore.set_soroban_data(simulation.restore_preamble.transaction_data))
        assert await live_until(net) == landed.ledger + 29
        changes = xdr.TransactionMeta.from_xdr(landed.result_meta_xdr).v4.operations[0].changes
        assert [change.type.name for change in changes.ledger_entry_changes] == ["LEDGER_ENTRY_RESTORED"] * 2


async def test_a_temporary_entry_is_gone_for_good(tmp_path):
    async with stepped(tmp_path, settings=SHORT_TTLS) as net:
        notes = await net.deploy(NOTES)
        assert [await net.invoke(notes, "jot") for _ in range(2)] == [False, True]
        await net.close(15)
        key = instance_key(notes)
        key.contract_data.key = scval.to_symbol("note")
        key.contract_data.durability = xdr.ContractDataDurability.TEMPORARY
        assert await net.entry(key) is None
        assert await net.invoke(notes, "jot") is False
