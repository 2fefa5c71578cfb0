"""`Messenger` in a page: desktop notifications, and requests to servers that may know nothing of CORS."""

from typing import Any

import js

from starwheel.api.client import Permission
from starwheel.browser.web import fetch
from starwheel.interop import js_object


class PageMessenger:
    @property
    def online(self) -> bool:
        return bool(js.navigator.onLine)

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

    async def post(self, url: str, json_body: str) -> int | None:
        # Declared as JSON it needs a preflight, which not every server answers. As plain text it needs none.
        as_json = await _status(
            url, method="POST", body=json_body, headers={"Content-Type": "application/json"}
        )
        return as_json or await _status(url, method="POST", body=json_body)

    async def ping(self, url: str) -> int | None:
        return await _status(url)


async def _status(url: str, **options: Any) -> int | None:
    try:
        status, _ = await fetch(url, **options)
    except OSError:
        return None
    return status
