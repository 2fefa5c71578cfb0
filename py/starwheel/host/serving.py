"""The life of `starwheel serve`: take the port, build the site, serve until told to stop."""

import asyncio
import contextlib
import errno
import signal
import socket
import sys
import threading
import webbrowser
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from starwheel.errors import Refused
from starwheel.host import paths, server
from starwheel.host.site import handlers
from starwheel.host.site.assemble import Site


@dataclass(frozen=True)
class Options:
    port: int
    open_browser: bool
    isolated: bool
    sandbox: bool
    handlers: Path | None
    ledger_seconds: float


def run(options: Options) -> None:
    if options.handlers:
        handlers.read_checked(options.handlers)
    with _listen(options.port) as listener:
        asyncio.run(_serve(listener, Site.build(), options))


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((server.ADDRESS, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise Refused(f"cannot listen on port {port}: {error.strerror}") from error
        raise Refused(
            f"port {port} is in use. If Starwheel is already running, open {server.origin(port)}/. "
            "Otherwise free the port or pass --port; the browser keeps jobs and keys per port."
        ) from error


async def _serve(listener: socket.socket, site: Site, options: Options) -> None:
    stop = stop_on_signals()
    url = f"{server.origin(options.port)}/"
    async with contextlib.AsyncExitStack() as running:
        sandbox = None
        if options.sandbox:
            from starwheel.host.sandbox import Sandbox  # brings in stellar-sdk, which is slow to import

            sandbox = Sandbox(
                paths.DATA / f"sandbox-{options.port}.state",
                paths.CACHE,
                ledger_seconds=options.ledger_seconds,
                friendbot_url=f"{url}friendbot",
            )
            await running.enter_async_context(sandbox)
        app = server.application(
            site, options.port, isolated=options.isolated, handlers_file=options.handlers, sandbox=sandbox
        )
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        running.push_async_callback(runner.cleanup)
        await web.SockSite(runner, listener).start()
        print(f"Starwheel is at {url} (Ctrl-C stops it)", flush=True)
        if options.open_browser:  # some browsers block their caller until they exit
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await stop.wait()


def stop_on_signals() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as nohup sets it
        numbers.append(signal.SIGHUP)
    for number in numbers:
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(stop.set))
    return stop
