"""Daily caps in the settings, in orders and in backups."""

import json

from starwheel.api.commands import SetCap, SetNetwork
from starwheel.model.reasons import Paying
from starwheel.model.settings import Payer
from support.backups import backup_of, restore
from support.treasury import PAYDAY, USD, Treasury, people
from support.world import DAY, HOUR, OPERATOR, virtual


@virtual
async def test_a_cap_and_the_days_spending_travel_in_a_backup():
    source, target = Treasury(), Treasury()
    for world, tokens in ((source, {USD.contract: 2**100}), (target, {USD.contract: 1, "other": 2})):
        await world.load()
        today = {"day": int(world.now() // DAY), "fees": 0, "tokens": tokens}
        world.tables.setdefault("accounts", {})[key := f"spent/{OPERATOR}/p"] = json.dumps(today)
    await source.send(SetCap(Payer(), "usd", "012.50"))
    await restore(target, await backup_of(source))
    assert target.page.state.settings.key("operator").daily_caps == {"sandbox": {USD.contract: "12.5"}}
    assert json.loads(target.tables["accounts"][key])["tokens"] == {USD.contract: 2**100, "other": 2}
    await target.send(SetCap(Payer(), "usd", None))
    assert target.page.state.settings.key("operator").daily_caps == {}


async def payday_under_another_name(cap, payees):
    """The cap is set on one name of the network, and the payout runs on another."""
    world = Treasury()
    await world.load()
    await world.send(SetNetwork("again", "https://rpc.invalid", world.network.passphrase))
    await world.send(SetCap(Payer(), "usd", cap))
    await world.payout(people(payees), network="again", contract=USD.contract)
    await world.until(PAYDAY + HOUR)
    return world


@virtual
async def test_another_name_for_the_network_has_the_same_cap():
    world = await payday_under_another_name(cap="500", payees=1)
    assert [order.daily_caps for order in world.sent] == [{USD.contract: "500"}]


@virtual
async def test_a_payout_over_the_cap_of_another_name_for_its_network_pays_nobody():
    world = await payday_under_another_name(cap="0.5", payees=3)
    [job] = world.page.state.listed()
    assert not world.sent and job.run.waits_for.code is Paying.OVER_CAP


@virtual
async def test_the_payments_that_a_restore_brings_are_added_to_the_days_own():
    source, target = Treasury(), Treasury()
    await source.payout(people(2))
    await target.load()
    await source.until(PAYDAY + HOUR)
    key = f"spent/{OPERATOR}/{source.network.passphrase}"
    for world, units in ((source, 2_000), (target, 700)):
        today = {"day": PAYDAY // DAY, "fees": 0, "tokens": {USD.contract: units}}
        world.tables["accounts"][key] = json.dumps(today)
    for _ in range(2):
        await restore(target, await backup_of(source))
        assert json.loads(target.tables["accounts"][key])["tokens"] == {USD.contract: 2_700}
