"""What every request must get past. A route needs a token unless it is marked `open_to_all`."""

import logging
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from time import monotonic
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from starwheel.api.replies import reply_of
from starwheel.errors import Refused, StorageFailed
from starwheel.model.reasons import Problem, reason_of
from starwheel.service.web.access import Access, Grant
from starwheel.service.web.address import Address
from starwheel.service.web.answers import with_sentences
from starwheel.service.web.connections import Connections
from starwheel.service.web.exchange import TurnedAway

MAX_FAILURES = 10  # In a minute.
MAX_REQUESTS = 100  # Under way for one token, its sockets included.

GRANT = web.RequestKey("grant", Grant)

_HOW = "Send the header `Authorization: Bearer TOKEN`. The first is in operator.token, in the state folder."
_CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Starwheel"'}

H = TypeVar("H")
log = logging.getLogger(__name__)


def open_to_all(handler: H) -> H:
    vars(handler)["is_open"] = True
    return handler


@web.middleware
async def refusing(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refused as refusal:
        away = refusal if isinstance(refusal, TurnedAway) else TurnedAway(HTTPStatus.BAD_REQUEST, refusal)
        reply = reply_of(refusal)
        reply["reason"] = with_sentences(reason_of(refusal), reply["reason"])
        return web.json_response(reply, status=away.status, headers=away.headers)
    except StorageFailed as failure:
        return web.json_response({"unsaved": str(failure)}, status=HTTPStatus.SERVICE_UNAVAILABLE)


def check_names(address: Address, request: web.Request) -> None:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if not address.answers_to(host):
        message = "Starwheel does not answer to this host name. Start it with --public-url to give it one."
        raise TurnedAway(HTTPStatus.FORBIDDEN, message)
    if origin is not None and not address.is_own_page(origin, host):
        message = "Starwheel answers only its own page. Behind a proxy, give its address as --public-url."
        raise TurnedAway(HTTPStatus.FORBIDDEN, message)


def require_operator(request: web.Request) -> None:
    if not request[GRANT].caller.may_change:
        raise TurnedAway(HTTPStatus.FORBIDDEN, Problem.ONLY_A_VIEWER())


def require_origin(request: web.Request) -> None:
    """A browser also sends the cookie for a page on another port of this host."""
    if request[GRANT].session_key and "Origin" not in request.headers:
        raise TurnedAway(HTTPStatus.FORBIDDEN, "With a cookie, this needs an Origin header. Or use a token.")


class Bound:
    """How many of something each token can have at once, so that none can crowd out another."""

    def __init__(self, most: int, what: str) -> None:
        self._most = most
        self._what = what
        self._held: Counter[str] = Counter()

    @contextmanager
    def one_for(self, grant: Grant) -> Iterator[None]:
        if self._held[grant.token_key] >= self._most:
            message = f"A token can have at most {self._most} {self._what} at once."
            raise TurnedAway(HTTPStatus.TOO_MANY_REQUESTS, message, {"Retry-After": "1"})
        self._held[grant.token_key] += 1
        try:
            yield
        finally:
            self._held -= Counter([grant.token_key])


class Guard:
    def __init__(self, address: Address, access: Access, connections: Connections) -> None:
        self.cookie = address.cookie
        self._address = address
        self._access = access
        self._connections = connections
        self._requests = Bound(MAX_REQUESTS, "requests")
        self._failures: deque[float] = deque(maxlen=MAX_FAILURES)

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        check_names(self._address, request)
        if getattr(request.match_info.handler, "is_open", False):
            return await handler(request)
        grant = request[GRANT] = self._grant(request)
        if request.method not in ("GET", "HEAD"):
            require_origin(request)
        with self._requests.one_for(grant), self._connections.vouched_for(request):
            return await handler(request)

    def by_token(self, request: web.Request, secret: str) -> Grant:
        if grant := self._access.by_token(secret.strip()):
            return grant
        self.note_failure(request)
        raise TurnedAway(HTTPStatus.UNAUTHORIZED, "That token is wrong, or has been revoked.", _CHALLENGE)

    def session_of(self, request: web.Request) -> Grant | None:
        return self._access.by_session(request.cookies.get(self.cookie, ""))

    def note_failure(self, request: web.Request) -> None:
        """Only wrong secrets are held off: behind a proxy, friend and foe come from one address."""
        if len(self._failures) == MAX_FAILURES and monotonic() - self._failures[0] < 60:
            message = "That token or link is wrong, as too many have been. A valid one still works."
            raise TurnedAway(HTTPStatus.TOO_MANY_REQUESTS, message, {"Retry-After": "60"})
        self._failures.append(monotonic())
        log.warning("Refused a wrong token or sign-in link from %s.", request.remote)

    def check_still_holds(self, request: web.Request) -> None:
        """After a body, which can take as long as its sender likes."""
        if not self._access.holds(request[GRANT]):
            raise TurnedAway(HTTPStatus.UNAUTHORIZED, "Your access has ended.", _CHALLENGE)

    def _grant(self, request: web.Request) -> Grant:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.by_token(request, secret)
        if grant := self.session_of(request):
            return grant
        raise TurnedAway(HTTPStatus.UNAUTHORIZED, f"This needs a token. {_HOW}", _CHALLENGE)
