"""Reads, conditions and events in a real browser, on the sandbox's real contracts."""

import csv
import io
import json
import re

from playwright.sync_api import expect

from starwheel import strkeys
from support.dashboard import finish
from support.detour import detour, unavailable
from support.sandbox import OPERATOR as KEYPAIR
from support.sandbox import Client
from support.waiting import until

OPERATOR = KEYPAIR.public_key
RICH = {"contract": "native", "function": "balance", "args": {"id": "operator"}}
ON_TRANSFER = {"contract": "native", "event": "transfer", "where": {"amount": 125_000_000}}
POOL = """
from pysoroban import Symbol, boolean, contract, events, i128, public, struct, u32

@struct
class Reserves:
    level: i128
    state: Symbol

@contract
class Pool:
    @public
    def is_due(self) -> boolean:
        return True

    @public
    def reserves(self) -> Reserves:
        return Reserves(i128(7), Symbol("open"))

    @public
    def ring(self, times: u32) -> None:
        events.publish(Symbol("rang"), times)
"""


def exported(operator, name):
    return next(job for job in operator.command("export") if job["name"] == name)


def edit(operator, name):
    operator.click(f"More for {name}")
    operator.open_dialog("Edit")


def once(operator, **call):
    """Makes a call, by a job that is gone afterwards."""
    job = operator.create("Once", **call)
    operator.command("act", action="run_now", ids=[job])
    until(lambda: operator.command("runs", filter={"job": job, "state": "succeeded"})["runs"])
    operator.command("act", action="delete", ids=[job])


def transfer(operator, units):
    once(
        operator,
        contract="native",
        function="transfer",
        args={"from": OPERATOR, "to": OPERATOR, "amount": units},
    )


def snapshot(operator, name, meter, at):
    operator.open_dialog("New job")
    operator.fill({"Name": name, "Contract": "meter"})
    operator.field("Function").select_option("snapshot")
    operator.fill({"meter Symbol": meter, "at u64": at})


def test_a_job_on_an_event_is_made_from_the_spec_and_runs_with_its_fields(operator):
    snapshot(operator, "Deposits", "deposit", "{{event.amount}}")
    operator.fill({"Schedule": "typed before the choice"})
    operator.field("On an event").check()
    operator.click("Schedule it")
    expect(operator.field("Contract to watch")).to_be_focused()
    operator.fill({"Contract to watch": "native"})
    operator.field("Event").select_option("transfer")
    operator.fill({"amount XLM": "12,5"})
    operator.click("Dry run")
    expect(operator.field("amount XLM")).to_have_accessible_error_message(re.compile("is no amount"))
    operator.fill({"amount XLM": "12.5"})
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text("No such event has come lately")
    offered = operator.field("at u64").evaluate("field => [...field.list.options].map(each => each.value)")
    assert offered == ["{{event.amount}}"]
    operator.dialog.get_by_text("Policies and limits").click()
    expect(operator.field("If times were missed")).to_have_count(0)
    operator.audit()
    operator.submit("Schedule it")
    assert exported(operator, "Deposits")["on"] == ON_TRANSFER

    row = operator.row("Deposits")
    expect(row).to_contain_text("On each transfer of native where amount is 12.50 XLM")
    expect(row).to_contain_text("Listening")
    expect(row.get_by_role("button", name="Run Deposits now")).to_have_count(0)
    transfer(operator, 1)
    transfer(operator, 125_000_000)
    expect(row).to_contain_text("Succeeded")
    operator.open_dialog("Deposits")
    expect(operator.dialog).to_contain_text(
        re.compile(r"after the event.*Set off by\s*transfer of native.*12\.50 XLM")
    )
    expect(operator.dialog).to_contain_text(re.compile(r"Events\s*recorded of meter.*125000000", re.I))
    expect(operator.dialog.get_by_role("button", name="Run now")).to_have_count(0)
    operator.audit()
    operator.open_dialog("Edit")
    expect(operator.field("amount XLM")).to_have_value("12.5")
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text(
        re.compile(r"latest such event.*amount 12\.50 XLM.*dry run succeeded")
    )
    operator.fill({"amount XLM": ""})
    operator.submit("Save")
    operator.submit("Close")
    assert exported(operator, "Deposits")["on"]["where"] == {}

    operator.go("Timing")
    expect(operator.page.get_by_text("No scheduled run has started yet.")).to_be_visible()
    operator.go("History")
    operator.page.get_by_label("Search runs").fill("deposits transfer")
    expect(operator.page.locator("#run-scroller tbody .late")).to_have_text([""])
    [run] = json.loads(operator.download("Export JSON"))["runs"]
    assert (run["event"]["fields"]["amount"], run["lateness_ms"]) == (125_000_000, None)
    assert run["calls"][0]["events"][0]["fields"]["meter"] == "deposit"
    [line] = csv.DictReader(io.StringIO(operator.download("Export CSV").decode("utf-8-sig")))
    assert json.loads(line["event"])["hash"] == run["event"]["hash"]
    operator.page.get_by_label("Search runs").fill("")


def test_an_amount_from_an_event_stays_in_units_through_every_switch(operator):
    args = {"from": OPERATOR, "to": OPERATOR, "amount": "{{event.amount}}"}
    on = {"contract": "usd", "event": "mint"}
    operator.create("Match", schedule="", on=on, contract="native", function="transfer", args=args)
    edit(operator, "Match")
    expect(operator.field("amount XLM")).to_have_value("{{event.amount}}")
    for mode in ("Edit as JSON", "Edit as fields"):
        operator.dialog.get_by_role("group", name="Arguments", exact=True).get_by_text(mode).click()
    operator.fill({"Contract": "usd"})
    expect(operator.dialog.locator("[name='args.amount']")).to_have_accessible_name("amount USD")
    operator.submit("Save")
    assert exported(operator, "Match")["args"] == args


def test_resume_says_that_events_will_run_and_skip_takes_them_away(operator):
    job = operator.create("Echo", schedule="", on=ON_TRANSFER)
    operator.command("act", action="pause", ids=[job])
    transfer(operator, 125_000_000)
    operator.open_dialog("Resume Echo")
    expect(operator.dialog).to_contain_text(re.compile("Every event since .* will run"))
    operator.submit("Go back")
    operator.click("More for Echo")
    operator.open_dialog("Skip waiting events")
    operator.audit()
    operator.submit("Skip them")
    expect(operator.toast).to_contain_text("skips the events")
    operator.confirm("Resume Echo", "Resume")
    transfer(operator, 125_000_000)
    expect(operator.row("Echo")).to_contain_text("Succeeded")
    runs = operator.command("runs", filter={"job": job})["runs"]
    assert [run["state"] for run in runs] == ["succeeded", "skipped"]


def test_resume_of_an_imported_job_says_that_earlier_events_do_not_run(operator):
    only_if = RICH | {"test": "< {{event.amount}}"}
    job = {"name": "Copy", "kind": "read", **RICH, "on": ON_TRANSFER, "only_if": only_if}
    text = json.dumps({"format": 1, "jobs": [job]})
    operator.open_dialog("Import")
    operator.dialog.locator("input[type=file]").set_input_files(
        {"name": "jobs.json", "mimeType": "application/json", "buffer": text.encode()}
    )
    operator.submit("Import 1 job")
    operator.open_dialog("Resume Copy")
    expect(operator.dialog).to_contain_text("No run goes at once. Earlier events do not run for “Copy”.")
    operator.submit("Resume")
    expect(operator.row("Copy")).to_contain_text("Listening")
    for _ in range(2):
        transfer(operator, 125_000_000)
    expect(operator.row("Copy")).to_contain_text("2 times in a row")
    operator.open_dialog("Copy")
    expect(operator.dialog).to_contain_text(re.compile("The last of 2 times: .*First set off by"))
    operator.submit("Close")


def test_a_loop_is_told_with_the_buttons_that_mend_it(operator):
    operator.create("Loop", schedule="", on={"contract": "meter", "event": "recorded"})
    once(operator, args={"meter": "outside", "at": 1})
    expect(operator.attention).to_contain_text("Its own calls keep making the event")
    operator.audit()
    operator.open_dialog("Narrow its filter")
    filters = operator.dialog.get_by_role("group", name="Only those with")
    filters.get_by_label("meter Symbol").fill("outside")
    operator.click("Save")
    expect(operator.dialog).to_contain_text("Resume “Loop”?")
    operator.submit("Resume")
    expect(operator.row("Loop")).to_contain_text("Listening")
    expect(operator.attention).to_be_hidden()


def test_a_condition_on_a_balance_is_in_whole_tokens_and_a_stretch_is_one_row(operator):
    snapshot(operator, "Upkeep", "upkeep", "{{at}}")
    operator.fill({"Schedule": "every 1s"})
    operator.field("Only if a contract says so").check()
    operator.fill({"Contract to read": "native"})
    operator.field("Function to read").select_option("balance")
    operator.click("Dry run")
    expect(operator.field("id Address")).to_be_focused()
    operator.click("Use the key's address: id")
    operator.fill({"Value XLM": "1.5"})
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text(
        re.compile(r"it would run now.*XLM\. It runs only if that is at least 1\.50 XLM")
    )
    expect(operator.dialog).to_contain_text("at most")
    operator.field("Run if it").select_option("is less than")
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text("it would not run now")
    operator.audit()
    operator.submit("Schedule it")
    assert exported(operator, "Upkeep")["only_if"]["test"] == "< 15000000"

    expect(operator.row("Upkeep")).to_contain_text(
        re.compile(r"is less than 1\.50 XLM.*Not needed.*times in a row", re.S)
    )
    expect(operator.attention).to_be_hidden()
    operator.open_dialog("Run Upkeep now")
    expect(operator.dialog).to_contain_text("Its condition is read first")
    operator.submit("Go back")
    operator.go("History")
    operator.page.get_by_label("Filter by outcome").select_option("Not needed")
    results = operator.page.locator("#run-scroller tbody tr", has_text="Upkeep").locator(".result")
    expect(results).to_have_text([re.compile(r"\d+ times, until .* XLM, and the test is < 1\.50 XLM")])
    operator.page.get_by_label("Filter by outcome").select_option("")

    operator.go("Jobs")
    operator.command("act", action="pause", ids=[operator.command("list")[0]["id"]])
    edit(operator, "Upkeep")
    expect(operator.field("Value XLM")).to_have_value("1.5")
    operator.fill({"Contract to read": "usd"})
    expect(operator.field("Value USD")).to_have_value("1.5")
    operator.submit("Save")
    assert exported(operator, "Upkeep")["only_if"]["contract"] == "usd"
    edit(operator, "Upkeep")
    operator.field("Only if a contract says so").uncheck()
    operator.submit("Save")
    assert "only_if" not in exported(operator, "Upkeep")


def test_a_handler_waits_for_an_undeclared_event_and_a_part_of_a_result(operator):
    pool = finish(Client(operator.server.rpc_url).deploy(POOL))
    operator.open_dialog("New job")
    operator.fill({"Name": "Bell"})
    operator.field("Run a handler").check()
    operator.field("Handler").select_option("answer (shop)")
    operator.field("On an event").check()
    operator.fill({"Contract to watch": pool, "Name of the event": "rang"})
    operator.field("Only if a contract says so").check()
    operator.fill({"Contract to read": pool})
    operator.field("Function to read").select_option("is_due")
    expect(operator.field("Value")).to_have_value("true")
    operator.field("Function to read").select_option("reserves")
    operator.field("Part of the result").select_option("state")
    operator.fill({"Value Symbol": "open"})
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text('The value is "open"')
    expect(operator.dialog).not_to_contain_text("would fail")
    operator.audit()
    operator.submit("Schedule it")
    once(operator, contract=pool, function="ring", args={"times": 3})
    expect(operator.row("Bell")).to_contain_text('→ "rang 3"')
    operator.open_dialog("Bell")
    expect(operator.dialog).to_contain_text(re.compile(r'Result\s*"rang 3"'))
    operator.submit("Close")
    before = exported(operator, "Bell")
    edit(operator, "Bell")
    expect(operator.field("Name of the event")).to_have_value("rang")
    expect(operator.field("Value Symbol")).to_have_value("open")
    operator.submit("Save")
    assert [exported(operator, "Bell")[name] for name in ("on", "only_if")] == [
        before["on"],
        before["only_if"],
    ]


def test_a_payout_and_a_keep_alive_can_wait_for_an_event(operator):
    def watch_the_meter():
        operator.field("On an event").check()
        operator.fill({"Contract to watch": "meter"})
        operator.field("Event").select_option("recorded")

    friend = strkeys.encode("G", bytes(range(2, 34)))
    operator.page.request.get(f"{operator.server.url}friendbot?addr={friend}")
    operator.open_dialog("New payout")
    operator.fill({"Name": "Bonus", "Token": "native", "Or paste its cells": f"to,amount\n{friend},2.5"})
    watch_the_meter()
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("On each recorded of meter")
    operator.submit("Schedule it")
    expect(operator.dialog).to_have_count(0)
    operator.open_dialog("New job")
    operator.field("Keep it alive").check()
    operator.fill({"Name": "Alive", "Contract": "meter"})
    watch_the_meter()
    operator.submit("Schedule it")
    once(operator, args={"meter": "bonus", "at": 1})
    expect(operator.row("Bonus")).to_contain_text("Paid 2.50 XLM")
    expect(operator.row("Alive")).to_contain_text("Succeeded")


def test_a_condition_that_cannot_be_read_is_kept_as_it_is(operator):
    with detour(operator, "away") as relay:
        relay.before = unavailable
        only_if = {"contract": "meter", "function": "count", "args": {"meter": "m1", "at": 1}, "test": "< 3"}
        operator.create("Careful", network="away", only_if=only_if)
        edit(operator, "Careful")
        expect(operator.dialog).to_contain_text("Its test stays as it is: the result is less than 3.")
        operator.confirm("Save", "Save it unchecked")
        expect(operator.dialog).to_have_count(0)
        assert exported(operator, "Careful")["only_if"] == only_if | {"path": ""}


def test_saving_a_call_that_changes_nothing_offers_to_read_it(operator):
    operator.open_dialog("New job")
    operator.fill({"Name": "Balance", "Contract": "native", "Schedule": "every 1s"})
    operator.field("Function").select_option("balance")
    operator.click("Use the key's address: id")
    operator.open_dialog("Schedule it")
    expect(operator.dialog).to_contain_text(
        re.compile(r"changes nothing.*Per month, sending it costs about [\d,.]+ XLM", re.S)
    )
    operator.audit()
    operator.click("Read it instead")
    expect(operator.row("Balance")).to_contain_text(re.compile(r"read native\.balance.*→ [\d,.]+ XLM", re.S))
    assert exported(operator, "Balance")["kind"] == "read"
    operator.open_dialog("Balance")
    expect(operator.dialog).to_contain_text(re.compile(r"Result\s*[\d,.]+ XLM"))
    operator.submit("Close")


def test_a_saved_call_is_replaced_by_a_read_that_stays_paused(operator):
    old = operator.create("Balance", **RICH)
    operator.command("act", action="pause", ids=[old])
    edit(operator, "Balance")
    operator.click("Dry run")
    operator.click("Read it instead")
    expect(operator.dialog).to_contain_text("The read succeeded")
    operator.audit()
    operator.open_dialog("Replace it")
    operator.submit("Go back")
    assert exported(operator, "Balance")["kind"] == "contract"
    operator.confirm("Replace it", "Replace it")
    expect(operator.toast).to_have_text("“Balance” now only reads. It is paused.")
    [job] = operator.command("list")
    assert (job["state"], job["id"] != old, exported(operator, "Balance")["kind"]) == ("paused", True, "read")


def test_an_import_words_filters_and_conditions_and_can_remove_one(operator):
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": "m1", "at": "{{at}}"}}
    operator.create("Careful", only_if=RICH | {"test": "> 0"})
    jobs = [
        {"name": "Careful", "schedule": "0 9 1 1 *", **call},
        {"name": "Deposits", "on": ON_TRANSFER, "only_if": RICH | {"test": ">= 1000"}, **call},
        {"name": "Wasteful", "schedule": "0 9 1 1 *", **RICH},
    ]
    operator.open_dialog("Import")
    text = json.dumps({"format": 1, "jobs": jobs}).encode()
    file = {"name": "jobs.json", "mimeType": "application/json", "buffer": text}
    operator.dialog.locator("[type=file]").set_input_files(file)
    for shown in ("where amount is 12.50 XLM", "is at least 0.0001 XLM", "Its call changes nothing"):
        expect(operator.dialog).to_contain_text(shown)
    expect(operator.dialog).not_to_contain_text("cancelled")
    operator.field("Update Careful").check()
    operator.submit("Import 2 jobs and update 1 job")
    until(lambda: operator.states() == {"Careful": "active", "Deposits": "paused", "Wasteful": "paused"})
    assert "only_if" not in exported(operator, "Careful")
