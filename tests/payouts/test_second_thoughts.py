"""Lists that are mended in awkward ways, and runs that are made up for by hand."""

import pytest

from starwheel import Refused
from starwheel.model import mending
from starwheel.model.reasons import Doubt
from starwheel.scheduler import results
from support.backups import backup_of, move_out, restore
from support.treasury import PAYDAY, ServiceTreasury, Treasury, address, payee, people
from support.world import HOUR, SECOND, virtual

ACCOUNT = "GA7QYNF7SOWQ3GLR2BGMZEHXAVIRZA4KVWLTJJFC7MGXUA74P7UJVSGZ"
MUXED = "MA7QYNF7SOWQ3GLR2BGMZEHXAVIRZA4KVWLTJJFC7MGXUA74P7UJUAAAAAAAAAAAACJUQ"
ADA, CY = payee(0, reference="1"), payee(2, reference="2")


async def with_cy_unpaid(payees):
    world = Treasury()
    world.untrusting = {CY["to"]}
    await world.payout(payees)
    await world.until(PAYDAY + HOUR)
    world.untrusting.clear()
    world.sent.clear()
    return world


def paid_since(world):
    return [order.operation.args["to"] for order in world.sent]


@pytest.mark.parametrize(
    ("first", "mended", "paid"),
    [
        ([ADA, CY], [CY | {"to": address(8), "reference": "1"}], [address(8)]),
        (
            [ADA, CY],
            [CY | {"to": address(8), "reference": "1"}, ADA | {"to": address(9), "reference": "2"}],
            [address(8)],
        ),
        ([{"to": ACCOUNT, "amount": "10"}, CY], [{"to": MUXED, "amount": "10"}, CY], [CY["to"]]),
    ],
    ids=["renumbered", "references swapped", "muxed"],
)
@virtual
async def test_a_row_is_still_recognised(first, mended, paid):
    world = await with_cy_unpaid(first)
    await world.relist(mended)
    await world.retry()
    assert paid_since(world) == paid


@pytest.mark.parametrize(
    "row",
    [ADA | {"reference": "copy"}, {"to": ADA["to"], "amount": "10"}, payee(9)],
    ids=["a copy", "a nameless copy", "a stranger"],
)
@virtual
async def test_an_equal_amount_does_not_put_someone_else_in_an_unpaid_rows_place(row):
    world = await with_cy_unpaid([ADA, CY])
    await world.relist([ADA, row])
    assert ((await world.retry()).said.code, world.sent) == (Doubt.LIST_CHANGED, [])


@virtual
async def test_a_row_that_was_taken_off_the_list_is_new_when_it_comes_back():
    world = await with_cy_unpaid([ADA, payee(5), CY, CY | {"reference": "twice"}])
    world.untrusting = {CY["to"]}
    await world.relist([ADA, payee(5), CY])
    await world.retry(confirmed=True)
    await world.relist([ADA, payee(5), CY, CY | {"reference": "twice"}])
    assert (await world.retry()).said.code is Doubt.LIST_CHANGED


@virtual
async def test_a_changed_list_does_not_hide_that_run_now_has_paid_everyone():
    world = await with_cy_unpaid([ADA, CY])
    await world.relist([ADA, CY, payee(9)])
    await world.act("run_now", 1, confirmed=True)
    await world.run(HOUR)
    assert world.received(3) == [2_000, 0, 1_000]
    said = (await world.retry()).said
    assert said.find(Doubt.MADE_UP_SINCE) and "has gained 1 row" in str(said)


@virtual
async def test_a_list_that_is_on_record_cannot_be_edited_while_its_run_waits_after_a_crash():
    world = Treasury()
    await world.payout(people(25))
    await world.until(PAYDAY + 21 * SECOND)
    world.lumens = 0
    await world.load()
    await world.run(HOUR)
    mended = [*people(24), payee(24, to=address(30))]
    with pytest.raises(Refused, match="Pause the job first"):
        await world.relist(mended)
    await world.act("pause", 1)
    await world.run(SECOND)
    await world.relist(mended)
    world.lumens = 10**9
    await world.act("resume", 1)
    await world.run(HOUR)
    assert world.received(31) == [1_000] * 24 + [0] * 6 + [1_000]


def counting(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(None) or real(*args))
    return calls


@virtual
async def test_rows_that_are_all_alike_are_paired_in_linear_time(monkeypatch):
    rows = [CY | {"reference": f"January {number}"} for number in range(200)]
    world = await with_cy_unpaid(rows)
    await world.relist([row | {"reference": f"{row['reference']}b"} for row in rows])
    looks = counting(monkeypatch, mending, "payee_of")
    await world.retry()
    assert len(world.sent) == 200 and len(looks) < 20 * 200


@virtual
async def test_a_retry_that_is_stopped_does_not_compare_each_payee_with_every_other(monkeypatch):
    world = await with_cy_unpaid([ADA, CY])
    world.outside.reachable, searches = False, counting(monkeypatch, results, "is_superseded")
    await world.retry()
    await world.act("stop", 1)
    await world.run(HOUR)
    assert ((await world.payday()).state, searches) == ("partial", [])


@virtual
async def test_two_invoices_whose_references_were_swapped_are_asked_about():
    world, small, large = Treasury(), payee(0, "10", reference="A"), payee(0, "20", reference="B")
    await world.payout([small, payee(1), large])
    await world.until(PAYDAY + 3 * SECOND)
    await world.act("stop", 1)
    await world.run(HOUR)
    await world.relist([small | {"reference": "B"}, payee(1), large | {"reference": "A"}])
    assert ((await world.retry()).said.code, world.received(1)) == (Doubt.ROWS_SWAPPED, [1_000])


@virtual
async def test_a_retry_in_another_token_is_asked_about():
    world = await with_cy_unpaid([ADA, CY])
    await world.command("edit", id=1, fields={"contract": f"EUR:{address(9)}"})
    assert ((await world.retry()).said.code, world.sent) == (Doubt.OTHER_TOKEN, [])


@pytest.mark.parametrize("how", ["backup", "move"])
@virtual
async def test_a_run_that_is_half_paid_travels(how):
    tab = Treasury()
    await tab.payout(people(25))
    await tab.until(PAYDAY + 21 * SECOND)
    file = await (move_out(tab) if how == "move" else backup_of(tab))
    await tab.run(HOUR)
    tab.crash()
    service = ServiceTreasury()
    service.balances = tab.balances
    await service.load()
    await restore(service, file)
    await service.run(HOUR)
    assert service.received(25) == [1_000] * 25
    assert len(service.sent) == (17 if how == "move" else 0)
    assert not (await service.retry()).changed
