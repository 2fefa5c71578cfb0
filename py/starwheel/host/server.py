"""What the local server answers: the site's files, and the sandbox for those who may use it."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from starwheel.errors import Refused
from starwheel.host.site import handlers, headers
from starwheel.host.site.assemble import INDEX, Site

if TYPE_CHECKING:
    from starwheel.host.sandbox import Sandbox

ADDRESS = "127.0.0.1"


def origin(port: int) -> str:
    return str(URL.build(scheme="http", host=ADDRESS, port=port).origin())


def headers_of(path: str) -> dict[str, str]:
    return {
        "Content-Type": headers.CONTENT_TYPES.get(PurePosixPath(path).suffix, headers.BINARY),
        "Cache-Control": headers.REVALIDATE if path == INDEX else headers.IMMUTABLE,
    }


def application(
    site: Site, port: int, *, isolated: bool, handlers_file: Path | None, sandbox: Sandbox | None
) -> web.Application:
    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers.SECURITY | (headers.ISOLATION if isolated else {}))
        response.headers.setdefault("Cache-Control", "no-store")

    app = web.Application(middlewares=[_one_origin(port), _refusals])
    app.on_response_prepare.append(add_headers)
    if sandbox:
        app.add_routes(_SandboxRoutes(sandbox, origin(port)).routes())
    app.router.add_get("/{path:.*}", _SiteFiles(site, handlers_file, sandbox is not None).get)
    return app


def _one_origin(port: int) -> Middleware:
    """Refuses other names for this address (DNS rebinding), and keeps browser data under one origin."""
    own = origin(port)
    host = own.removeprefix("http://")

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        asked = request.headers.get("Host", "").lower()
        if asked == host.replace(ADDRESS, "localhost"):
            raise web.HTTPTemporaryRedirect(own + request.rel_url.raw_path_qs)
        if asked != host:
            raise web.HTTPForbidden(text=f"Starwheel answers only at {own}/")
        return await handler(request)

    return check


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refused as refusal:
        raise web.HTTPBadRequest(text=str(refusal)) from refusal


class _SiteFiles:
    """Serves from memory, so no request path ever reaches the file system."""

    def __init__(self, site: Site, handlers_file: Path | None, sandbox: bool) -> None:
        self._site = site
        self._handlers_file = handlers_file
        self._sandbox = sandbox
        self._files: dict[str, bytes] = {}
        self._refresh()

    def _refresh(self) -> None:
        source = handlers.read(self._handlers_file) if self._handlers_file else None
        # Earlier handlers stay, for a tab that is still loading them.
        self._files |= self._site.files(sandbox=self._sandbox, handlers=source)

    async def get(self, request: web.Request) -> web.Response:
        path = request.match_info["path"] or INDEX
        if path == INDEX:
            self._refresh()
        if path not in self._files:
            raise web.HTTPNotFound
        return web.Response(body=self._files[path], headers=headers_of(path))


class _SandboxRoutes:
    def __init__(self, sandbox: Sandbox, own_origin: str) -> None:
        self._sandbox = sandbox
        self._origin = own_origin

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/rpc", self._rpc),
            web.get("/sandbox", self._describe),
            web.get("/friendbot", self._fund, allow_head=False),
            web.post("/friendbot", self._fund),
        ]

    def _admit(self, request: web.Request) -> None:
        """Browsers say who is asking. Local programs send neither header."""
        own_page = request.headers.get("Sec-Fetch-Site", "none") in {"same-origin", "none"}
        if not own_page or request.headers.get("Origin", self._origin) != self._origin:
            raise web.HTTPForbidden(text="The sandbox answers only its own page and local programs.")

    async def _rpc(self, request: web.Request) -> web.Response:
        self._admit(request)
        return web.json_response(await self._sandbox.rpc(await request.read()))

    async def _describe(self, request: web.Request) -> web.Response:
        self._admit(request)
        return web.json_response(self._sandbox.describe())

    async def _fund(self, request: web.Request) -> web.Response:
        self._admit(request)
        status, body = await self._sandbox.friendbot(request.query.get("addr", ""))
        return web.json_response(body, status=status)
