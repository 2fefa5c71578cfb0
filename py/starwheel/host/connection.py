"""How a command reaches a service: over HTTP while it runs, and otherwise on its state.

async with connect(args) as service:
    jobs = await service.send(ListJobs())
"""

import argparse
import asyncio
import io
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast
from urllib.parse import quote

import aiohttp

from starwheel.api.replies import result_of
from starwheel.api.requests import Request, write_request
from starwheel.errors import Refused
from starwheel.model.checks import check_name
from starwheel.model.codec import dumps, from_data
from starwheel.schedules.wording import listed, quoted, suggestion
from starwheel.service.state_folder import Contact, InUse, StateFolder
from starwheel.service.web.address import is_loopback, read_origin
from starwheel.service.web.listing import ListedJob
from starwheel.service.web.tokens import TOKEN, Role, Token

R = TypeVar("R")

_TURNS = 300  # Of 0.1 s, to wait for a service that is starting or stopping, or for another command.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=10, sock_read=300)


class Connection(Protocol):
    is_running: bool

    async def send(self, request: Request[R]) -> R:
        """As `api.Client.send`."""

    async def jobs(self) -> list[ListedJob]: ...
    async def tokens(self) -> list[Token]: ...
    async def add_token(self, name: str, role: Role) -> str: ...
    async def revoke_token(self, name: str) -> None: ...
    async def link(self) -> str: ...


@asynccontextmanager
async def connect(
    args: argparse.Namespace, *, running: bool = False, create: bool = False
) -> AsyncIterator[Connection]:
    """`args` has `options.add_service`. `running` refuses a stopped service; `create` allows a new one."""
    async with AsyncExitStack() as stack:
        folder, contact = StateFolder(args.state), None
        if args.database is None:
            contact = _given(args.url) if args.url else await _contact_or_lock(folder, stack, create)
        if contact:
            pin = aiohttp.Fingerprint(bytes.fromhex(contact.fingerprint)) if contact.fingerprint else None
            headers = {"Authorization": f"Bearer {_token(args)}"}
            connector = aiohttp.TCPConnector(ssl=pin or True, force_close=True)
            session = aiohttp.ClientSession(connector=connector, headers=headers, timeout=_TIMEOUT)
            yield _OverHttp(await stack.enter_async_context(session), contact.url)
        else:
            yield await _stopped(args, stack, running)


async def _stopped(args: argparse.Namespace, stack: AsyncExitStack, running: bool) -> Connection:
    from starwheel.host.stopped import opened, shared_storage  # Brings in the whole scheduler.

    folder = StateFolder(args.state)
    if args.database is not None:
        if running:
            raise Refused("This needs a running service. Give its --state or --url, in place of --database.")
        storage = shared_storage(args.database)
    elif folder.is_shared:
        other_way = "start it" if running else "their --database if all are stopped"
        raise Refused(
            f"No service is running on {folder.path}. Give the --url of one that shares its state, "
            f"or {other_way}."
        )
    elif running:
        raise Refused(f"No service is running on {folder.path}, and this needs one. Start it first.")
    else:
        storage = folder.storage()
    return await stack.enter_async_context(
        opened(await stack.enter_async_context(storage), lambda: _token(args))
    )


async def job_named(service: Connection, name: str, app: str | None) -> ListedJob:
    return _named(await service.jobs(), name, app)


async def jobs_named(service: Connection, names: list[str], app: str | None) -> list[ListedJob]:
    """One wrong name refuses them all."""
    jobs = await service.jobs()
    return [_named(jobs, name, app) for name in dict.fromkeys(names)]


def _named(among: list[ListedJob], name: str, app: str | None) -> ListedJob:
    jobs = [job for job in among if app in (None, job.app)]
    found = [job for job in jobs if job.name == name]
    if not found:
        where = f" in the app {quoted(app)}" if app else ""
        raise Refused(f"There is no job {quoted(name)}{where}.{suggestion(name, [job.name for job in jobs])}")
    if len(found) > 1:
        apps = listed(quoted(job.app) for job in found)
        raise Refused(f"The apps {apps} each have a job {quoted(name)}. Choose one with --app.")
    return found[0]


def _given(text: str) -> Contact:
    if not text.lower().startswith(("http://", "https://")):
        raise Refused("--url must begin with http:// or https://.")
    url = read_origin(text, "--url")
    if url.scheme == "http" and not is_loopback(url.host or ""):
        raise Refused("A token is never sent unencrypted to another machine. Give an https:// address.")
    return Contact(str(url))


async def _contact_or_lock(folder: StateFolder, stack: AsyncExitStack, create: bool) -> Contact | None:
    try:
        if not (create or folder.has_service):
            raise Refused(f"There is no service's state in {folder.path}. Give its --state, or its --url.")
        for _ in range(_TURNS):
            try:
                return stack.enter_context(folder.locked())
            except InUse:
                if contact := folder.contact():
                    return contact
            await asyncio.sleep(0.1)
    except OSError as error:
        raise Refused(f"Cannot read the state in {folder.path}: {error.strerror}.") from None
    raise Refused(f"Another Starwheel has the state in {folder.path}, and has not said where it listens.")


def _token(args: argparse.Namespace) -> str:
    if not args.token_file and (text := os.environ.get("STARWHEEL_TOKEN")):
        return _checked(text, "STARWHEEL_TOKEN")
    if args.url and not args.token_file:
        raise Refused("--url needs a token: give --token-file FILE, or set STARWHEEL_TOKEN.")
    path: Path = args.token_file or StateFolder(args.state).token_file("operator")
    if not (args.token_file or path.exists()) and StateFolder(args.state).is_shared:
        raise Refused(
            "The first tokens are in the folder of the service that led first, so give --token-file FILE, "
            "or set STARWHEEL_TOKEN."
        )
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return _checked(file.read(1_000), path)
    except OSError as error:
        raise Refused(f"Cannot read the token in {path}: {error.strerror}.") from None


def _checked(text: str, source: object) -> str:
    """So that a slip never sends some other secret."""
    if not TOKEN.fullmatch(text.strip()):
        raise Refused(f"{source} holds no token, which is sw_ and 64 letters and digits.")
    return text.strip()


class _OverHttp:
    is_running = True

    def __init__(self, session: aiohttp.ClientSession, url: str) -> None:
        self._session = session
        self._url = url

    async def send(self, request: Request[R]) -> R:
        reply = await self._exchange("POST", request.wire_name, write_request(request))
        return cast(R, from_data(result_of(reply), request.answer_type()))

    async def jobs(self) -> list[ListedJob]:
        return from_data(await self._exchange("GET", "jobs"), list[ListedJob])

    async def tokens(self) -> list[Token]:
        return from_data(await self._exchange("GET", "tokens"), list[Token])

    async def add_token(self, name: str, role: Role) -> str:
        return str((await self._exchange("POST", "tokens", {"name": name, "role": role}))["token"])

    async def revoke_token(self, name: str) -> None:
        await self._exchange("DELETE", f"tokens/{quote(check_name(name))}")

    async def link(self) -> str:
        return str((await self._exchange("POST", "link"))["link"])

    async def _exchange(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else io.BytesIO(dumps(body).encode())
        try:
            async with self._session.request(
                method, f"{self._url}/api/{path}", data=data, allow_redirects=False
            ) as response:
                reply = await response.json() if response.content_type == "application/json" else None
        except aiohttp.ClientConnectorError as error:
            raise Refused(f"Cannot reach {self._url}: {error.os_error}") from None
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = f"{self._url} gave no answer ({type(error).__name__})"
            raise Refused(f"{cause}. Check whether this took effect before you try again.") from None
        if isinstance(reply, dict) and reply.keys() & {"refused", "unsaved"}:
            result_of(reply)
        if reply is None or not response.ok:
            raise Refused(f"{self._url} answered with HTTP {response.status}, and not as Starwheel does.")
        return reply
