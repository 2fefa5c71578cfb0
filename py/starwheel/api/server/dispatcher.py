"""Takes each request to its handler, and answers a command only once it has committed."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from starwheel.api.requests import Command, Query, Request
from starwheel.api.server.deeds import DEEDS
from starwheel.api.server.receipts import Receipts
from starwheel.errors import Refused
from starwheel.model.audit import IN_THE_TAB, Caller
from starwheel.model.codec import to_data
from starwheel.model.reasons import Problem
from starwheel.model.state import State
from starwheel.scheduler.persistence.audit import AuditTrail
from starwheel.scheduler.persistence.writer import Writer

R = TypeVar("R")

#: A handler that changes the state does not wait, so that the change and its receipt share a transaction.
Routes = Mapping[type[Request[Any]], Callable[[Any], Any]]

_REQUEST_ID = re.compile("[!-~]{1,200}")


class Dispatcher:
    def __init__(
        self, routes: Routes, state: State, writer: Writer, receipts: Receipts, audit: AuditTrail
    ) -> None:
        self.routes = routes
        self._state = state
        self._writer = writer
        self._receipts = receipts
        self._audit = audit
        self._under_way: dict[str, str] = {}  # The digests of commands that have no receipt yet.
        self.closed = False

    async def send(self, request: Request[R], caller: Caller = IN_THE_TAB) -> R:
        """For a client that never sends anything again, such as one that ends with the leader."""
        result = await self._carry_out(request, caller)
        await self._commit(request)
        return cast(R, result)

    async def send_once(
        self, request: Request[Any], request_id: str, caller: Caller = IN_THE_TAB, digest: str = ""
    ) -> Any:
        """The answer as JSON values. A command whose id is known is not carried out again.

        `digest` is of its parameters. With others it is refused, or it would pass for done.
        """
        if not _REQUEST_ID.fullmatch(request_id):
            raise Refused("A request's id is 1 to 200 ASCII characters, with no spaces.")
        if not (caller.may_change and isinstance(request, Command)):
            return to_data(await self._carry_out(request, caller), request.answer_type())
        known_as = f"{caller.name} {request.wire_name} {request_id}"
        receipt = self._receipts.get(known_as)
        if digest != (receipt.digest if receipt else self._under_way.setdefault(known_as, digest)):
            raise Refused(Problem.ID_REUSED())
        if receipt:
            result = receipt.result
        else:
            try:
                result = to_data(await self._carry_out(request, caller), request.answer_type())
            finally:
                self._under_way.pop(known_as, None)
            self._receipts.add(known_as, result, digest)
        await self._commit(request)
        return result

    async def _carry_out(self, request: Request[Any], caller: Caller) -> Any:
        if self.closed:
            raise Refused("The scheduler has stopped.")
        if not (caller.may_change or isinstance(request, Query)):
            raise Refused(Problem.ONLY_A_VIEWER())
        result = self.routes[type(request)](request)
        if inspect.isawaitable(result):
            result = await result
        if isinstance(request, Command):
            for deed in DEEDS[type(request)](request, result, self._state):
                self._audit.note(caller.name, deed)
        return result

    async def _commit(self, request: Request[Any]) -> None:
        if isinstance(request, Command):
            await self._writer.commit()
