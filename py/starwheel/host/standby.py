"""A service that shares its state: it waits for the lead, and starts afresh once it has lost that.

Starting afresh ends every handler's thread, and leaves recovery to the path that a crash takes. So nothing
is ever guessed about a write whose reply was lost: the next leader reads what the database holds.
"""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from starwheel.errors import Refused
from starwheel.host.site import headers
from starwheel.service.state_folder import StateFolder
from starwheel.service.timekeeping import now
from starwheel.service.web.address import Address
from starwheel.service.web.forwarding import forwarding

if TYPE_CHECKING:
    from starwheel.service.postgresql.election import Lead

_FIRST_START = f"STARWHEEL_FIRST_START_{os.getpid()}"  # A handler's child process has another id.
_FOLDER, _ENVIRONMENT = Path.cwd(), dict(os.environ)  # Handlers may change them.

#: Of this process, however often it has started afresh since.
STARTED_AT = int(_ENVIRONMENT.get(_FIRST_START, now()))


def has_led() -> bool:
    """This process has, before it started afresh."""
    return _FIRST_START in _ENVIRONMENT


def start_afresh() -> NoReturn:
    os.chdir(_FOLDER)
    os.execve(
        sys.executable, [sys.executable, *sys.orig_argv[1:]], _ENVIRONMENT | {_FIRST_START: str(STARTED_AT)}
    )


def conninfo_of(url: str) -> str:
    try:
        from starwheel.service.postgresql.database import checked_url
    except ImportError:
        raise Refused("--database needs psycopg. Install starwheel[postgresql].") from None
    return checked_url(url)


async def wait_for_lead(
    conninfo: str,
    folder: StateFolder,
    address: Address,
    listener: socket.socket,
    stop: asyncio.Event,
    announce: Callable[[], None],
) -> "Lead | None":
    """None if it is told to stop first."""
    from starwheel.service.postgresql.election import Election

    election = Election(conninfo, address, folder.keep_to, is_first_start=not has_led())
    winning = asyncio.create_task(election.win())
    await first_of(asyncio.shield(winning), election.must_wait.wait(), stop.wait())
    if not (winning.done() or stop.is_set()):
        async with forwarding(election, address, listener.dup(), headers.SECURITY | headers.ISOLATION):
            gc.enable()  # It may wait for months.
            announce()
            await first_of(asyncio.shield(winning), stop.wait())
    if stop.is_set():
        winning.cancel()
        return None
    return winning.result()


async def first_of(*waits: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(each) for each in waits]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        if not task.cancel() and not task.cancelled():
            task.exception()  # Whoever made the work looks at its result.
