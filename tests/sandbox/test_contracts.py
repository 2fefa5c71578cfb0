"""Calls on the real host: results, failures, authorization and fees."""

import time

from stellar_sdk import Keypair, scval, xdr
from stellar_sdk.auth import authorize_entry

from starwheel.host.sandbox.settings import XLM
from support.sandbox import METER, NATIVE, OPERATOR, PASSPHRASE, codes, return_value

FAILED = "txFAILED INVOKE_HOST_FUNCTION_"

LATCH = """
from pysoroban import Symbol, contract, error, fail, i32, public, storage, u32

@error
class LatchError:
    Closed = 7

@contract
class Latch:
    @public
    def close(self) -> None:
        if storage.persistent.has(Symbol("closed")):
            fail(LatchError.Closed)
        storage.persistent.set(Symbol("closed"), u32(1))

    @public
    def open(self) -> None:
        storage.persistent.remove(Symbol("closed"))

    @public
    def spin(self, turns: i32) -> i32:
        total: i32 = 0
        for turn in range(turns):
            total = total + turn
        return total
"""


async def call(net, contract, function, *arguments, source=OPERATOR):
    return (await net.builder(source)).append_invoke_contract_function_op(contract, function, arguments)


def resigned(envelope, *signers):
    envelope.signatures = []
    for signer in signers or [OPERATOR]:
        envelope.sign(signer)
    return envelope


def fee_charged(landed):
    return xdr.TransactionResult.from_xdr(landed.result_xdr).fee_charged.int64


async def test_the_meter_counts_and_unused_fees_are_refunded(net):
    before = await net.balance(OPERATOR.public_key)
    envelope = await net.snapshot(fee=5000)
    landed = await net.land(envelope)
    meta = xdr.TransactionMeta.from_xdr(landed.result_meta_xdr).v4
    fees = meta.soroban_meta.ext.v1
    spent = (
        fees.total_non_refundable_resource_fee_charged.int64
        + fees.total_refundable_resource_fee_charged.int64
    )
    assert return_value(landed) == 1
    assert fees.rent_fee_charged.int64 > 0
    assert spent < envelope.transaction.soroban_data.resource_fee.int64 < XLM // 30
    assert fee_charged(landed) == spent + 100 == before - await net.balance(OPERATOR.public_key)
    created = [change.created.data.type.name for change in meta.operations[0].changes.ledger_entry_changes]
    assert created == ["CONTRACT_DATA", "TTL"]
    assert return_value(await net.land(await net.snapshot())) == 2


async def test_the_tariff_opens_by_ledger_time_and_its_error_has_a_name(net):
    rate, now = scval.to_uint32(12), int(time.time())
    early = await call(net, METER, "recalculate_tariff", rate, scval.to_uint64(now + 3600))
    simulation = await net.server.simulate_transaction(early.build())
    assert simulation.error.startswith("HostError: Error(Contract, #1)\n\nEvent log (newest first):")
    assert simulation.events and not simulation.transaction_data
    assert await net.invoke(METER, "recalculate_tariff", rate, scval.to_uint64(now - 3600)) == 12
    spec = await net.server.get_contract_spec(METER)
    (errors,) = [entry.udt_error_enum_v0 for entry in spec.entries if entry.udt_error_enum_v0]
    assert [(case.name, case.value.uint32) for case in errors.cases] == [(b"TooEarly", 1)]
    assert all(entry.function_v0.doc for entry in spec.entries if entry.function_v0)


async def test_another_source_needs_the_admins_signed_entry_and_can_use_it_once(net):
    (relayer,) = await net.new_accounts(1)
    arguments = scval.to_symbol("m"), scval.to_uint64(1)
    unsigned = await net.prepare(await call(net, METER, "snapshot", *arguments, source=relayer), relayer)
    assert await net.outcome(unsigned) == FAILED + "TRAPPED"

    (entry,) = unsigned.transaction.operations[0].auth
    signed = authorize_entry(entry, OPERATOR, await net.ledger() + 100, PASSPHRASE)
    builder = await net.builder(relayer)
    builder.append_invoke_contract_function_op(METER, "snapshot", arguments, auth=[signed])
    envelope = await net.prepare(builder, relayer)
    assert return_value(await net.land(envelope)) == 1
    envelope.transaction.sequence += 1
    assert await net.outcome(resigned(envelope, relayer)) == FAILED + "TRAPPED"
    assert await net.count("m", 1) == 1


async def test_the_native_asset_contract_moves_account_balances(net):
    (payee,) = await net.new_accounts(1)
    parties = scval.to_address(OPERATOR.public_key), scval.to_address(payee.public_key)
    before = await net.balance(OPERATOR.public_key)
    landed = await net.run(await call(net, NATIVE, "transfer", *parties, scval.to_int128(12_345)))
    assert (
        await net.balance(payee.public_key)
        == await net.read(NATIVE, "balance", parties[1])
        == 100 * XLM + 12_345
    )
    assert await net.balance(OPERATOR.public_key) == before - 12_345 - fee_charged(landed)
    ((event,),) = landed.events.contract_events_xdr
    assert scval.to_native(xdr.ContractEvent.from_xdr(event).body.v0.topics[0]) == "transfer"


async def test_a_call_that_fails_in_its_ledger_pays_and_says_why(net):
    latch = await net.deploy(LATCH)
    (loser,) = await net.new_accounts(1)
    second = await net.prepare(await call(net, latch, "close", source=loser), loser)
    await net.invoke(latch, "close")
    landed = await net.land(second)
    assert (landed.status.value, codes(landed.result_xdr)) == ("FAILED", FAILED + "TRAPPED")
    assert (
        100 < fee_charged(landed) == 100 * XLM - await net.balance(loser.public_key) < second.transaction.fee
    )
    last = xdr.DiagnosticEvent.from_xdr(landed.diagnostic_events_xdr[-1]).event.body.v0
    assert last.topics[1].error.contract_code.uint32 == 7
    await net.invoke(latch, "open")
    assert await net.invoke(latch, "close") is None


async def test_declared_resources_are_enforced(net):
    for at, (resource, amount) in enumerate([("instructions", 1000), ("write_bytes", 10)]):
        envelope = await net.snapshot(at)
        setattr(envelope.transaction.soroban_data.resources, resource, xdr.Uint32(amount))
        assert await net.outcome(resigned(envelope)) == FAILED + "RESOURCE_LIMIT_EXCEEDED"
    envelope = await net.snapshot(2)
    envelope.transaction.soroban_data.resources.footprint.read_write = []
    assert await net.outcome(resigned(envelope)) == FAILED + "TRAPPED"
    envelope = await net.snapshot(3)
    envelope.transaction.soroban_data.resource_fee.int64 //= 2
    assert await net.outcome(resigned(envelope)) == FAILED + "INSUFFICIENT_REFUNDABLE_FEE"
    assert [await net.count("m", at) for at in range(4)] == [0] * 4


async def test_work_is_metered(net):
    latch = await net.deploy(LATCH)
    used = []
    for turns in (0, 10_000):
        envelope = await net.prepare(await call(net, latch, "spin", scval.to_int32(turns)))
        used.append(envelope.transaction.soroban_data.resources.instructions.uint32)
    assert used[1] > used[0] + 10_000 * 4


async def test_unsound_soroban_transactions_are_refused(net):
    async def refusal(spoil):
        envelope = await net.snapshot()
        spoil(envelope.transaction, envelope.transaction.soroban_data)
        return await net.send(resigned(envelope))

    assert await refusal(lambda tx, data: setattr(tx, "soroban_data", None)) == "txMALFORMED"
    assert await refusal(lambda tx, data: tx.operations.append(tx.operations[0])) == "txMALFORMED"
    for spoil in [
        lambda tx, data: setattr(tx, "fee", 100),
        lambda tx, data: setattr(data, "resource_fee", xdr.Int64(1)),
        lambda tx, data: setattr(data.resources, "instructions", xdr.Uint32(400_000_001)),
        lambda tx, data: data.resources.footprint.read_only.extend(data.resources.footprint.read_write),
        lambda tx, data: setattr(
            data, "ext", xdr.SorobanTransactionDataExt(1, xdr.SorobanResourcesExtV0([xdr.Uint32(5)]))
        ),
    ]:
        assert await refusal(spoil) == "txSOROBAN_INVALID"


async def test_simulation_reports_what_it_cannot_run(net):
    for builder, message in [
        (await call(net, METER, "missing"), "Error(WasmVm, MissingValue)"),
        ((await call(net, METER, "count")).add_text_memo("hi"), "memo"),
        ((await net.builder()).append_upload_contract_wasm_op(b"not wasm"), "Error(WasmVm, InvalidAction)"),
        ((await net.builder()).append_account_merge_op(Keypair.random().public_key), "unsupported operation"),
        ((await net.builder()).append_restore_footprint_op(), "SorobanTransactionData must be provided"),
    ]:
        assert message in (await net.server.simulate_transaction(builder.build())).error
