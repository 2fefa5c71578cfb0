"""Wires the page."""

import js

from starwheel.browser.app import BrowserApp
from starwheel.errors import Refused, StorageFailed

status = js.document.getElementById("boot-status")


def show_blocked() -> None:
    status.textContent = (
        "Another tab has an older version of Starwheel open. Close it, and this one will go on."
    )


def show_failure(obstacle: Exception) -> None:
    status.textContent, status.role, status.dataset.failed = f"Starwheel cannot run. {obstacle}", "alert", ""


try:
    client = await BrowserApp.open(show_blocked)
except (Refused, StorageFailed) as obstacle:
    show_failure(obstacle)
else:
    await client.start(show_failure)

    # Only now, so that the jobs are armed first.
    from starwheel.ui.dashboard import Dashboard

    Dashboard(client).start()
