"""Servers and browsers, each ended with the test that asked for it."""

import contextlib
import itertools

import pytest


@pytest.fixture
def serve(tmp_path):
    """Starts servers: `serve(*flags, handlers=TEXT, sandbox=False)`, as `support.server.Server`."""
    from support.server import Server

    numbers = itertools.count()
    with contextlib.ExitStack() as running:
        yield lambda *flags, **options: running.enter_context(
            Server(tmp_path / f"server-{next(numbers)}", *flags, **options)
        )


@pytest.fixture
def service(tmp_path):
    """Starts services: `service(*flags, jobs=[...], sandbox=False)`, as `support.service.Service`."""
    from support.service import Service

    numbers = itertools.count()
    with contextlib.ExitStack() as running:
        yield lambda *flags, **options: running.enter_context(
            Service(tmp_path / f"service-{next(numbers)}", *flags, **options)
        )


@pytest.fixture(params=["today", "released"])
def manual(request):
    """A folder with docs/ and examples/. What the last release documented must still work."""
    from support import released
    from support.server import ROOT

    return ROOT if request.param == "today" else released.checkout()


@pytest.fixture(scope="module")
def postgres():
    from support.postgres import PostgresServer

    with PostgresServer() as server:
        yield server


@pytest.fixture
def join(tmp_path):
    """Starts services on one database: `join(url, jobs=[...])`, as `support.members.Member`."""
    from support.members import TICKS, Member

    members = []
    with contextlib.ExitStack() as running:

        def join(url, **options):
            options = {"sandbox": False, "handlers": TICKS, "env": {"TICKS": tmp_path / "ticks"}} | options
            member = Member(tmp_path / f"member-{len(members)}", f"--database={url}", **options)
            member.tokens_of = members[0] if members else None
            members.append(member)
            return running.enter_context(member)

        yield join


@pytest.fixture(scope="module")
def browser():
    """Playwright's Chromium, whose tabs are never hidden. While it lives, `asyncio.run` cannot be used."""
    from playwright.sync_api import sync_playwright

    from support.chromium import launch

    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser


@pytest.fixture
def page_errors():
    """Uncaught errors in `context`. They fail the test, unless it clears the list."""
    errors = []
    yield errors
    assert not errors


@pytest.fixture
def context(browser, page_errors):
    """A fresh profile. Its pages share storage and locks, like tabs."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda event: page_errors.append(event.error.message))
        yield context


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def chromium(tmp_path):
    """Chromium over plain CDP, whose tabs can really be hidden, frozen and killed."""
    from support.chromium import Chromium

    with Chromium(tmp_path / "chromium") as browser:
        yield browser


@pytest.fixture
def firefox(tmp_path):
    from support.firefox import Firefox

    with Firefox(tmp_path / "firefox") as browser:
        yield browser
