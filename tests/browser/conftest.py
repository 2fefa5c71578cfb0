import pytest

from support.app_tab import PYTHON_DOOR
from support.server import Server

HANDLERS = f"""{PYTHON_DOOR}
import asyncio, functools
import starwheel

app = starwheel.app("test")
fired = []

def now():
    return js.Date.now()

@app.handler
def note(job):
    fired.append([job.id(), round(job.at().timestamp() * 1000), now()])

@app.handler
def hang(job):
    job.again_in("days", 1)
    js.console.log("hanging")
    while True:
        pass

@functools.cache
def bottomless(depth):
    return bottomless(depth + 1)

@app.handler
def overflow(job):
    bottomless(0)

@app.handler
async def payroll(job, payer, payees):
    for payee in payees:
        await job.invoke("native", "transfer", {{"from": payer, "to": payee, "amount": 7}})

@app.handler(resume=True)
async def resuming_payroll(job, payer, payees):
    await payroll(job, payer, payees)

@app.on_cron
def on_cron(event, last):
    pass
"""


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared. Each test has a browser profile of its own, and so its own jobs."""
    with Server(tmp_path_factory.mktemp("server"), handlers=HANDLERS) as server:
        server.wait_for_sandbox()
        yield server


@pytest.fixture(scope="session")
def unisolated_server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("plain"), "--no-isolation", handlers=HANDLERS, sandbox=False
    ) as server:
        yield server


@pytest.fixture(params=["chromium", "firefox"])
def either_browser(request):
    return request.getfixturevalue(request.param)
