"""Keys' balances. Unasked, it looks only at networks where a job is active, once a minute."""

from starwheel.api import Client
from starwheel.api.queries import GetFunds
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import now
from starwheel.model.readings import Funds
from starwheel.model.settings import Payer
from starwheel.ui.model.attention import Notice, funds_notice
from starwheel.ui.pacing import Latest

_KEEPS_MS = 60_000


class Balances:
    def __init__(self, client: Client) -> None:
        self.funds: dict[Payer, Funds] = {}
        self._client = client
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
        in_use = self._client.state.payers()
        if self._client.home.sandbox != "ready":
            in_use = {payer for payer in in_use if payer.network != "sandbox"}
        if in_use - self._in_use or abs(now() - self._checked) > _KEEPS_MS:
            self._checked = now()
            self._checking.request()
        self._in_use = in_use

    async def check(self, payer: Payer) -> Funds:
        funds = self.funds[payer] = await self._client.send(GetFunds(payer))
        self._notices[payer] = funds_notice(funds)
        return funds

    async def _check_all(self) -> None:
        for payer in sorted(self._in_use):
            try:
                await self.check(payer)
            except (Refused, StorageFailed) as error:
                title = f"The key “{payer.key}” could not be checked on {payer.network}."
                self._notices[payer] = Notice("warn", title, str(error))
