"""Keys' balances. Unasked, it looks only at networks where a job is active, once a minute."""

from typing import Any

from starwheel.browser.interop import now
from starwheel.browser.station import Station
from starwheel.errors import Refused
from starwheel.ui.model.attention import Notice
from starwheel.ui.model.funds import Payer, funds_notice, payers, usage_of
from starwheel.ui.pacing import Latest

_KEEPS_MS = 60_000


class Balances:
    def __init__(self, station: Station) -> None:
        self.accounts: dict[Payer, dict[str, Any]] = {}
        self.fees: dict[Payer, int] = {}  # Of a typical run.
        self._station = station
        self._notices: dict[Payer, Notice | None] = {}
        self._in_use: set[Payer] = set()
        self._checked = 0
        self._checking = Latest(self._check_all)

    @property
    def notices(self) -> list[Notice]:
        return [notice for payer, notice in self._notices.items() if notice and payer in self._in_use]

    def outdate(self) -> None:
        self._checked = 0

    def watch(self) -> None:
        in_use = payers(self._station.store)
        if self._station.sandbox.state != "ready":
            in_use = {payer for payer in in_use if payer.network != "sandbox"}
        if in_use - self._in_use or abs(now() - self._checked) > _KEEPS_MS:
            self._checked = now()
            self._checking.request()
        self._in_use = in_use

    async def check(self, payer: Payer) -> None:
        store = self._station.store
        network = store.settings.network(payer.network)
        key = store.settings.signer(payer.key, network)
        account = self.accounts[payer] = await self._station.soroban.ask("account", network, key["address"])
        usage = await usage_of(store, payer, now())
        self.fees[payer] = usage.fee
        self._notices[payer] = funds_notice(payer, account, usage, key["daily_budget"])

    async def _check_all(self) -> None:
        for payer in sorted(self._in_use):
            try:
                await self.check(payer)
            except Refused as refusal:
                title = f"The key “{payer.key}” could not be checked on {payer.network}."
                self._notices[payer] = Notice("warn", title, str(refusal))
