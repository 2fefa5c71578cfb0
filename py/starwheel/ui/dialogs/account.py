"""A key on one network: its funds, its daily limits and its channel accounts."""

import re

from starwheel.api.client import Unreachable
from starwheel.api.commands import Fund, ResizeChannels, SetBudget, SetChannels
from starwheel.api.queries import Foresee, GetChannels
from starwheel.errors import Refused, StorageFailed
from starwheel.model.amount import lumens, read_xlm, xlm
from starwheel.model.readings import Channels, Funds
from starwheel.model.settings import Payer
from starwheel.model.words import counted
from starwheel.ui.dialogs.caps import CapsPanel
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, facts, set_options
from starwheel.ui.model.channels import resizing
from starwheel.ui.model.funds import lumens_last, token_figures
from starwheel.ui.pacing import Latest
from starwheel.ui.screen import Page


class AccountDialog(SavingDialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "account-dialog")
        settings = self.state.settings
        self._name = name
        self._channels = Channels([], reserve_each=0, limit=0)  # Until the network has been asked.
        self._basis: object = None  # It is asked again when this changes.
        self._caps = CapsPanel(self)
        self._looking = Latest(self._look)
        self.parts["title"].text(f"The key “{name}”")
        self.control("daily_budget").value = xlm(settings.keys[name].daily_budget)
        if (declared := settings.declared) and name in declared.keys:
            self.parts["budget"].set(hidden=True)
            self.parts["declared-budget"].set(hidden=False)
            self.parts["budget-amount"].text(
                f"Daily budget for fees: {lumens(settings.keys[name].daily_budget)}"
            )
            self.parts["budget-place"].text(str(declared.place_of(f"keys.{name}.daily_budget_xlm")))
        usable = [each for each in settings.networks if settings.may_sign(Payer(name, each))]
        # Only the sandbox is asked without being chosen.
        chosen = "sandbox" if page.default_network == "sandbox" else ""
        options = [("", "Choose a network"), *zip(usable, usable, strict=True)]
        set_options(self.control("network"), options, chosen)
        page.balances.outdate()

    @property
    def _payer(self) -> Payer:
        return Payer(self._name, self.value("network"))

    @property
    def _open(self) -> int:
        return len(self._channels.addresses)

    def edited(self, control: Element) -> None:
        if control.name == "network":
            self.clear_errors()
            self.parts["channels"].set(hidden=True)
            self.redraw.request()
        elif control.name == "count":
            self._show_cost()

    async def draw(self) -> None:
        key, payer, balances = self.state.settings.keys.get(self._name), self._payer, self.page.balances
        if key is None:
            self.close()
            return
        balances.keep_fresh([payer] if payer.network else [])
        funds, fault = balances.funds.get(payer), balances.faults.get(payer)
        asking = f"Asking {payer.network}…" if payer.network and not funds else ""
        self.parts["looking"].say(str(fault or asking))
        progress, tone = resizing(self.state, payer)
        self.parts["resizing"].set(
            textContent=progress, hidden=not progress, className=f"callout status {tone}"
        )
        if funds:
            await self._show_account(payer, funds)
        self.parts["account"].set(hidden=not funds or payer != self._payer)
        await self._caps.draw(payer, funds)
        exists = bool(funds and funds.account.exists)
        if self._basis != (basis := (payer, exists, key.channels.get(payer.network), progress)):
            self._basis = basis
            if exists:
                self._looking.request()

    async def do_set_budget(self, _: str) -> None:
        name, stroops = self._name, read_xlm(self.value("daily_budget"), "daily_budget")
        raised, foresee = stroops > self.state.settings.key(name).daily_budget, Foresee("budget", key=name)
        if not raised or await self.confirm_release(foresee, f"Raise the budget of “{name}”?", "Raise it"):
            await self.commit(SetBudget(name, stroops))
            self.parts["news"].say(f"The daily budget is now {lumens(stroops)}.")
            self.page.balances.outdate()

    async def do_set_cap(self, _: str) -> None:
        await self._caps.set(self._payer, self.page.balances.funds.get(self._payer))

    async def do_remove_cap(self, contract: str) -> None:
        await self._caps.remove(self._payer, contract)

    async def do_fund(self, _: str) -> None:
        await self.commit(Fund(self._payer))
        self.control("network").focus()
        self.page.balances.outdate()

    async def do_open_channels(self, _: str) -> None:
        count = self._wanted()
        if count is None:
            low, high = self._open + 1, self._channels.limit
            raise Refused(f"Give a number from {low} to {high}. To have fewer, close them first.", "count")
        await self._resize(
            count, f"Have {counted(count, 'channel account')}?", self._cost(count), "Open them"
        )

    async def do_close_channels(self, _: str) -> None:
        detail = "Their lumens go back to the key, which then makes one call per ledger."
        await self._resize(0, "Close the channel accounts?", detail, "Close them")

    async def do_adopt_channels(self, _: str) -> None:
        await self.commit(SetChannels(self._payer, self._open))
        self.control("network").focus()

    async def _resize(self, count: int, question: str, detail: str, verb: str) -> None:
        payer = self._payer
        if await self.confirm(question, detail, verb, grave=self.state.settings.is_real(payer.network)):
            await self.commit(ResizeChannels(payer, count))

    def _wanted(self) -> int | None:
        text = self.value("count")
        count = int(text) if re.fullmatch("[0-9]{1,3}", text) else 0
        return count if self._open < count <= self._channels.limit else None

    def _cost(self, count: int) -> str:
        reserve = lumens((count - self._open) * self._channels.reserve_each)
        return f"This sets aside {reserve}, plus a fee. The {reserve} comes back when you close them."

    def _show_cost(self) -> None:
        count, each = self._wanted(), lumens(self._channels.reserve_each)
        self.parts["cost"].text(self._cost(count) if count else f"Each sets aside {each} until it is closed.")

    async def _look(self) -> None:
        try:
            await self._show_channels(self._payer)
        except Unreachable:
            self._basis = None
        except (Refused, StorageFailed) as error:
            if not self.closed.is_set():
                self.complain(str(error))

    async def _show_account(self, payer: Payer, funds: Funds) -> None:
        account, runs = funds.account, lumens_last(funds, self.page.zone)
        figures = (
            ("Balance", lumens(account.balance) if account.exists else "No account here yet"),
            ("Can spend", account.exists and ", ".join(filter(None, [lumens(account.spendable), runs]))),
            ("Fees today", account.exists and lumens(account.spent_today)),
            *token_figures(funds, self.page.zone),
        )
        await self.parts["figures"].fill(figures, lambda: [facts(*figures)])
        self.parts["fund"].set(hidden=account.exists or self.state.settings.is_real(payer.network))

    async def _show_channels(self, payer: Payer) -> None:
        self._channels = await self.client.send(GetChannels(payer))
        found, in_use = self._open, self.state.settings.key(payer.key).channels.get(payer.network, 0)
        differs = f" Starwheel is set to use {in_use}." if found != in_use else ""
        self.parts["open"].text(f"It has {counted(found, 'channel account')} on {payer.network}.{differs}")
        self.parts["adopt"].set(hidden=not differs, textContent=f"Use {found}")
        self.parts["close-channels"].set(hidden=not found)
        self.parts["channels"].set(hidden=payer != self._payer)
        self._show_cost()
