"""Keys' balances: those that active jobs depend on once a minute, and those on the screen more often."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from starwheel.api import Client
from starwheel.api.client import Unreachable
from starwheel.api.queries import GetFunds
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import now
from starwheel.model.readings import Funds
from starwheel.model.reasons import Reason, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.settings import Payer
from starwheel.ui.model.attention import Notice, funds_notices
from starwheel.ui.pacing import Latest

_KEEPS_MS = 60_000
_ON_SCREEN_MS = 15_000
_AFTER_A_RUN_MS = 2_000


class Balances:
    def __init__(self, client: Client) -> None:
        self.funds: dict[Payer, Funds] = {}
        self.faults: dict[Payer, Reason] = {}  # Why the last look failed. An older figure is not kept.
        self._client = client
        self._in_use: set[Payer] = set()
        self._asked: dict[Payer, tuple[int, int]] = {}  # When, and at which version of the history.
        self._due: dict[str, set[Payer]] = defaultdict(set)
        self._checking: dict[str, Latest] = {}  # By network, so that a slow one holds up no other.

    def notices(self, zone: str) -> list[Notice]:
        """A network that cannot be asked has one, however many keys it has."""
        used = [funds for payer, funds in self.funds.items() if payer in self._in_use]
        # Keys that draw on one treasury would each tell of it.
        troubles = dict.fromkeys(notice for funds in used for notice in funds_notices(funds, zone))
        faults = {payer.network: fault for payer, fault in self.faults.items() if payer in self._in_use}
        return [*troubles, *(_unchecked(*each) for each in faults.items())]

    def outdate(self) -> None:
        self._asked.clear()

    def watch(self) -> None:
        for known in (self.funds, self.faults, self._asked):
            for payer in [payer for payer in known if not self._can_ask(payer)]:
                del known[payer]
        in_use = self._client.state.payers()
        for payer in in_use - self._in_use:
            self._asked.pop(payer, None)
        self._in_use = in_use
        for payer in self._in_use:
            # Trouble is looked at more often, so that its notice does not outlive it for long.
            funds = self.funds.get(payer)
            is_well = funds and not funds.troubles
            self._renew(payer, _KEEPS_MS if is_well else _ON_SCREEN_MS)

    def keep_fresh(self, payers: Iterable[Payer]) -> None:
        """For a screen to call each time that it draws their balances."""
        version = self._client.state.history_version
        for payer in payers:
            has_run = payer in self._asked and self._asked[payer][1] != version
            self._renew(payer, _AFTER_A_RUN_MS if has_run else _ON_SCREEN_MS)

    def _can_ask(self, payer: Payer) -> bool:
        is_up = payer.network != "sandbox" or self._client.home.sandbox == "ready"
        return is_up and self._client.state.settings.may_sign(payer)

    def _renew(self, payer: Payer, keeps_ms: int) -> None:
        is_fresh = payer in self._asked and abs(now() - self._asked[payer][0]) < keeps_ms
        if not is_fresh and self._can_ask(payer):
            network = payer.network
            self._asked[payer] = now(), self._client.state.history_version
            self._due[network].add(payer)
            self._checking.setdefault(network, Latest(partial(self._check_due, network))).request()

    async def _check_due(self, network: str) -> None:
        for payer in sorted(self._due.pop(network, ())):
            try:
                self.funds[payer] = await self._client.send(GetFunds(payer))
                self.faults.pop(payer, None)
            except Unreachable:  # The last figure stays, and is asked for again.
                self._asked.pop(payer, None)
            except (Refused, StorageFailed) as error:
                self.faults[payer] = reason_of(error)
                self.funds.pop(payer, None)


def _unchecked(network: str, fault: Reason) -> Notice:
    if is_outage(fault):
        return Notice("warn", f"The network {network} cannot be reached.", f"{fault} Its calls wait.")
    return Notice("warn", f"Balances on {network} could not be checked.", str(fault))
