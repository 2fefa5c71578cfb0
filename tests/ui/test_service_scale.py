"""Every screen, with as many jobs as a service holds."""

import json

from playwright.sync_api import expect

from starwheel.model.definition import MAX_SERVICE_JOBS
from support.dashboard import Operator, profile
from support.service import Service

HANDLERS = """
import starwheel

@starwheel.app("shop").handler
def tick(job):
    pass
"""
RUNNING = 100
SLOWLY = {"timeout": 120_000}


def job(number):
    if number < RUNNING:
        tick = {"kind": "handler", "app": "shop", "function": "tick", "args": []}
        return {"name": f"Tick {number}", "schedule": "every 5s", **tick}
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": f"m{number}", "at": 1}}
    return {"name": f"Job {number}", "schedule": f"{number % 60} {number // 60 % 24} 29 2 *", **call}


def test_ten_thousand_jobs_are_imported_resumed_found_shown_and_exported(browser, tmp_path):
    file = tmp_path / "many.json"
    file.write_text(json.dumps({"format": 1, "jobs": list(map(job, range(MAX_SERVICE_JOBS)))}))
    with Service(tmp_path, handlers=HANDLERS) as service, profile(browser) as (context, _):
        service.wait_for_sandbox()
        operator = Operator(context.new_page(), service).open(service.wait_for_dashboard().sign_in_link)
        page = operator.page
        operator.open_dialog("Import")
        operator.dialog.locator("[type=file]").set_input_files(file)
        operator.dialog.get_by_role("button", name="Import 10,000 jobs").click(**SLOWLY)
        expect(operator.toast).to_contain_text("Imported 10,000 jobs", **SLOWLY)
        expect(page.locator("#jobs-view .count")).to_have_text("10,000 jobs")
        page.get_by_label("Select all jobs shown").check()
        operator.click("Resume")
        expect(operator.toast).to_contain_text("Resumed 10,000 jobs", **SLOWLY)

        operator.open()
        operator.click("Next fire")
        expect(page.locator("#job-scroller tr[aria-rowindex='2']")).to_contain_text("Tick")
        page.get_by_label("Search jobs").press_sequentially("m9123")
        expect(operator.rows).to_have_count(1, **SLOWLY)
        expect(operator.rows).to_contain_text("Job 9123")
        operator.go("History")
        expect(page.locator("#run-scroller tbody tr").first).to_contain_text("Tick")
        operator.go("Timing")
        expect(page.get_by_text("by the quarter of an hour")).to_be_visible(**SLOWLY)
        operator.go("Jobs")
        operator.click("Export")
        expect(operator.toast).to_contain_text("Exported 10,000 jobs", **SLOWLY)
