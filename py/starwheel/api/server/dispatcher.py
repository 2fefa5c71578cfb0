"""Takes each request to its handler, and answers a command only once it has committed."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from starwheel.api.requests import Command, Request
from starwheel.api.server.receipts import Receipts
from starwheel.errors import Refused
from starwheel.model.codec import to_data
from starwheel.scheduler.persistence.writer import Writer

R = TypeVar("R")

#: A handler that changes the state does not wait, so that the change and its receipt share a transaction.
Routes = Mapping[type[Request[Any]], Callable[[Any], Any]]


class Dispatcher:
    def __init__(self, routes: Routes, writer: Writer, receipts: Receipts) -> None:
        self.routes = routes
        self._writer = writer
        self._receipts = receipts
        self.closed = False

    async def send(self, request: Request[R]) -> R:
        """For a client in this thread. It ends with the leader, and so never sends anything again."""
        result = await self._carry_out(request)
        await self._commit(request)
        return cast(R, result)

    async def send_once(self, request: Request[Any], request_id: str) -> Any:
        """The answer as JSON values. A command whose id is known is not carried out again."""
        if receipt := self._receipts.get(request_id):
            result = receipt.result
        else:
            result = to_data(await self._carry_out(request), request.answer_type())
            if isinstance(request, Command):
                self._receipts.add(request_id, result)
        await self._commit(request)
        return result

    async def _carry_out(self, request: Request[Any]) -> Any:
        if self.closed:
            raise Refused("The scheduler has stopped.")
        result = self.routes[type(request)](request)
        return await result if inspect.isawaitable(result) else result

    async def _commit(self, request: Request[Any]) -> None:
        if isinstance(request, Command):
            await self._writer.commit()
