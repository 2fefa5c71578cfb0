"""What the scheduler asks of the submitter and the inspector, which in a browser are on another thread."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from starwheel.model.call import Endpoint, Journaled, Lookup, Order, Outcome, Progress
from starwheel.model.events import EventFilter, EventPage, Ledgers
from starwheel.model.ids import CallId
from starwheel.model.readings import Account, Answer, Holding, Simulation
from starwheel.model.reasons import Reason
from starwheel.model.tables import DailySpending
from starwheel.model.tokens import Token


class Surveying(Protocol):
    """Nothing here signs or sends a transaction. Each method raises only `Refused`."""

    async def dry_run(self, order: Order) -> Simulation: ...

    async def read(self, lookup: Lookup) -> Answer: ...

    async def ledgers(self, network: Endpoint) -> Ledgers: ...

    async def check_events(self, network: Endpoint, wanted: EventFilter, fields: list[str]) -> None:
        """Refused if the contract's spec shows that no event could match, or would lack one of `fields`."""

    async def events(self, network: Endpoint, wanted: list[EventFilter], after: str) -> EventPage:
        """The next page. Never an event of a call that failed."""

    async def account(self, network: Endpoint, address: str) -> Account: ...

    async def token(self, network: Endpoint, contract: str) -> Token | None:
        """None if that contract is no token."""

    async def holding(self, network: Endpoint, contract: str, holder: str, signer: str) -> Holding: ...

    async def receivers(
        self, network: Endpoint, contract: str, holder: str, signer: str, sums: list[tuple[str, int]]
    ) -> dict[int, Reason]:
        """By position, why an address could not receive its units on top of those before it."""


class Submitting(Protocol):
    """The methods that give no awaitable begin at once, and nobody waits for them."""

    def open(self, report: Callable[[Progress], None]) -> Awaitable[list[Journaled]]:
        """Take over the journal, and start nothing."""

    def submit(self, order: Order, withdrawn: bool) -> Awaitable[Outcome]:
        """The call's final outcome. Its id gives the same one until that is acknowledged."""

    def amend(self, order: Order) -> object:
        """A submitted call has other limits now: see `Order.with_limits`."""

    def prepare(self, order: Order) -> object:
        """Sign and journal a call that is about to be due. Never sends."""

    def discard(self, call_id: CallId) -> object:
        """Drop a prepared call whose run was never claimed."""

    def withdraw(self, call_id: CallId) -> object:
        """Send nothing more for this call. What is already out is followed to its end."""

    def acknowledge(self, call_id: CallId) -> object:
        """Forget a call whose outcome is safely in the history."""

    def redirect(self, network: Endpoint) -> object:
        """The network has a new URL."""

    def count_spent(self, payer: str, day: DailySpending) -> object:
        """A restore has raised what is stored under this `spent_key`."""

    def close(self) -> Awaitable[None]:
        """Stop all work. Whoever opens the journal next goes on from it."""
