"""A call that another Starwheel has made is no failure, but the operator and the handler are told."""

import pytest

from starwheel import Refused
from starwheel.model.call import Outcome
from starwheel.model.events import Emitted
from starwheel.model.reasons import Fault
from support.payroll import Payroll, pay
from support.world import HOUR, START, virtual


@pytest.mark.parametrize(
    ("use", "state", "words"),
    [
        (lambda receipt: receipt.fee, "succeeded", "Another Starwheel seems to hold this job"),
        (lambda receipt: receipt.value, "partial", "what it returned is not known"),
        (lambda receipt: receipt.events, "partial", "what it returned is not known"),
        (list, "partial", "what it returned is not known"),
    ],
)
@virtual
async def test_it_is_alerted_and_has_no_value(use, state, words):
    async def rent(job):
        use(await job.invoke("meter", "transfer", {"to": "x"}))

    world = Payroll(rent)
    world.answer = lambda order: Outcome("succeeded", cause=Fault.DONE_ELSEWHERE())
    await world.begin_with()
    await world.run(HOUR)
    assert world.history() == [(0, state, 1)]
    assert words in str(world.outside.notifications)


@virtual
async def test_any_other_receipt_has_its_events_and_still_unpacks_into_three():
    async def rent(job):
        receipt = await job.invoke("meter", "transfer", {"to": "x"})
        seen.append((*receipt, receipt.events[0]["amount"]))

    world, seen = Payroll(rent), []
    world.answer = lambda order: Outcome(
        "succeeded", 9, "ab", value=1, events=[Emitted("", "paid", {"amount": 5})]
    )
    await world.begin_with()
    await world.run(HOUR)
    assert seen == [("ab", 1, 9, 5)]


@virtual
async def test_a_retry_keeps_the_name_under_which_its_run_began():
    world = Payroll(pay)
    await world.load()
    await world.create("every 1h", name="Rent", args={"to": "x"})
    world.refuses = {"x"}
    await world.run(HOUR + 30_000)
    await world.command("edit", id=1, fields={"name": "Lease"})
    await world.retry(world.job(1).last_run.at)
    assert [order.job[1] for order in world.sent] == ["Rent", "Rent", "Lease"]


@virtual
async def test_an_unnamed_task_is_known_alike_in_any_profile_and_apart_from_every_other():
    async def names_in_a_profile(*payees):
        world = Payroll(pay)
        app = (await world.load()).apps.app("a")
        for payee in payees:
            app.task(START + HOUR, pay, [[payee]])
        names = [job.definition.name for job in world.page.state.listed()]
        world.crash()
        return names

    ann, bob, bob_again = await names_in_a_profile("ann", "bob", "bob")
    assert await names_in_a_profile("bob") == [bob]
    assert len({ann, bob, bob_again}) == 3


@virtual
async def test_a_name_is_not_used_twice_for_one_time():
    async def quick(job):
        names.append(world.job(job.id()).definition.name)

    world, names = Payroll(quick), []
    app = (await world.load()).apps.app("a")
    for name in ("payout", None, None):
        app.task(START, quick, name=name)
        await world.run(500)
    assert len(set(names)) == 3
    with pytest.raises(Refused, match="has just run for that time"):
        app.task(START, quick, name="payout")
