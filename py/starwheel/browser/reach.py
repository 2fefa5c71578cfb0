"""Whether a server is there at all, when the page may not read its answers.

A request without CORS succeeds if any answer comes, except in an isolated page. There it fails either way,
but Chromium reports having blocked an answer, and so gives away that there was one.
"""

import asyncio
from contextlib import suppress
from typing import Any

import js
from pyodide.ffi import create_proxy

from starwheel.browser.web import fetch
from starwheel.interop import js_object
from starwheel.monitoring.ports import Answer

_REPORT_S = 1  # A report comes a few ms after the failure.


async def reach(url: str) -> Answer:
    """Asks for the server's root, since any request to a webhook or a heartbeat URL may count as one."""
    root = f"{js.URL.new(url).origin}/"
    if not js.crossOriginIsolated:
        return "unread" if await _answers(root) else None
    if hasattr(js.navigator, "userAgentData"):  # Only Chromium has it.
        return "unread" if await _answers_or_is_blocked(root) else None
    return "unread" if await _answers(root) else "unknown" if js.navigator.onLine else None


async def _answers(root: str) -> bool:
    try:
        await fetch(root, method="HEAD", mode="no-cors")
    except OSError:
        return False
    return True


async def _answers_or_is_blocked(root: str) -> bool:
    blocked = asyncio.Event()

    def hear(reports: Any, _observer: Any) -> None:
        if any(report.body.toJSON().blockedURL == root for report in reports):
            blocked.set()

    listener = create_proxy(hear)
    observer = js.ReportingObserver.new(listener, js_object(types=["coep"]))
    observer.observe()
    try:
        if await _answers(root):
            return True
        with suppress(TimeoutError):
            await asyncio.wait_for(blocked.wait(), _REPORT_S)
        return blocked.is_set()
    finally:
        observer.disconnect()
        listener.destroy()
