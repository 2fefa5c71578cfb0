"""A program can tell why a call waits or ended by the reason's code, and the sentence says the same."""

import asyncio

import pytest

from soroban.orders import tariff
from soroban.rig import rigged
from starwheel.errors import Refused
from starwheel.model.actions import OpenChannels
from starwheel.model.call import Outcome
from starwheel.model.codec import decode, encode
from starwheel.model.reasons import Fault, Stage, reason_of
from starwheel.soroban.ports import NoReadableReply
from support import model_xdr as wire
from support.model_network import NETWORK, XLM, Faults


async def cause(rig, **changes):
    outcome = await rig.submitter.submit(rig.order(**changes))
    assert decode(encode(outcome), Outcome) == outcome
    return outcome.cause.code, str(outcome.cause)


async def awaited(rig, **changes):
    running = rig.submitter.submit(order := rig.order(**changes))
    await asyncio.sleep(360)
    cause = rig.progress[-1].waits_for
    rig.submitter.withdraw(order.id)
    assert (await running).status == "withdrawn"
    return cause.code, str(cause)


@rigged
async def test_a_server_that_is_down(rig):
    rig.network.offline = True
    assert await awaited(rig) == (Fault.RPC_SILENT, "The RPC server did not answer.")
    assert "will try again. The RPC server did not answer." in rig.stages()


@rigged
async def test_a_reply_that_a_browser_may_have_withheld_names_both_causes(rig):
    async def post(url, body):
        raise NoReadableReply

    rig.network.post = post
    with pytest.raises(Refused, match="did not answer, or it refuses cross-origin requests") as refusal:
        await rig.inspector.probe(NETWORK.url)
    assert reason_of(refusal.value).code is Fault.RPC_SILENT_OR_CLOSED


@rigged
async def test_a_server_that_goes_down_after_the_send(rig):
    rig.submitter.submit(rig.order())
    await rig.until_sent()
    rig.network.offline = True
    await asyncio.sleep(200)
    assert rig.progress[-1].stage == Stage.CHECKING(because=Fault.RPC_SILENT())


@rigged
async def test_a_server_that_is_overloaded(rig):
    async def post(url, body):
        return 503, url

    rig.network.post = post
    assert await awaited(rig) == (Fault.RPC_HTTP_ERROR, "The RPC server answered with HTTP 503.")


@rigged
async def test_a_server_that_lags(rig):
    rig.answer("simulateTransaction", {"error": "HostError: Error(Contract, #1)", "latestLedger": 1})
    assert await awaited(rig) == (Fault.RPC_LAGGING, "The RPC server is behind the network.")


@rigged
async def test_a_locked_key(rig):
    rig.keys.locked = True
    rig.submitter.submit(rig.order())
    await asyncio.sleep(10)
    assert rig.progress[-1].stage.code is Stage.AWAITING_KEY
    with pytest.raises(Refused) as refusal:
        await rig.inspector.channels(NETWORK, rig.address)
    assert reason_of(refusal.value).code is Fault.KEY_LOCKED


@pytest.mark.parametrize(
    ("limit", "fault", "words"),
    [
        ("max_fee", Fault.FEE_OVER_CEILING, "the job's fee ceiling"),
        ("daily_budget", Fault.FEE_OVER_BUDGET, "the key's daily budget"),
    ],
)
@rigged
async def test_a_fee_over_a_limit(rig, limit, fault, words):
    sentence = f"The fee would be 0.00501 XLM, which is over what is left of {words} (0.0001 XLM)."
    assert await awaited(rig, **{limit: 1_000}) == (fault, sentence)


@rigged
async def test_funds_that_are_short_or_missing(rig):
    rig.network.create_account(rig.address, XLM)
    assert (await awaited(rig, at=1))[0] is Fault.FEE_OVER_FUNDS
    assert (await cause(rig, at=2, operation=OpenChannels(1)))[0] is Fault.FUNDS_SHORT
    assert (await awaited(rig, at=3, address=rig.keys.add(b"absent")))[0] is Fault.NO_ACCOUNT


@rigged
async def test_the_contracts_own_refusal(rig):
    assert (await cause(rig, at=1, operation=tariff(7, 2**40)))[0] is Fault.CONTRACT_REFUSED_BY_NAME
    rig.answer("simulateTransaction", {"error": "HostError: Error(Contract, #77)", "latestLedger": 10**6})
    assert await cause(rig, at=2) == (Fault.CONTRACT_REFUSED, "The contract refused with error 77.")


@rigged
async def test_a_failure_that_cost_a_fee(rig):
    rig.network.faults = Faults(stale_simulation=1)
    assert await cause(rig) == (
        Fault.FAILED_IN_LEDGER,
        "The transaction failed in ledger 1003 with INVOKE_HOST_FUNCTION_TRAPPED.",
    )


@rigged
async def test_transactions_that_never_land(rig):
    never = "The network took none of 5 transactions in time."
    rig.network.faults = Faults(left_out=1)
    assert await awaited(rig, at=1) == (Fault.NEVER_TAKEN, never)
    invalid = {"status": "ERROR", "errorResultXdr": wire.refusal("txSOROBAN_INVALID"), "latestLedger": 0}
    rig.answer("sendTransaction", invalid)
    assert await cause(rig, at=2) == (
        Fault.NEVER_TAKEN,
        f"{never} The last was refused with txSOROBAN_INVALID.",
    )
    refusal = {"status": "ERROR", "errorResultXdr": wire.refusal("txBAD_AUTH"), "latestLedger": 0}
    rig.answer("sendTransaction", refusal)
    assert await cause(rig, at=3) == (
        Fault.SIGNATURE_TOO_WEAK,
        "The network refused: the key lacks the weight to sign for its account (txBAD_AUTH).",
    )


@rigged
async def test_a_call_that_is_too_late(rig):
    outcome = await rig.submitter.submit(rig.order(start_by=int(rig.clock()) - 1))
    assert outcome == Outcome("withdrawn", cause=Fault.TOO_LATE())


@rigged
async def test_an_unknown_outcome_keeps_the_reason_behind_it(rig):
    rig.network.retention = 100
    rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    await rig.crash()
    await asyncio.sleep(3_600)
    outcome = await rig.submitter.submit(order)
    assert outcome.cause == Fault.MAY_HAVE_LANDED(because=Fault.HISTORY_GONE())
    assert str(outcome.cause) == (
        "The transaction may have landed. The RPC server no longer keeps the ledgers that it could be in."
    )


@rigged
async def test_an_unexpected_error_is_named_only_by_its_type(rig):
    async def post(url, body):
        raise RuntimeError(url)

    rig.network.post = post
    assert await cause(rig) == (Fault.UNEXPECTED, "Starwheel met an unexpected RuntimeError.")
