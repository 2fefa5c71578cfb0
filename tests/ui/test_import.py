"""The import shows what it would change, changes only what was chosen, and says what it did."""

import json
import threading
import time

from playwright.sync_api import expect

from starwheel.schedules import to_iso
from support.detour import detour, unavailable
from support.sandbox import OPERATOR
from support.waiting import until

CALL = {"contract": "meter", "function": "snapshot", "args": {"meter": "m1", "at": "{{at}}"}}


def give_file(operator, *jobs):
    jobs = [{"schedule": "0 9 1 1 *", **CALL, **job} for job in jobs]
    text = json.dumps({"format": 1, "jobs": jobs}).encode()
    operator.open_dialog("Import")
    file = {"name": "jobs.json", "mimeType": "application/json", "buffer": text}
    operator.field("A job file, in JSON or CSV").set_input_files(file)
    expect(operator.dialog).to_contain_text("jobs.json has")


def choose(operator, *jobs):
    give_file(operator, *jobs)
    expect(operator.dialog).not_to_contain_text("Checking")


def row(operator, name):
    return operator.dialog.get_by_role("row").filter(
        has=operator.page.get_by_role("cell", name=name, exact=True)
    )


def test_a_difference_is_shown_and_only_chosen_jobs_are_updated(operator):
    operator.create("Chosen", max_runs=3)
    operator.create("Left")
    operator.create("Same", max_runs=2)
    same = operator.command("export")[2]
    choose(
        operator,
        {"name": "Chosen", "max_runs": 6},
        {"name": "Left", "max_fee": 5_000_000},
        same,
        {"name": "Fresh"},
    )
    expect(row(operator, "Chosen")).to_contain_text("max_runsHere: 3In the file: 6")
    expect(row(operator, "Left")).to_contain_text("max_feeHere: 1 XLMIn the file: 0.5 XLM")
    expect(row(operator, "Same").get_by_role("cell").last).to_have_text("Here already")
    operator.field("Update Chosen").check()
    operator.audit()
    operator.submit("Import 1 job and update 1 job")
    expect(operator.toast).to_have_text("Imported 1 job, paused until you resume it. Updated 1 job.")
    chosen, left, *_ = operator.command("export")
    assert (chosen["max_runs"], left["max_fee"]) == (6, 10_000_000)


def test_an_update_that_would_pay_again_is_asked_about(operator):
    operator.create("Once", schedule=to_iso(round(time.time() * 1000)))
    until(lambda: operator.states() == {"Once": "done"})
    choose(operator, {"name": "Once", "schedule": "2199-01-01"})
    operator.field("Update Once").check()
    operator.open_dialog("Update 1 job")
    expect(operator.dialog).to_contain_text("“Once” has run already")
    operator.submit("Go back")
    expect(operator.toast).to_have_text("“Once” stays as it was.")
    assert operator.states() == {"Once": "done"}


def test_the_preview_shows_whole_calls_and_finds_what_the_editor_would(operator):
    transfer = {"from": OPERATOR.public_key, "to": OPERATOR.public_key, "amount": 1234567}
    with detour(operator, "away") as relay:
        relay.before = unavailable
        choose(
            operator,
            {"name": "Pay", "contract": "native", "function": "transfer", "args": transfer},
            {"name": "Function", "function": "snapshoot"},
            {"name": "Argument", "args": {"metre": "m1", "at": 1}},
            {"name": "Value", "args": {"meter": "m1", "at": -1}},
            {
                "name": "Handler",
                "kind": "handler",
                "app": "shop",
                "function": "gret",
                "contract": "",
                "args": [],
            },
            {"name": "Away", "network": "away"},
            {"name": "Past", "schedule": "2020-01-01"},
        )
        for name, text in {
            "Pay": '"amount": 1234567}',
            "Function": "no function",
            "Argument": "metre",
            "Value": "outside the range of u64",
            "Handler": "no handler 'gret'",
            "Away": "could not be checked on away",
        }.items():
            cells = row(operator, name).get_by_role("cell")
            expect(cells.nth(1) if name == "Pay" else cells.last).to_contain_text(text)
        expect(row(operator, "Pay")).to_contain_text("Key: operator")
        operator.audit()
        operator.submit("Import 7 jobs")
        expect(operator.toast).to_contain_text("Imported 1 job with no time left to run at.")


def test_rows_and_ticks_stay_where_they_are_when_the_checks_come_in(operator):
    answer, names = threading.Event(), ["Sound", "Misspelt"]
    for name in names:
        operator.create(name)
    with detour(operator, "slow") as relay:
        relay.before = lambda request: answer.wait(60)
        give_file(
            operator,
            {"name": "Sound", "network": "slow"},
            {"name": "Misspelt", "network": "slow", "function": "snapshoot"},
        )
        operator.field("Update Misspelt").check()
        first = row(operator, "Sound").element_handle()
        expect(operator.dialog).to_contain_text("Checking")
        answer.set()
        expect(row(operator, "Misspelt")).to_contain_text("no function")
        expect(operator.dialog).not_to_contain_text("Checking")
        assert first.evaluate("row => row.isConnected && !row.previousSibling")
        expect(operator.field("Update Misspelt")).to_be_checked()
        expect(operator.field("Update Misspelt")).to_be_focused()
        operator.submit("Cancel")
