"""Starwheel calls Soroban contracts on a schedule."""

from typing import TYPE_CHECKING, Any

from starwheel.errors import CallFailed, FetchFailed, Refused

if TYPE_CHECKING:
    from collections.abc import Mapping

    from starwheel.apps.app import App
    from starwheel.apps.registry import Apps
    from starwheel.apps.web import Response

__all__ = ["CallFailed", "FetchFailed", "Refused", "app", "fetch", "sleep"]


def app(name: str) -> "App":
    """The app of that name: a namespace that sees and receives only its own jobs and events."""
    return _apps().app(name)


async def sleep(seconds: float) -> None:
    """Unlike `asyncio.sleep`, it ends on time in a hidden tab."""
    await _apps().sleep(seconds)


async def fetch(
    url: str,
    *,
    method: str | None = None,
    headers: "Mapping[str, str] | None" = None,
    body: str | bytes | None = None,
    json: Any = None,
    timeout: float = 30,
) -> "Response":
    """An HTTP request: a GET or, with a body, a POST. Raises `FetchFailed` if no whole reply comes."""
    from starwheel.apps.web import request_for

    return await _apps().fetch(request_for(url, method, headers, body, json), timeout)


def _apps() -> "Apps":
    # Imported here because the workers import this package too, and must start fast.
    from starwheel.apps.registry import APPS

    return APPS
