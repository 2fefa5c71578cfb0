"""Approving sub-calls in the editor and in a run's dialog, in a tab and on a service."""

import json

import pytest
from playwright.sync_api import expect

from starwheel.errors import Refused
from starwheel.model.approvals import Number, entry_in
from starwheel.model.readings import Authorization
from starwheel.ui.model.approvals import entry_with, leeways
from support.dashboard import Operator, finish, profile
from support.market import ONE, PARTIES, PAYMENT, SELLER, open_market, set_price
from support.sandbox import Client
from support.service import Service
from support.waiting import until

YEARLY = "0 9 1 1 *"
HANDLERS = f"""
import starwheel

app = starwheel.app("shop")

@app.handler
async def restock(job):
    await job.invoke("meter", "snapshot", {{"meter": "restock", "at": 1}})
    await job.invoke(open("market").read(), "buy_two", {PARTIES})

@app.on_start
def start():
    app.task(4_000_000_000_000, restock, name="Restock", approved=["usd.burn(operator, up to 1 USD)"])
"""


def job_named(ask, name):
    return next(job["id"] for job in ask("list") if job["name"] == name)


def approved_for(ask, name):
    return next(job["approved"] for job in ask("export") if job["name"] == name)


def run_to_its_end(ask, name):
    job = job_named(ask, name)
    before = len(ask("runs", filter={"job": job})["runs"])
    assert ask("act", action="run_now", ids=[job], confirmed=True)[0]["changed"]
    until(lambda: len(runs := ask("runs", filter={"job": job})["runs"]) > before and runs[0]["ended"])
    return ask("runs", filter={"job": job})["runs"][0]


def bound_at(operator, amount):
    operator.field("Amount").first.select_option("up to")
    operator.field("At most, in USD").first.fill(amount)


@pytest.mark.parametrize(
    ("function", "written", "usual"),
    [
        ("reserve", "{{at+5m}}", "value"),
        ("reserve", "{{event.amount}}", "exactly"),
        ("reserve", 7, "exactly"),
        ("burn", "{{at}}", "exactly"),
    ],
)
def test_only_a_time_is_left_open_unasked(function, written, usual):
    grant = Authorization(f"pool.{function}(i128:7)", False, 1, "pool", function, [7], same_as=[["value"]])
    [leeway] = leeways(grant, [grant], {"value": written})
    assert (leeway.usual, leeway.bound, [*leeway.choices]) == (usual, "7", ["exactly", "up to", "value"])
    assert ("event" in leeway.choices["value"]) == ("event" in str(written))


def test_a_bound_beside_another_number_is_for_as_many_sub_calls_as_were_asked():
    asked = [
        Authorization(f"pool.buy(i128:{amount}, u32:{tip})", False, 1, "pool", "buy", [amount, tip])
        for amount, tip in [(100, 1), (100, 2), (7, 1)]
    ]
    exact, bound = entry_in(asked[0].text), Number("u32", 5, up_to=True)
    assert str(entry_with(exact, {1: bound}, asked)) == "pool.buy(i128:100, up to u32:5)#2"


def test_the_editor_bounds_an_amount_and_a_run_raises_the_bound(operator):
    client, dialog = Client(operator.server.rpc_url), operator.dialog
    market = finish(open_market(client, 9))
    arguments = PARTIES | {"deadline": "{{at+5m}}"}
    operator.create("Buy", contract=market, function="buy_until", args=arguments)
    assert run_to_its_end(operator.command, "Buy")["state"] == "failed"

    operator.open_dialog("Buy")
    operator.open_dialog("Edit")
    operator.click("Save")
    expect(dialog).to_contain_text("Review them, then save again.")
    expect(operator.field("Argument 2")).to_have_value("deadline")
    expect(operator.field("Amount")).to_have_value("exactly")
    dialog.get_by_label(f"Approve the sub-call {market}.buy_until").check()
    operator.open_dialog("Save")
    expect(dialog).to_contain_text("It would fail if it ran now.")
    operator.submit("Go back")
    operator.field("Amount").select_option("up to")
    expect(operator.field("At most, in USD")).to_have_value("9")
    operator.fill({"At most, in USD": "1,000"})
    operator.click("Save")
    expect(dialog).to_contain_text("is no amount")
    operator.fill({"At most, in USD": "10"})
    operator.audit()
    operator.submit("Save")
    rolling = f"{market}.buy_until({SELLER}, {{{{args.deadline}}}})"
    assert approved_for(operator.command, "Buy") == [rolling, f"{PAYMENT}up to 10.0000000 USD)"]

    finish(set_price(client, market, 10))
    assert run_to_its_end(operator.command, "Buy")["state"] == "succeeded"
    finish(set_price(client, market, 12))
    assert run_to_its_end(operator.command, "Buy")["state"] == "failed"
    expect(dialog).to_contain_text("It asks for 12 USD, and the bound is 10 USD.")
    operator.open_dialog("Approve and retry…")
    bound_at(operator, "11")
    operator.click("Approve and retry")
    expect(dialog).to_contain_text("The call asked for 12 USD, which is more than that.")
    bound_at(operator, "12.5")
    operator.audit()
    operator.submit("Approve and retry")
    expect(operator.toast).to_contain_text("Approved. Retrying 1 run of “Buy”.")
    until(lambda: finish(client.units(SELLER)) == 22 * ONE)
    raised = f"{PAYMENT}up to 12.5000000 USD)"
    assert approved_for(operator.command, "Buy") == [rolling, raised]

    operator.open_dialog("Edit")
    operator.click(f"Remove: usd.transfer_from(operator, operator, {SELLER}, up to 12.5000000 USD)")
    operator.click("Dry run")
    expect(dialog).to_contain_text("for 12 USD Not approved")
    operator.open_dialog("Save")
    operator.submit("Save it anyway")
    until(lambda: approved_for(operator.command, "Buy") == [rolling])
    operator.submit("Close")


@pytest.fixture(scope="module")
def shop(browser, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("shop"), handlers=HANDLERS, jobs=[], ledger_seconds=0.25) as service:
        service.wait_for_sandbox()
        client = Client(f"{service.url}rpc", service.operator_token)
        market = finish(open_market(client, 2))
        (service.folder / "market").write_text(market)
        service.wait_for_dashboard()
        with profile(browser) as (context, _):
            yield service, client, market, Operator(context.new_page(), service).open(service.sign_in_link)


def test_a_file_gets_the_text_to_paste(shop):
    service, _, market, operator = shop
    job = {"name": "From git", "schedule": YEARLY, "contract": market, "function": "buy", "args": PARTIES}
    assert service.cli("apply", service.write_jobs([job])).returncode == 0
    run, exact = run_to_its_end(service.ask, "From git"), f"{PAYMENT}2.0000000 USD)"
    assert service.ask("calls", run=run["id"])[0]["outcome"]["asked"][0]["text"] == exact
    assert f'add to the job\'s approved: "{exact}"' in service.cli("history").stdout
    assert "is declared in" in service.cli("retry", run["id"], "--approve", exact).stderr

    operator.open_dialog("From git")
    operator.open_dialog("Write the approval…")
    expect(operator.dialog).to_contain_text(str(service.jobs_file))
    bound_at(operator, "3")
    text = operator.dialog.locator(".copyable code")
    expect(text).to_contain_text("up to 3.0000000 USD")
    operator.audit()
    job["approved"] = json.loads(f"[{text.inner_text()}]")
    operator.submit("Go back")
    operator.submit("Close")
    assert service.cli("apply", service.write_jobs([job])).returncode == 0
    assert service.cli("retry", run["id"]).returncode == 0
    until(lambda: service.ask("run", id=run["id"])["state"] == "succeeded")


def test_a_handlers_sub_call_is_approved_in_its_run_and_stays_so(shop):
    service, client, _, operator = shop
    before, paid = approved_for(service.ask, "Restock"), finish(client.units(SELLER))
    run_to_its_end(service.ask, "Restock")
    run = service.ask("runs", filter={"job": job_named(service.ask, "Restock")})["runs"][0]["id"]
    wide = {"run": run, "entries": [f"{PAYMENT}up to 100 USD)"]}
    assert service.http("POST", "api/approve", wide, token=service.viewer_token).status == 403
    with pytest.raises(Refused, match="cannot be read"):
        service.ask("approve", run=run, entries=[f"{PAYMENT}up to 100)"])

    operator.open_dialog("Restock")
    operator.open_dialog("Approve and retry…")
    for choice in operator.field("Amount").all():
        choice.select_option("up to")
    expect(operator.field("At most, in USD").first).to_have_value("4")
    operator.click("Approve and retry")
    expect(operator.dialog).to_contain_text("is meant to run once")
    assert approved_for(service.ask, "Restock") == before
    operator.submit("Approve and retry anyway")
    until(lambda: service.ask("run", id=run)["state"] == "succeeded")
    assert (finish(client.units(SELLER)) - paid, finish(client.count("restock", 1))) == (4 * ONE, 1)
    with pytest.raises(Refused, match="recorded as succeeded"):
        service.ask("approve", **wide)

    bound = f"{PAYMENT}up to 4.0000000 USD)"
    service.restart()
    assert approved_for(service.ask, "Restock") == [*before, bound]
    assert service.get("api/audit")[0]["did"]["text"].startswith(f"Approved {bound} for “Restock”.")
