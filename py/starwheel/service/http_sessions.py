"""Sessions for requests to other servers. They keep no cookie, and use the environment's proxy.

aiohttp's `trust_env` would also send the login in `~/.netrc` to any server, and takes two trips to a thread.
"""

from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

from aiohttp import (
    ClientHandlerType,
    ClientRequest,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    DummyCookieJar,
)
from yarl import URL

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def new_session(timeout_s: float | None = None) -> ClientSession:
    return ClientSession(
        timeout=ClientTimeout(timeout_s), cookie_jar=DummyCookieJar(), middlewares=[_through_proxy]
    )


async def _through_proxy(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
    """As a middleware, it chooses again after each redirect."""
    request.proxy = proxy_for(request.url.scheme, request.url.host or "")
    return await send(request)


@lru_cache(maxsize=256)
def proxy_for(scheme: str, host: str) -> URL | None:
    proxy = getproxies().get(scheme)
    if not proxy or host in _THIS_MACHINE or proxy_bypass(host):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")
