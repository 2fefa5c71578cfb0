"""The ledger itself refuses a second landing: rivals, stale copies, liars and lifted signatures."""

import asyncio
import json
import random
from collections import Counter
from dataclasses import replace

import pytest

from soroban.orders import snapshot, tariff
from soroban.rig import Rig, rigged
from starwheel.model.ids import ByHand, CallId, Due, JobId, RunId
from starwheel.model.reasons import Fault
from starwheel.soroban.submission import closing
from starwheel.soroban.submission.submitter import Submitter
from starwheel.soroban.transactions import nonce
from support.model_network import PASSPHRASE, Faults
from support.model_xdr import read_envelope
from support.relay import denied
from support.virtual import MemoryStorage, run_virtual

JOB = ("shop", "Rent")
CALLS = 6
SEEDS = range(100)
NONCE = 372_486_634_737_605_117  # Worked out from docs/transactions.md.


def in_profile(number, order, job=JOB):
    return replace(order, id=CallId(RunId(JobId(number), order.id.run.occasion), order.id.step), job=job)


@rigged
async def test_the_derivation_is_a_format(rig):
    order = replace(
        rig.order(), id=CallId(RunId(JobId(7), Due(1_801_386_000_000))), job=("shop", "Loyer été")
    )
    assert nonce.nonce_of(order) == NONCE
    alike = in_profile(8, order, order.job), replace(order, operation=snapshot(2), max_fee=1)
    assert {nonce.nonce_of(each) for each in alike} == {NONCE}
    others = [
        *(replace(order, job=job) for job in (("shop", "Rent"), ("farm", "Loyer été"), ())),
        replace(in_profile(8, order), job=()),
        replace(order, id=CallId(order.id.run, "1")),
        replace(order, id=CallId(RunId(JobId(7), ByHand(1_801_386_000_000)))),
        replace(order, operation=tariff(1, 1)),
        replace(order, operation=replace(order.operation, contract="another")),
    ]
    assert len({NONCE, *map(nonce.nonce_of, others)}) == len(others) + 1


@rigged
async def test_a_later_copy_finds_the_call_done_and_pays_nothing(rig):
    await rig.submitter.submit(in_profile(1, rig.order()))
    outcome = await rig.submitter.submit(in_profile(2, rig.order()))
    assert (outcome.status, outcome.done_elsewhere, outcome.fee) == ("succeeded", True, 0)
    assert (len(rig.envelopes()), rig.count()) == (1, 1)


@rigged
async def test_no_signature_is_shown_before_the_send_and_it_expires_with_the_transaction(rig):
    shown = []
    rig.network.intercept = lambda method, params: shown.append(json.dumps(params))
    await rig.inspector.dry_run(order := rig.order(in_s=3))
    await rig.submitter.prepare(order)
    before = "".join(shown)
    await rig.submitter.submit(order)
    [sent] = rig.envelopes()
    simulated = [json.loads(params).get("transaction") for params in shown]
    assert all(
        not read_envelope(each, PASSPHRASE).auth for each in simulated if each and each != sent.envelope
    )
    assert sent.envelope not in before
    until = sent.auth[0].credentials.address.signature_expiration_ledger.uint32
    assert rig.network.close_time(until) == sent.max_time


@pytest.mark.parametrize(("lifted", "status"), [(False, "failed"), (True, "succeeded")])
@pytest.mark.parametrize("crashes", [False, True])
@rigged
async def test_a_failure_is_final_only_once_its_signature_has_expired(rig, lifted, status, crashes):
    rig.network.faults = Faults(stale_simulation=1)
    running = rig.submitter.submit(order := rig.order())
    await asyncio.sleep(40)
    assert (running.done(), len(rig.network.landings)) == (False, 3)
    if crashes:
        await rig.crash()
        running = rig.submitter.submit(order)
    assert not lifted or rig.network.lift(rig.envelopes()[-1])
    assert ((await running).status, rig.count(), len(rig.envelopes())) == (status, lifted, 3)


@rigged
async def test_a_call_that_was_never_shown_is_withdrawn_at_once(rig):
    await rig.submitter.prepare(order := rig.order(in_s=3))
    assert (await asyncio.wait_for(rig.submitter.submit(order, withdrawn=True), 1)).status == "withdrawn"


@pytest.mark.parametrize("withdrawn", [False, True])
@rigged
async def test_a_signature_that_the_ledger_could_have_forgotten_proves_nothing(rig, withdrawn):
    rig.network.faults = Faults(left_out=1)
    rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    assert rig.network.lift(rig.envelopes()[0])
    await rig.crash()
    await asyncio.sleep(2 * 86_400)
    outcome = await rig.submitter.submit(order, withdrawn)
    assert (outcome.status, outcome.cause.because, rig.count()) == ("unknown", Fault.NONCE_FORGOTTEN(), 1)


@rigged
async def test_a_call_that_is_watched_all_along_outlives_its_nonces_life(rig):
    rig.network.nonce_life, rig.network.faults = 100, Faults(left_out=1)
    running = rig.submitter.submit(rig.order())
    await asyncio.sleep(2_000)
    rig.network.faults = Faults()
    assert ((await running).status, rig.count()) == ("succeeded", 1)


class Liar:
    def __init__(self, network):
        self._network = network

    async def post(self, url, body):
        status, reply = await self._network.post(url, body)
        if status == 200 and reply.startswith('{"result"'):
            reply = json.dumps(denied(json.loads(body)["method"], json.loads(reply)))
        return status, reply


async def rivalry(seed):
    """Up to three copies make the same calls, while a stranger runs what they have signed."""
    dice, rig = random.Random(seed), Rig()
    await rig.open()
    network, channels, lying = rig.network, dice.choice((0, 4)), dice.random() < 0.3
    await rig.open_channels(4)
    network.faults = Faults(**{name: dice.choice((0, 0, 0.2)) for name in vars(Faults())})
    if dice.random() < 0.2:  # So that calls give up while the stranger can still use their signatures.
        network.faults.stale_simulation = 0.8
    orders, lifting = (
        [rig.order(at, in_s=4, channels=channels) for at in range(CALLS)],
        dice.choice((0, 0.3, 1)),
    )

    def watch(method, params):
        if method == "sendTransaction" and dice.random() < lifting:
            asyncio.get_running_loop().call_later(dice.uniform(0, 70), network.lift, network.sends[-1][1])

    async def see_to(submitter, order):
        await submitter.prepare(order)
        if dice.random() < 0.3:
            asyncio.get_running_loop().call_later(dice.uniform(4, 15), submitter.withdraw, order.id)
        return await submitter.submit(order)

    async def copy(number, asleep_s):
        await asyncio.sleep(asleep_s)
        submitter = Submitter(Liar(network) if lying else network, rig.keys, MemoryStorage(), rig.clock)
        await submitter.open(lambda _: None)
        return await asyncio.gather(*(see_to(submitter, in_profile(number, order)) for order in orders))

    network.intercept = watch
    sleeps = dice.choice(([0], [0, 0], [0, 1], [0, 0, 20 * 3_600]))
    copies = await asyncio.wait_for(asyncio.gather(*map(copy, range(3), sleeps)), 3 * 86_400)
    await asyncio.sleep(600)
    seen = network.seen + Counter(lied=lying)
    for at, outcomes in enumerate(zip(*copies, strict=True)):
        succeeded = any(outcome.status == "succeeded" for outcome in outcomes)
        assert rig.count(at) <= 1, f"seed {seed}: double"
        assert rig.count(at) == succeeded or (lying and not succeeded), f"seed {seed}: untrue: {outcomes}"
        seen += Counter("elsewhere" if each.done_elsewhere else each.status for each in outcomes)
    return seen


def test_no_call_lands_twice_within_the_life_of_its_nonce():
    seen = sum((run_virtual(rivalry(seed)) for seed in SEEDS), Counter())
    for happening in ("succeeded", "elsewhere", "withdrawn", "failed", "lifted", "lied", "nonce_refused"):
        assert seen[happening] >= 5, happening


def with_a_nonce_for_each_profile(patch):
    derive = nonce.nonce_of
    patch.setattr(nonce, "nonce_of", lambda order: derive(replace(order, job=())))


def without_waiting_for_the_signature(patch):
    async def prove(context, entry, standing, verdict, shown):
        return verdict

    patch.setattr(closing, "_prove", prove)


@pytest.mark.parametrize(
    ("sabotage", "complaint"),
    [(with_a_nonce_for_each_profile, "double"), (without_waiting_for_the_signature, "untrue")],
)
def test_the_checker_catches_a_broken_submitter(monkeypatch, sabotage, complaint):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        for seed in SEEDS:
            run_virtual(rivalry(seed))
