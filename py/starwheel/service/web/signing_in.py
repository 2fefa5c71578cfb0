"""The routes for sessions, sign-in links and tokens. They leave no receipts, since they hand out secrets."""

import asyncio
from http import HTTPStatus
from typing import cast, get_args

from aiohttp import web

from starwheel.errors import Refused
from starwheel.model.checks import without_secrets
from starwheel.model.codec import to_data
from starwheel.service.home import Service
from starwheel.service.web.access import LIFE_MS, Access, Grant
from starwheel.service.web.connections import IDLE_S
from starwheel.service.web.exchange import TurnedAway, body_of, texts_in
from starwheel.service.web.guard import GRANT, Guard, open_to_all, require_operator
from starwheel.service.web.tokens import Role

_MAX_BODY = 1_000


class SigningIn:
    def __init__(self, service: Service, access: Access, guard: Guard, *, version: str, https: bool) -> None:
        self._service = service
        self._access = access
        self._guard = guard
        self._version = version
        self._https = https

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/sign-in", self._follow_link, allow_head=False),
            web.get("/api/session", self._session),
            web.post("/api/session", self._sign_in),
            web.delete("/api/session", self._sign_out),
            web.post("/api/link", self._link),
            web.get("/api/tokens", self._tokens),
            web.post("/api/tokens", self._add_token),
            web.delete("/api/tokens/{name}", self._revoke_token),
        ]

    @open_to_all
    async def _follow_link(self, request: web.Request) -> web.Response:
        if grant := await self._access.by_code(request.query.get("code", "")):
            return await self._with_session(request, grant, _redirect("/"))
        if self._guard.session_of(request):  # As when a link is clicked twice.
            return _redirect("/")
        self._guard.note_failure(request)
        return _redirect("/#sign-in-expired")

    async def _session(self, request: web.Request) -> web.Response:
        return self._describe(request[GRANT])

    @open_to_all
    async def _sign_in(self, request: web.Request) -> web.Response:
        try:
            [secret] = texts_in(await asyncio.wait_for(body_of(request, _MAX_BODY), IDLE_S), "token")
        except TimeoutError:
            raise TurnedAway(HTTPStatus.REQUEST_TIMEOUT, "The body came too slowly.") from None
        grant = self._guard.by_token(request, secret)
        return await self._with_session(request, grant, self._describe(grant))

    async def _sign_out(self, request: web.Request) -> web.Response:
        await self._access.end_session(request[GRANT])
        return self._with_cookie(web.json_response({}), "", 0)

    async def _link(self, request: web.Request) -> web.Response:
        return web.json_response({"link": await self._access.link(request[GRANT])})

    async def _tokens(self, request: web.Request) -> web.Response:
        require_operator(request)
        return web.json_response(to_data(self._access.tokens()))

    async def _add_token(self, request: web.Request) -> web.Response:
        require_operator(request)
        name, role = texts_in(await body_of(request, _MAX_BODY), "name", "role")
        if role not in get_args(Role):
            raise Refused("role must be operator or viewer.", "role")
        self._guard.check_still_holds(request)
        secret = await self._access.add(name, cast(Role, role), request[GRANT].caller)
        return web.json_response({"token": secret})

    async def _revoke_token(self, request: web.Request) -> web.Response:
        require_operator(request)
        await self._access.revoke(request.match_info["name"], request[GRANT].caller)
        return web.json_response({})

    async def _with_session(self, request: web.Request, grant: Grant, response: web.Response) -> web.Response:
        if earlier := self._guard.session_of(request):  # Or its sockets would outlive the next sign-out.
            await self._access.end_session(earlier)
        return self._with_cookie(
            response, await self._access.begin_session(grant), LIFE_MS["session"] // 1_000
        )

    def _with_cookie(self, response: web.Response, value: str, seconds: int) -> web.Response:
        name = self._guard.cookie
        response.set_cookie(
            name, value, max_age=seconds, httponly=True, samesite="Strict", secure=self._https
        )
        return response

    def _describe(self, grant: Grant) -> web.Response:
        sandbox = self._service.surroundings.sandbox
        about = sandbox.describe() if sandbox else {"state": "off", "detail": ""}
        return web.json_response(
            {
                "name": grant.token.name,
                "role": grant.token.role,
                "version": self._version,
                "sandbox": about["state"],
                "sandbox_detail": without_secrets(about["detail"]),
                "addresses": sorted(self._service.keys.addresses),
            }
        )


def _redirect(path: str) -> web.Response:
    return web.Response(status=HTTPStatus.SEE_OTHER, headers={"Location": path})
