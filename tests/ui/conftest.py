"""A page takes seconds to load, so a module's flows share one, and each leaves it without jobs."""

import time

import pytest
from playwright.sync_api import expect

from support.app_tab import PYTHON_DOOR
from support.dashboard import Operator, profile
from support.server import Server

HANDLERS = """
import starwheel
from starwheel.errors import Refused

app = starwheel.app("shop")

@app.handler
def greet(job, name):
    raise Refused(name)

tried = set()

@app.handler
async def pay_two(job, meter):
    await job.invoke("meter", "snapshot", {"meter": meter, "at": 1})
    if meter not in tried:
        tried.add(meter)
        raise Refused("Out of ink.")
    await job.invoke("meter", "snapshot", {"meter": meter, "at": 2})

@app.handler
def answer(job, event):
    return f"{event.name} {event['data']}"

@app.handler
def spawn(job):
    app.schedule(lambda job: None, 4_000_000_000_000)
"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def shared(browser, tmp_path_factory):
    server = Server(
        tmp_path_factory.mktemp("dashboard"), handlers=PYTHON_DOOR + HANDLERS, ledger_seconds=0.25
    )
    with server, profile(browser) as (context, faults):
        server.wait_for_sandbox()
        yield Operator(context.new_page(), server).open(), faults


@pytest.fixture
def operator(shared):
    operator, faults = shared
    yield operator
    if operator.dialog.count():  # A flow that fails in a dialog must not fail those that follow.
        operator.page.reload()
        operator.wait_until_ready()
    operator.page.set_viewport_size({"width": 1360, "height": 800})
    operator.command("act", action="delete", ids=[job["id"] for job in operator.command("list")])
    operator.command("dismiss", until=round(time.time() * 1000))
    operator.page.evaluate("location.hash = 'jobs?group='")
    expect(operator.page.get_by_text("No jobs yet")).to_be_visible()
    found, faults[:] = faults[:], []
    assert not found, "\n".join(found)
