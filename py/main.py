"""Wires the page."""

import js

from starwheel.browser.station import Station
from starwheel.errors import Refused, StorageFailed

try:
    station = await Station.open()
except (Refused, StorageFailed) as obstacle:
    status = js.document.getElementById("boot-status")
    status.textContent, status.role, status.dataset.failed = f"Starwheel cannot run. {obstacle}", "alert", ""
else:
    station.start()

    # Only now, so that the browser reads the stored jobs meanwhile.
    from starwheel.ui.dashboard import Dashboard

    Dashboard(station).start()
