"""The proxy that the environment names for a request.

aiohttp's `trust_env` would also send the login in `~/.netrc` to any server, and takes two trips to a thread.
"""

from functools import lru_cache
from urllib.request import getproxies, proxy_bypass

from yarl import URL

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str) -> str | None:
    parts = URL(url)
    return _proxy_for(parts.scheme, parts.host or "")


@lru_cache(maxsize=256)
def _proxy_for(scheme: str, host: str) -> str | None:
    return None if host in _THIS_MACHINE or proxy_bypass(host) else getproxies().get(scheme)
