"""The checks before a job is saved, and on a key's funds."""

import pytest

from starwheel import Refused
from starwheel.api.queries import CheckJobs, CheckLoad, DryRun, GetFunds
from starwheel.model.call import Outcome
from starwheel.model.readings import Account, Simulation
from starwheel.model.reasons import Fault, Forecast
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from support.records import contract_job
from support.world import HOUR, MINUTE, START, World, virtual

XLM = 10_000_000
LATER = contract_job("job", "every 1h", contract="meter", function="count", start=START + 10**11)


def answering(answer):
    async def method(*_):
        if isinstance(answer, Exception):
            raise answer
        return answer

    return method


@virtual
async def test_cost_counts_from_the_first_run_and_warns_of_the_limits():
    world = World()
    await world.load()

    async def trial(fee, budget):
        await world.command("set_budget", key="operator", stroops=budget)
        world.outside.dry_run = answering(Simulation(None, fee, [], False))
        return await world.send(DryRun(LATER))

    assert (await trial(XLM, 24 * XLM)).warning is None
    assert "daily budget" in str((await trial(XLM, 23 * XLM)).warning)
    assert (await trial(2 * XLM, 99 * XLM)).warning == Forecast.FEE_OVER_CEILING(fee=2 * XLM, ceiling=XLM)


@virtual
async def test_an_outage_is_not_taken_for_a_refusal_of_the_call():
    world, outage = World(), Fault.RPC_HTTP_ERROR(status=503)
    await world.load()
    world.outside.dry_run = answering(Refused(outage))
    assert (await world.send(DryRun(LATER))).refusal == Forecast.UNCHECKED(outage, network="sandbox")


@virtual
async def test_the_networks_refusal_is_an_answer_and_a_mistake_in_the_job_is_refused():
    world, refusal = World(), Fault.CONTRACT_REFUSED(number=1)
    await world.load()
    world.outside.dry_run = answering(Refused(refusal))
    assert (await world.send(DryRun(LATER))).refusal == refusal
    world.outside.dry_run = answering(Refused("No such function.", "function"))
    with pytest.raises(Refused, match="No such function"):
        await world.send(DryRun(LATER))
    lacks = await world.send(CheckJobs([LATER, contract_job("job", "@daily", contract="gone", function="f")]))
    assert (lacks[0], str(lacks[1])) == (None, "There is no alias 'gone' on sandbox. Add it in Settings.")


@pytest.mark.parametrize(
    ("schedule", "others", "accounts", "warning"),
    [
        ("every 5s", 0, 1, ""),
        ("every 5s", 1, 1, "Give it 2 channel accounts"),
        ("every 5s", 1, 2, ""),
        ("0 9 * * *", 99, 1, "the last waits about 8 min 15 s"),
        ("0 9 * * *", 99, 50, ""),
    ],
)
@virtual
async def test_throughput(schedule, others, accounts, warning):
    world = World()
    await world.load()
    await world.command("set_channels", payer={}, count=accounts)
    for number in range(others):
        await world.create(schedule, name=str(number))
    found = await world.send(CheckLoad(Trigger(schedule), Payer()))
    assert warning in str(found) and bool(found) == bool(warning)


@pytest.mark.parametrize(
    ("spendable", "spent", "title"),
    [(169, 0, None), (168, 0, "is running low"), (169, 25, "has used its daily budget")],
)
@virtual
async def test_a_key_is_low_when_it_will_not_last_a_week(spendable, spent, title):
    world = World()
    page = await world.load()
    world.answer = lambda order: Outcome("succeeded", XLM)
    world.outside.account = answering(Account(True, 0, spendable * XLM, spent * XLM))
    await world.create("every 1h")
    await world.run(HOUR + MINUTE)
    [payer] = page.state.payers()
    trouble = (await world.send(GetFunds(payer))).trouble
    assert (trouble and str(trouble)) == (title and f"The key “operator” {title} on sandbox.")
