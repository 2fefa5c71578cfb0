"""`Messenger` in a service, which has no desktop."""

from collections.abc import Mapping

from starwheel.monitoring.ports import Answer
from starwheel.service.outbound import Outbound


class ServiceMessenger:
    def __init__(self, outbound: Outbound, apprise_urls: Mapping[str, str]) -> None:
        self._apprise_urls = apprise_urls
        self._outbound = outbound

    def notify(self, title: str, body: str) -> bool:
        return False

    async def post(self, url: str, body: str, content_type: str) -> Answer:
        return await self._status("POST", url, body, content_type)

    async def ping(self, url: str) -> Answer:
        return await self._status("GET", url)

    async def _status(self, method: str, url: str, body: str | None = None, content_type: str = "") -> Answer:
        try:
            return (await self._outbound.exchange(method, url, body, content_type))[0]
        except OSError:
            return None
