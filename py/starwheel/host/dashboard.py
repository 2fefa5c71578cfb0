"""The service's dashboard. Another process builds it, so that no job waits and a stop can end the build."""

import asyncio
import html
import logging
import os
import pickle
import shutil
import signal
import sys
from contextlib import suppress
from http import HTTPStatus
from typing import Self

from aiohttp import web

from starwheel.errors import Refused
from starwheel.host import paths
from starwheel.host.server import headers_of
from starwheel.host.site.assemble import INDEX
from starwheel.host.site.files import Files
from starwheel.service.web.guard import open_to_all

_PIECE_BYTES = 256 * 1024

_BUILDER = """
import pickle, signal, sys
signal.signal(signal.SIGTERM, signal.default_int_handler)
sys.path.insert(0, sys.argv[1])
from starwheel.errors import Refused
from starwheel.host.site.assemble import Site
try:
    pickle.dump(Site.build(), sys.stdout.buffer)
except (Refused, OSError) as error:
    sys.exit(str(error))
"""

_BUILDING = "The dashboard is being built, which takes a minute the first time. This page opens it by itself."
_NO_NODE = "It needs Node.js 18 or later, with npm: install that, and restart the service."
_FAILED = "It could not be built, and the service's log says why."

log = logging.getLogger(__name__)


class Dashboard:
    def __init__(self, *, sandbox: bool) -> None:
        self._sandbox = sandbox
        self._files: Files = {}
        self._lack = ""

    async def __aenter__(self) -> Self:
        self._building = asyncio.create_task(self._build())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._building.cancel()
        await asyncio.wait([self._building])

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/{path:.*}", self._get)]

    async def _build(self) -> None:
        try:
            site = pickle.loads(await _built())
        except (Refused, OSError) as error:
            self._lack = f"Starwheel runs with no dashboard. {_FAILED if shutil.which('node') else _NO_NODE}"
            log.warning("Starwheel runs with no dashboard: %s", error)
        else:
            self._files = site.files(sandbox=self._sandbox, handlers=None, service=True)
            log.info("The dashboard is ready.")

    @open_to_all
    async def _get(self, request: web.Request) -> web.StreamResponse:
        """From memory, so no request path ever reaches the file system."""
        path = request.match_info["path"] or INDEX
        if path in self._files:
            return await _in_pieces(request, self._files[path], headers_of(path))
        if path != INDEX:
            raise web.HTTPNotFound
        return web.Response(
            status=HTTPStatus.SERVICE_UNAVAILABLE,
            text='<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">'
            f"<title>Starwheel</title><h1>Starwheel</h1><p>{html.escape(self._lack or _BUILDING)}</p>"
            "<p>The jobs, the HTTP API and the command line work without it.</p></html>",
            content_type="text/html",
            headers={} if self._lack else {"Refresh": "2", "Retry-After": "2"},
        )


async def _built() -> bytes:
    command, pipe = [sys.executable, "-P", "-c", _BUILDER, str(paths.PACKAGE.parent)], asyncio.subprocess.PIPE
    builder = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
    )
    try:
        site, complaint = await builder.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            if sys.platform == "win32":
                builder.terminate()
            else:
                # Node too. As an exception, it removes half-made files.
                os.killpg(builder.pid, signal.SIGTERM)
        raise
    if builder.returncode:
        raise Refused(complaint.decode(errors="replace").strip())
    return site


async def _in_pieces(request: web.Request, content: bytes, headers: dict[str, str]) -> web.StreamResponse:
    """Or each client that reads slowly would have a copy of the whole file waiting for it."""
    response = web.StreamResponse(headers=headers)
    response.content_length = len(content)
    with suppress(ConnectionError):
        await response.prepare(request)
        for start in range(0, len(content) if request.method == "GET" else 0, _PIECE_BYTES):
            await response.write(content[start : start + _PIECE_BYTES])
            await asyncio.sleep(0)
    return response
