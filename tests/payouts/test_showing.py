"""What the tables, the exports, the import, the log and a search make of amounts and payees."""

import csv
import io
import logging

from starwheel.api.queries import ListRuns
from starwheel.model.fields import read_definition
from starwheel.model.history import RunFilter
from starwheel.model.search import matches_job
from starwheel.model.spending import deed, token_of
from starwheel.model.words import shortened
from starwheel.monitoring.digests import Digest
from starwheel.service.logs import log_run
from starwheel.ui.model.attention import needs_attention
from starwheel.ui.model.exports import as_csv_file
from starwheel.ui.model.imports import differences
from starwheel.ui.model.status import job_status, result_of, run_status
from support.treasury import PAYDAY, Treasury, address, payee, people
from support.world import HOUR, MINUTE, OPERATOR, virtual


@virtual
async def test_a_run_that_paid_some_says_how_many_and_how_much_everywhere(caplog):
    world = Treasury()
    world.untrusting = {address(3), address(7)}
    await world.payout(people(25))
    await world.run(MINUTE)
    state = world.page.state
    job = state.jobs[1]
    assert deed(job.definition.action, token_of(job.definition, state.settings)) == "pay 250 USD to 25 payees"
    assert job_status(job, state).word == "At risk"
    [notice] = needs_attention(state, world.now(), "UTC")
    assert "2 payees cannot receive it" in notice.detail

    await world.until(PAYDAY + HOUR)
    run, told = (
        await world.payday(),
        "Paid 23 of 25: 230 USD of 250 USD. The account has no trustline for USD.",
    )
    assert (run_status(run).word, result_of(run)) == ("23 of 25 paid", told)
    assert "“Payroll” paid 23 of 25." in [each.title for each in needs_attention(state, world.now(), "UTC")]
    (digest := Digest()).add_run(run)
    assert digest.lines == [f"Payroll: {told}"]
    with caplog.at_level(logging.INFO):
        log_run(run)
    assert caplog.records[-1].starwheel["paid"] == "230 USD of 250 USD"

    async def records():
        yield run, await world.payments()

    rows = csv.DictReader(io.StringIO(await as_csv_file(records(), state.settings)))
    assert [(row["amount"], row["token"]) for row in rows] == [("10", "USD")] * 25

    world.untrusting = set()
    await world.retry()
    run = await world.payday()
    assert (run_status(run).word, result_of(run)) == ("Succeeded", "Paid 250 USD to 25 payees.")


@virtual
async def test_a_waiting_payout_says_why():
    world = Treasury()
    world.balances[OPERATOR] = 2_050
    await world.payout(people(3))
    await world.until(PAYDAY + HOUR)
    state, why = world.page.state, f"It needs 30 USD, and {shortened(OPERATOR)} has 20.50 USD."
    assert job_status(state.jobs[1], state) == ("Waiting", "warn", why)
    assert result_of(await world.payday()) == why


@virtual
async def test_a_payee_is_found_among_jobs_and_in_a_run_longer_than_a_page_reads():
    world, last = Treasury(), payee(1_100, name="Zoë Müller", reference="INV-77")
    world.untrusting = set(map(address, range(1_101)))  # So that the run is recorded, and nothing is sent.
    await world.payout([*people(1_100), last])
    await world.until(PAYDAY + HOUR)
    state = world.page.state
    for search, is_found in {
        "zoë MÜLLER": True,
        "inv-77": True,
        last["to"]: True,
        shortened(last["to"]): True,
        "payroll zoë": True,
        "zoë nobody": False,
        address(5_000): False,
    }.items():
        assert matches_job(state.jobs[1], search, state.settings) == is_found, search
        assert len((await world.send(ListRuns(RunFilter(search=search)))).runs) == is_found, search


@virtual
async def test_an_import_names_the_payees_that_differ():
    world = Treasury()
    await world.payout(people(3))
    await world.run(MINUTE)
    [exported] = await world.command("export")
    filed = read_definition(exported | {"payees": [*people(2), payee(2, "100")], "from": address(9)})
    whom = f"Person 2 {shortened(address(2))}"
    assert differences(filed, world.page.state.jobs[1], world.page.state.settings) == [
        ("from", "none", address(9)),
        ("payees", f"3 payees, with 10 USD to {whom}", f"3 payees, with 100 USD to {whom}"),
    ]
