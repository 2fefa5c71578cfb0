"""Tells the operator: desktop notifications, the webhook, the heartbeat URL, and a warning before closing."""

import json
from typing import Any

import js

from starwheel.browser.interop import background, js_object, listen
from starwheel.browser.soroban_client import SorobanClient
from starwheel.browser.tabs import Tabs
from starwheel.browser.web import fetch
from starwheel.calls import Network
from starwheel.errors import Refused
from starwheel.jobs.digests import QUIET_MS, Digest, Digests
from starwheel.jobs.pulse import Pulse
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer
from starwheel.timing.timers import Timers

_WEBHOOK_TRIES = 30


class Alerts:
    def __init__(self, store: Store, timers: Timers, tabs: Tabs, soroban: SorobanClient) -> None:
        self.warns_before_leaving = True
        self._store = store
        self._timers = timers
        self._tabs = tabs
        self._soroban = soroban

    @property
    def permission(self) -> str:
        return str(js.Notification.permission) if hasattr(js, "Notification") else "denied"

    async def request_permission(self) -> None:
        if self.permission == "default":
            await js.Notification.requestPermission()

    def lead(self, writer: Writer) -> Pulse:
        writer.on_record = Digests(self._timers, self._deliver).note
        listen(js.window, "beforeunload", self._warn)
        return Pulse(self._store, writer, self._timers, self._probe, _request)

    async def send_test(self) -> list[str]:
        urls, digest = self._store.settings.alerts, Digest("Starwheel: this is a test alert", [])
        shown = self._notify(digest)
        report = ["A desktop notification was shown." if shown else "Desktop notifications are not allowed."]
        if "webhook_url" in urls:
            report.append(f"The webhook {_describe(await _post(urls['webhook_url'], digest))}")
        if "heartbeat_url" in urls:
            if obstacle := await self._tabs.command("obstacle", {}):
                report.append(f"The heartbeat is withheld. {obstacle}")
            else:
                report.append(f"The heartbeat URL {_describe(await _request(urls['heartbeat_url']))}")
        return report

    def _deliver(self, digest: Digest) -> None:
        self._notify(digest)
        background(self._send_webhook(digest, _WEBHOOK_TRIES))

    def _notify(self, digest: Digest) -> bool:
        if self.permission == "granted":
            js.Notification.new(digest.title, js_object(body=digest.body, tag="starwheel", renotify=True))
        return self.permission == "granted"

    async def _send_webhook(self, digest: Digest, tries: int) -> None:
        url = self._store.settings.alerts.get("webhook_url")
        if not url:
            return
        status = await _post(url, digest)
        refused = status is not None and status >= 400
        self._store.set_problem("alerts", f"The webhook {_describe(status)}" if refused else None)
        # An unreadable answer is usual for a server without CORS, and is no reason to repeat an alert.
        passing = not js.navigator.onLine if status is None else status == 429 or status >= 500
        if passing and tries > 1:
            self._timers.after(QUIET_MS, lambda: background(self._send_webhook(digest, tries - 1)))

    async def _probe(self, network: Network) -> None:
        if (await self._soroban.ask("probe", network["url"]))["passphrase"] != network["passphrase"]:
            raise Refused(f"The RPC server of {network['name']} is on another network.")

    def _warn(self, event: Any) -> None:
        has_work = any(job.state == "active" or job.run for job in self._store.jobs.values())
        if has_work and self._tabs.alone and self.warns_before_leaving:
            event.preventDefault()


async def _post(url: str, digest: Digest) -> int | None:
    body = json.dumps(digest.to_json())
    # Declared as JSON it needs a CORS preflight, which not every server answers. As plain text it needs none.
    return await _request(
        url, method="POST", body=body, headers={"Content-Type": "application/json"}
    ) or await _request(url, method="POST", body=body)


async def _request(url: str, **options: Any) -> int | None:
    """The status, or None if no answer could be read."""
    try:
        status, _ = await fetch(url, **options)
    except OSError:
        return None
    return status


def _describe(status: int | None) -> str:
    if status is None:
        return "gave no answer that the browser may read. Check at the other end whether it arrived."
    return f"answered with HTTP {status}."
