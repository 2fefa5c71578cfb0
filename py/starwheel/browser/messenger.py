"""`Messenger` in a page: desktop notifications, and requests to servers that may know nothing of CORS."""

from typing import Any

import js

from starwheel.api.client import Permission
from starwheel.browser.reach import reach
from starwheel.browser.web import fetch
from starwheel.interop import js_object
from starwheel.monitoring.ports import Answer


class PageMessenger:
    @property
    def permission(self) -> Permission:
        permission: Permission = js.Notification.permission if hasattr(js, "Notification") else "denied"
        return permission

    async def request_permission(self) -> None:
        if self.permission == "default":
            await js.Notification.requestPermission()

    def notify(self, title: str, body: str) -> bool:
        if self.permission == "granted":
            js.Notification.new(title, js_object(body=body, tag="starwheel", renotify=True))
        return self.permission == "granted"

    def resolve(self, url: str) -> str:
        return url

    async def announce(self, destination: str, title: str, body: str) -> bool:
        return False  # Apprise needs sockets.

    async def post(self, url: str, body: str, content_type: str) -> Answer:
        # Declared as JSON it needs a preflight, which not every server answers. As plain text it needs none.
        if content_type != "text/plain" and (
            status := await _status(url, method="POST", body=body, headers={"Content-Type": content_type})
        ):
            return status
        before = await reach(url)
        if status := await _status(url, method="POST", body=body):
            return status
        # It has arrived only if the server was there on both sides of it.
        return await reach(url) if before == "unread" else before

    async def ping(self, url: str) -> Answer:
        return await _status(url) or await reach(url)


async def _status(url: str, **options: Any) -> int | None:
    try:
        status, _ = await fetch(url, **options)
    except OSError:
        return None
    return status
