"""`Messenger` in a service, which has Apprise and no desktop."""

import asyncio
import logging
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import nullcontext

from starwheel.monitoring.letters import inert, markdown_escaped
from starwheel.monitoring.ports import Answer
from starwheel.service.outbound import Outbound
from starwheel.service.pool import Pool

_APPRISE_TIMEOUT_S = 60

#: Apprise passes plain text on to these as it is, and they read it as Markdown.
_READ_MARKDOWN = ("Discord", "Guilded", "Mattermost")

log = logging.getLogger(__name__)


class ServiceMessenger:
    def __init__(self, outbound: Outbound, apprise_urls: Mapping[str, str]) -> None:
        self._outbound = outbound
        self._apprise_urls = apprise_urls
        if apprise_urls:  # Apprise would send the default login in ~/.netrc along with an alert.
            os.environ.setdefault("NETRC", os.devnull)
        # Not the loop's own, which look hosts up and which a stop waits for.
        self._threads: Pool[None, Callable[[None], None]] = Pool(nullcontext)

    def notify(self, title: str, body: str) -> None:
        return None

    def resolve(self, url: str) -> str:
        return self._outbound.resolve(url)

    async def post(self, url: str, body: str, content_type: str) -> Answer:
        return await self._status("POST", url, body, content_type)

    async def ping(self, url: str) -> Answer:
        return await self._status("GET", url)

    async def announce(self, destination: str, title: str, body: str) -> bool:
        result: Future[bool] = Future()

        def work(_: None) -> None:
            if result.set_running_or_notify_cancel():
                result.set_result(self._through_apprise(destination, title, body))

        self._threads.put(work)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(result), _APPRISE_TIMEOUT_S)
        except TimeoutError:
            log.warning("The alert to %s got no answer.", destination)
            return False

    def _through_apprise(self, destination: str, title: str, body: str) -> bool:
        import apprise  # Slow to import, and most services do without it.

        try:
            # A redirect would turn its POST into a GET, whose answer would pass for a delivery.
            sender = apprise.Apprise(
                self._apprise_urls[destination], apprise.AppriseAsset(http_redirects=False)
            )
            service = sender[0]
            if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # Or a long alert is refused for ever.
                service.overflow_mode = apprise.OverflowMode.TRUNCATE
            text = markdown_escaped(body) if str(service.service_name) in _READ_MARKDOWN else body
            return bool(sender.notify(inert(text), title, body_format=apprise.NotifyFormat.TEXT))
        except Exception:
            log.exception("The alert to %s could not be sent.", destination)
            return False

    async def _status(self, method: str, url: str, body: str | None = None, content_type: str = "") -> Answer:
        try:
            return (await self._outbound.exchange(method, url, body, content_type))[0]
        except OSError:
            return None
