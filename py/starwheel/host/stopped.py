"""A stopped service's state, opened for one command. It takes requests, and runs no job."""

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NoReturn, TypeVar

from starwheel.api.requests import Request
from starwheel.errors import Refused
from starwheel.host.standby import conninfo_of
from starwheel.model.audit import Caller
from starwheel.ports import Storage
from starwheel.service.home import Service, Surroundings
from starwheel.service.outbound import Outbound
from starwheel.service.storage import LeadLost, ThreadedStorage
from starwheel.service.web.access import Access
from starwheel.service.web.listing import ListedJob, listed_jobs
from starwheel.service.web.tokens import Role, Token

R = TypeVar("R")

#: Whoever can write the state needs no token.
_AT_THE_STATE = Caller("(command line)")


class Stopped:
    is_running = False

    def __init__(self, service: Service, access: Access, own_token: Callable[[], str]) -> None:
        self._service = service
        self._access = access
        self._own_token = own_token

    async def send(self, request: Request[R]) -> R:
        return await self._service.leader.dispatcher.send(request, _AT_THE_STATE)

    async def jobs(self) -> list[ListedJob]:
        return await listed_jobs(self._service.state)

    async def tokens(self) -> list[Token]:
        return self._access.tokens()

    async def add_token(self, name: str, role: Role) -> str:
        return await self._access.add(name, role, _AT_THE_STATE)

    async def revoke_token(self, name: str) -> None:
        await self._access.revoke(name, _AT_THE_STATE)

    async def link(self) -> str:
        if not (grant := self._access.by_token(self._own_token())):
            raise Refused("That token is wrong, or has been revoked. `starwheel token add` makes another.")
        return await self._access.link(grant)


@asynccontextmanager
async def shared_storage(url: str) -> AsyncIterator[ThreadedStorage]:
    """The command leads while it lasts, so a service that starts meanwhile stands by."""
    conninfo = conninfo_of(url)
    from starwheel.service.postgresql.database import Postgres

    async with AsyncExitStack() as stack:
        try:
            storage = ThreadedStorage(database := Postgres(conninfo, may_be_new=False))
            stack.push_async_callback(storage.close)
            leads = database.try_to_lead(peer="")
        except (Refused, LeadLost) as error:
            raise Refused(f"Cannot use the database: {error}") from None
        if not leads:
            raise Refused(
                "A service is running on that database. Give its --state or --url, or stop them all."
            )
        storage.lost.add_done_callback(lambda lost: _give_up(lost.result()))
        yield storage


def _give_up(cause: LeadLost) -> NoReturn:
    """Storage answers nothing from now on, so even an orderly end would wait for ever."""
    print(f"starwheel: The database was lost: {cause}. Check whether this took effect.", file=sys.stderr)
    os._exit(1)


@asynccontextmanager
async def opened(storage: Storage, own_token: Callable[[], str]) -> AsyncIterator[Stopped]:
    async with AsyncExitStack() as stack:
        outbound = Outbound({}, None)
        stack.push_async_callback(outbound.close)
        service = await Service.open(Surroundings(storage, outbound))
        stack.push_async_callback(service.leader.stop)
        yield Stopped(service, await Access.open(service), own_token)
