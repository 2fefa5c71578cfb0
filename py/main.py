"""Wires the page."""

import js

from starwheel.api import Client
from starwheel.browser.turns import take_turns
from starwheel.errors import Refused, StorageFailed

status = js.document.getElementById("boot-status")


def show_blocked() -> None:
    status.textContent = (
        "Another tab has an older version of Starwheel open. Close it, and this one will go on."
    )


def show_failure(obstacle: Exception) -> None:
    status.textContent, status.role, status.dataset.failed = f"Starwheel cannot run. {obstacle}", "alert", ""


async def run_in_this_tab() -> Client:
    from starwheel.browser.app import BrowserApp

    app = await BrowserApp.open(show_blocked)
    await app.start(show_failure)
    return app


def connect_to_the_service() -> Client:
    from starwheel.browser.service_client import ServiceClient

    client = ServiceClient()
    client.start()
    return client


take_turns()
try:
    client = connect_to_the_service() if js.starwheel.site.service else await run_in_this_tab()
except (Refused, StorageFailed) as obstacle:
    show_failure(obstacle)
else:
    # Only now, so that the jobs are armed first.
    from starwheel.ui.dashboard import Dashboard

    Dashboard(client).start()
