"""Every named request as `POST /api/NAME`, and the listings that a script needs most as `GET`."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar

from aiohttp import web

from starwheel.api.queries import ListAudit, ListRuns
from starwheel.api.requests import Command, Query, Request, read_request
from starwheel.api.server.receipts import digest_of_params
from starwheel.errors import Refused
from starwheel.jobfiles import MAX_FILE_BYTES
from starwheel.leader import Leader
from starwheel.model.audit import Caller
from starwheel.model.codec import from_data
from starwheel.schedules.wording import quoted
from starwheel.service.web.answers import as_json
from starwheel.service.web.exchange import SMALL_BODY, TurnedAway, body_of, parsed
from starwheel.service.web.guard import GRANT, Guard, require_operator
from starwheel.service.web.listing import ListedJob, listed_jobs

#: An operator may send these a whole file of jobs.
_BULKY = ("apply", "import", "check_jobs")
_QUICK_BYTES = 20_000
_NUMBERS = ("job", "since", "until", "limit")

T = TypeVar("T")


class HttpApi:
    def __init__(self, leader: Leader, guard: Guard) -> None:
        self._dispatcher = leader.dispatcher
        self._state = leader.state
        self._guard = guard
        self._kinds = {kind.wire_name: kind for kind in leader.dispatcher.routes}
        self._under_way: dict[tuple[Caller, str, str, str], asyncio.Task[Any]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/jobs", self._jobs),
            web.get("/api/runs", self._runs),
            web.get("/api/audit", self._audit),
            web.route("*", "/api/{name:.*}", self._named),
        ]

    async def _jobs(self, request: web.Request) -> web.Response:
        if request.query:
            raise Refused("This lists every job, and takes no parameters.")
        return web.json_response(text=await as_json(await listed_jobs(self._state), list[ListedJob]))

    async def _runs(self, request: web.Request) -> web.Response:
        query = _query_of(request)
        paging: dict[str, object] = {name: query.pop(name) for name in ("after", "limit") if name in query}
        return await self._listing(request, ListRuns, paging | {"filter": query})

    async def _audit(self, request: web.Request) -> web.Response:
        return await self._listing(request, ListAudit, _query_of(request))

    async def _listing(self, request: web.Request, kind: type[Query[Any]], params: object) -> web.Response:
        answer = await self._dispatcher.send(read_request(kind.wire_name, params), request[GRANT].caller)
        return web.json_response(text=await as_json(answer, kind.answer_type()))

    async def _named(self, request: web.Request) -> web.Response:
        name, caller = request.match_info["name"], request[GRANT].caller
        if not (kind := self._kinds.get(name)):
            raise TurnedAway(HTTPStatus.NOT_FOUND, f"There is no {request.method} {quoted(request.path)}.")
        if request.method != "POST":
            raise TurnedAway(HTTPStatus.METHOD_NOT_ALLOWED, "Send this one with POST.", {"Allow": "POST"})
        if not issubclass(kind, Query):
            require_operator(request)
        body = await body_of(request, MAX_FILE_BYTES if name in _BULKY and caller.may_change else SMALL_BODY)
        asked, digest = await _beside_the_jobs(lambda: _read(name, parsed(body)), len(body))
        self._guard.check_still_holds(request)
        if (key := request.headers.get("Idempotency-Key")) is not None and isinstance(asked, Command):
            answer = await self._once(asked, key, caller, digest)
        else:
            answer = await self._dispatcher.send(asked, caller)
        return web.json_response(text=f'{{"result":{await as_json(answer, kind.answer_type())}}}')

    async def _once(self, command: Request[Any], key: str, caller: Caller, digest: str) -> Any:
        """One that is still under way has no receipt yet."""
        if (known_as := (caller, command.wire_name, key, digest)) not in self._under_way:
            sending = self._dispatcher.send_once(command, key, caller, digest)
            self._under_way[known_as] = asyncio.create_task(sending)
            self._under_way[known_as].add_done_callback(lambda _: self._under_way.pop(known_as))
        return from_data(await asyncio.shield(self._under_way[known_as]), command.answer_type())


def _read(name: str, params: Any) -> tuple[Request[Any], str]:
    return read_request(name, params), digest_of_params(params)


async def _beside_the_jobs(read: Callable[[], T], size: int) -> T:
    return read() if size < _QUICK_BYTES else await asyncio.to_thread(read)


def _query_of(request: web.Request) -> dict[str, str | int]:
    return {name: _number(name, text) if name in _NUMBERS else text for name, text in request.query.items()}


def _number(name: str, text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise Refused(f"{name} must be a whole number, not {quoted(text)}.", name) from None
