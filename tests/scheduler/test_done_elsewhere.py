"""A call that another Starwheel has made is no failure, but the operator and the handler are told."""

import pytest

from starwheel.model.call import Outcome
from starwheel.model.reasons import Fault
from support.payroll import Payroll, pay
from support.world import HOUR, virtual


@pytest.mark.parametrize(
    ("use", "state", "words"),
    [
        (lambda receipt: receipt.fee, "succeeded", "Another Starwheel seems to hold this job"),
        (lambda receipt: receipt.value, "partial", "what it returned is not known"),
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
async def test_a_retry_keeps_the_name_under_which_its_run_began():
    world = Payroll(pay)
    await world.load()
    await world.create("every 1h", name="Rent", args={"to": "x"})
    world.refuses = {"x"}
    await world.run(HOUR + 30_000)
    await world.command("edit", id=1, fields={"name": "Lease"})
    await world.retry(world.job(1).last_run.at)
    assert [order.job[1] for order in world.sent] == ["Rent", "Rent", "Lease"]
