"""Whole payouts: the real process, its scheduler and submitter, and the real host."""

import asyncio
import re
import time
from argparse import Namespace
from contextlib import nullcontext

import pytest
from stellar_sdk import Keypair, TransactionEnvelope

from starwheel.api.queries import GetRun
from starwheel.errors import Refused
from starwheel.host.commands import resolve
from starwheel.model.call import Outcome
from support.sandbox import ISSUER, NATIVE, OPERATOR, USD, Client, make_payees
from support.service import Service
from support.treasury import PAYDAY, Treasury, people
from support.waiting import until
from support.world import HOUR, virtual

ONE = 10**7
CLERK = Keypair.random()
OPERATORS, CLERKS = ({"key": key, "network": "sandbox"} for key in ("operator", "clerk"))
CONFIG = '[keys.clerk]\nsecret_env = "SEED"\ndaily_caps.sandbox.usd = 100'


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("payouts")
    with Service(folder, config=CONFIG, env={"SEED": CLERK.secret}, ledger_seconds=0.2) as service:
        service.wait_for_sandbox()
        yield service


@pytest.fixture
def client(service):
    return Client(f"{service.url}rpc", service.operator_token)


def payout(name, payees, **fields):
    rows = [{"to": to, "amount": amount} for to, amount in payees.items()]
    far_off = {"schedule": "0 9 1 1 *", "start": "2090-01-01T00:00:00Z"}
    return {"name": name, "kind": "payout", "contract": "usd", "payees": rows, **far_off, **fields}


def start(service, job):
    job_id = service.ask("create", job=job)
    service.ask("act", action="run_now", ids=[job_id])
    return job_id


def run_of(service, job_id, condition=lambda run: run["ended"]):
    def found():
        runs = service.ask("runs")["runs"]
        return next((run for run in runs if run["id"].startswith(f"{job_id}@") and condition(run)), None)

    return until(found, 90, "the run")


def held(client, addresses, token=USD):
    return [asyncio.run(client.units(address, token)) for address in addresses]


def test_a_payroll_on_channels_pays_all_who_can_receive_and_a_retry_pays_the_rest(service, client):
    run_of(service, service.ask("resize_channels", payer=OPERATORS, count=8))
    bare, (exchange,) = asyncio.run(client.new_accounts(2)), asyncio.run(client.new_payees(1))
    asyncio.run(client.require_memo(exchange))
    addresses = [*make_payees(service, 22), *(key.public_key for key in (*bare, exchange))]
    owed = [(1_000 + number) * ONE + 1 for number in range(25)]
    (before,) = held(client, [OPERATOR.public_key])

    job = start(service, payout("Payroll", {to: f"{1_000 + n}.0000001" for n, to in enumerate(addresses)}))
    run = run_of(service, job)
    calls = service.ask("calls", run=run["id"])
    assert [call["outcome"]["cause"]["code"] for call in calls[22:]] == [
        *("Paying.NO_TRUSTLINE", "Paying.NO_TRUSTLINE", "Paying.NEEDS_MEMO")
    ]
    assert run["state"] != "succeeded" and "22 of 25" in run["cause"]["text"]
    assert len({call["outcome"]["ledger"] for call in calls[:22]}) < 22
    assert held(client, [*addresses[:22], addresses[24], OPERATOR.public_key]) == [
        *owed[:22],
        0,
        before - sum(owed[:22]),
    ]

    for key in bare:
        asyncio.run(client.trust(key))
    asyncio.run(client.require_memo(exchange, False))
    service.ask("retry", runs=[run["id"]])
    run_of(service, job, lambda run: run["state"] == "succeeded")
    assert held(client, [*addresses, OPERATOR.public_key]) == [*owed, before - sum(owed)]


def test_a_payout_in_lumens_costs_its_total_and_its_fees(service, client):
    addresses = [key.public_key for key in asyncio.run(client.new_accounts(3, xlm="1"))]
    before = asyncio.run(client.balance(OPERATOR.public_key))
    run = run_of(
        service, start(service, payout("Lumens", dict.fromkeys(addresses, "2.5"), contract="native"))
    )
    assert (run["state"], held(client, addresses, NATIVE)) == ("succeeded", [35_000_000] * 3)
    assert asyncio.run(client.balance(OPERATOR.public_key)) == before - 75_000_000 - run["tally"]["fee"]


def test_a_key_that_holds_only_fees_pays_from_an_allowance_within_its_cap(service, client):
    (treasury,), addresses = asyncio.run(client.new_payees(1)), make_payees(service, 3)
    asyncio.run(client.issue(treasury.public_key, "500"))
    service.ask("fund", payer=CLERKS)
    job = payout("Grants", dict.fromkeys(addresses, "30"), owner="clerk", **{"from": treasury.public_key})
    assert service.ask("check_payout", job=job)["shortage"]["code"] == "Paying.ALLOWANCE_SHORT"

    asked = {"payer": CLERKS, "token": "usd", "amount": "200", "until": int(time.time() + 86_400) * 1000}
    for holder, words in ((CLERK.public_key, "own account"), (USD, "starts with G")):
        with pytest.raises(Refused, match=words):
            service.ask("approval", holder=holder, **asked)
    approval = service.ask("approval", holder=treasury.public_key, **asked)
    envelope = TransactionEnvelope.from_xdr(approval["xdr"], approval["passphrase"])
    envelope.sign(treasury)
    assert asyncio.run(client.land(envelope)).status.value == "SUCCESS"

    assert run_of(service, start(service, job))["state"] == "succeeded"
    assert held(client, [*addresses, treasury.public_key]) == [30 * ONE] * 3 + [410 * ONE]
    holding = service.ask("check_payout", job=job)["holding"]
    assert holding["allowance"] == 110 * ONE and holding["expires"]
    run = run_of(service, start(service, job | {"name": "Again"}), lambda run: run["waits_for"])
    assert "daily cap has 10 USD left" in run["waits_for"]["text"]


def test_a_call_over_a_cap_is_foreseen_and_goes_when_the_cap_is_raised(service, client):
    (payee,) = make_payees(service, 1)
    service.ask("set_cap", payer=OPERATORS, token="usd", amount="0.50")
    args = {"from": "operator", "to": payee, "amount": ONE}
    call = {"name": "Plain", "contract": "usd", "function": "transfer", "args": args, "schedule": "0 9 1 1 *"}
    job = start(service, call)
    run = run_of(service, job, lambda run: run["waits_for"])
    assert run["waits_for"]["code"] == "Fault.OVER_CAP"
    assert [each["job"] for each in service.ask("foresee", lifting="budget", key="operator")] == [job]
    with pytest.raises(Refused, match="more decimals"):
        service.ask("set_cap", payer=OPERATORS, token="usd", amount="1.00000001")
    service.ask("set_cap", payer=OPERATORS, token="usd", amount="1000000")
    assert (run_of(service, job)["state"], held(client, [payee])) == ("succeeded", [ONE])
    assert "to 1000000" in service.ask("audit")[0]["did"]["text"]


def test_an_asset_without_a_contract_is_told_from_a_contract_that_is_no_token(service):
    assert service.ask("token", network="sandbox", contract="meter") is None
    assert service.ask("token", network="sandbox", contract=f"USD:{ISSUER.public_key}")["contract"] == USD
    with pytest.raises(Refused, match="has no contract on sandbox"):
        service.ask("token", network="sandbox", contract=f"EUR:{ISSUER.public_key}")


def test_the_command_line_and_the_metrics_speak_in_whole_tokens(service, client):
    [friend] = make_payees(service, 1)
    run_of(service, start(service, payout("Bonus", {friend: "1250.5", Keypair.random().public_key: "10"})))
    assert re.search(r"Bonus .* 1 of 2 +1,260\.50 USD", service.cli("jobs").stdout)
    assert "1,250.50 USD of 1,260.50 USD" in service.cli("history", "Bonus").stdout
    service.wait_for_output('paid="1,250.50 USD of 1,260.50 USD"')

    def balance():
        text = service.http("GET", "metrics", token=service.viewer_token).text
        return re.search(rf'starwheel_token_balance{{.*holder="{OPERATOR.public_key}".*"USD"}} (.+)', text)

    assert float(until(balance)[1]) == held(client, [OPERATOR.public_key])[0] / ONE


@virtual
async def test_resolve_finds_an_unknown_payment_far_down_the_list(monkeypatch):
    world, payees = Treasury(), people(60)
    await world.load()
    await world.payout(payees)
    last = payees[-1]["to"]
    world.answer = lambda order: Outcome("unknown" if order.operation.args["to"] == last else "succeeded")
    await world.until(PAYDAY + HOUR)
    [run] = world.page.state.flagged.values()
    monkeypatch.setattr("starwheel.host.connection.connect", lambda *_, **__: nullcontext(world))
    await resolve.run(Namespace(id=str(run.id), landed=True))
    assert (await world.send(GetRun(run.id))).state == "succeeded"
