"""Python dies under the page, or the site's data is cleared under it."""

import pytest

from support.app_tab import PYTHON_DOOR, AppTab
from support.server import Server
from support.waiting import until

PAYS_AT_START = f"""{PYTHON_DOOR}
import starwheel

app = starwheel.app("test")
paid = []

@app.handler
def pay(job):
    paid.append(job.id())

@app.on_start
def start():
    app.task(js.Date.now() + 100, pay, name="bonus")
"""

DIES_AT_START = """
import functools, js, starwheel

@functools.cache
def bottomless(depth):
    return bottomless(depth + 1)

@starwheel.app("test").on_start
def start():
    js.console.log("starting")
    bottomless(0)
"""


@pytest.fixture(scope="module")
def paying_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("paying"), handlers=PAYS_AT_START, sandbox=False) as server:
        yield server


def jobs_of(page):
    return page.python(
        "{job.definition.name: [job.state, job.obstacle and job.obstacle.code.name]"
        " for job in client.state.listed()}"
    )


@pytest.mark.parametrize("with_a_spare", [False, True])
def test_a_handler_that_kills_python_is_held_back_and_the_others_go_on(server, chromium, with_a_spare):
    first = AppTab(chromium.open(server.url))
    leader = AppTab(chromium.open(server.url), "follower") if with_a_spare else first
    first.tab.call("Runtime.evaluate", expression="window.old = true", userGesture=True)  # It may now warn.
    for handler in ("note", "overflow"):
        fields = {"name": handler, "app": "test", "kind": "handler", "function": handler}
        first.command("create", job=fields | {"schedule": "*/2 * * * * *"})

    first.tab.wait_for("!window.old")
    first.wait_for_role("follower" if with_a_spare else "leader")
    leader.wait_for_role("leader")
    until(lambda: leader.python("len(fired)") >= 2, what="the other job to go on")
    assert jobs_of(leader) == {"note": ["active", None], "overflow": ["paused", "CRASHED"]}
    assert leader.table("notes") == {}


def test_a_crash_with_no_job_to_blame_does_not_reload_for_ever(serve, chromium):
    tab = chromium.open(serve(handlers=DIES_AT_START, sandbox=False).url)
    tab.wait_for("document.body.innerText.includes('crashed again and again')")
    assert tab.console.count("starting") == 3
    assert tab.evaluate("navigator.locks.query().then(({held}) => held)") == []


def notes_after_clearing(page):
    """A look at the tables before the page has made them anew would make them itself."""
    until(lambda: page.python("client._database.is_lost"), what="the clearing")
    # Chromium never answers a listing that is asked for while it clears.
    listing = "Promise.race([indexedDB.databases(), new Promise((give) => setTimeout(give, 500, []))])"
    page.tab.wait_for(f"{listing}.then((all) => all.some(({{name}}) => name === 'starwheel'))")
    return until(lambda: page.table("notes"), what="the note")


@pytest.mark.parametrize(
    ("cleared", "next_leader"), [("indexeddb", "itself"), ("all", "itself"), ("all", "spare"), ("all", "new")]
)
def test_after_its_data_is_cleared_it_comes_back_paused(paying_server, chromium, cleared, next_leader):
    url = paying_server.url
    page = AppTab(chromium.open(url))
    page.wait_for_runs("bonus")
    spare = AppTab(chromium.open(url), "follower") if next_leader == "spare" else None
    page.tab.call("Storage.clearDataForOrigin", origin=url, storageTypes=cleared)
    if next_leader == "itself":
        page.reload()
    else:
        notes_after_clearing(page)
        page.tab.close()
        page = spare or AppTab(chromium.open(url))
        page.wait_for_role("leader")

    page.tab.wait_for('document.body.innerText.includes("data was cleared")')
    assert (jobs_of(page), page.python("paid")) == ({"bonus": ["active", "ALL_PAUSED"]}, [])

    page.command("pause_all", paused=False)
    until(lambda: not page.table("notes"), what="the note to go")
    assert page.python("list(client.state.problems)") == []


_REOPEN_FIRST = """
from starwheel.browser.database import Database
usual = Database.open

async def after_another(**callbacks):
    (await usual(**callbacks)).connection.close()
    return await usual(**callbacks)

Database.open = after_another
"""


def test_a_clearing_is_noted_though_another_has_made_the_database_anew(paying_server, chromium):
    page = AppTab(chromium.open(paying_server.url))
    page.wait_for_runs("bonus")
    page.python(_REOPEN_FIRST)
    page.tab.call("Storage.clearDataForOrigin", origin=paying_server.url, storageTypes="indexeddb")
    assert notes_after_clearing(page) == {"cleared": ""}


def test_a_tab_that_did_not_see_the_clearing_comes_back_paused_too(paying_server, chromium):
    page = AppTab(chromium.open(paying_server.url))
    page.wait_for_runs("bonus")
    page.python("client._database.connection.close()")  # So no event reaches it, as in a discarded tab.
    page.tab.call("Storage.clearDataForOrigin", origin=paying_server.url, storageTypes="all")
    page.reload()
    assert page.python("[client.state.settings.paused_all, list(client.state.problems)]") == [
        True,
        ["cleared"],
    ]


def test_a_refusal_to_keep_the_data_is_known_and_is_no_problem(paying_server, chromium):
    page = AppTab(chromium.open(paying_server.url, script="navigator.storage.persist = async () => false"))
    until(lambda: page.python("client.home.persistent is False"), what="the refusal")
    assert page.python("list(client.home.problems)") == []


def test_what_the_handlers_file_raises_is_shown_without_its_url(serve, chromium):
    tab = chromium.open(serve(handlers='raise OSError("No https://rpc.invalid/hush")', sandbox=False).url)
    tab.wait_for("document.body.innerText.includes('The handlers file raised OSError: No (a URL)')")
