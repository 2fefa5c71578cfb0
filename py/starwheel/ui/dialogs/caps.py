"""The part of a key's dialog that shows and sets its daily cap for each token."""

from collections.abc import Iterator

from starwheel.api.commands import SetCap
from starwheel.api.queries import Foresee
from starwheel.model.readings import Funds
from starwheel.model.settings import Payer
from starwheel.model.tokens import Token
from starwheel.model.words import shortened
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, button, el, set_options


class CapsPanel:
    def __init__(self, dialog: SavingDialog) -> None:
        self._dialog = dialog
        self._parts = dialog.parts
        self._offered: list[tuple[str, str]] = []

    async def draw(self, payer: Payer, funds: Funds | None) -> None:
        settings, tokens = self._dialog.state.settings, self._tokens(payer, funds)
        declared = settings.declared if settings.declared and payer.key in settings.declared.keys else None
        spent = {
            each.token.contract: each.holding.spent_today
            for each in (funds.runways if funds else ())
            if each.holding
        }
        caps = [
            (contract, _cap(cap, contract, tokens.get(contract), spent.get(contract)))
            for contract, cap in self._caps(payer).items()
        ]
        self._parts["caps"].set(hidden=not payer.network)
        await self._parts["cap-list"].fill((caps, declared), lambda: _items(caps, removable=not declared))
        self._parts["cap-place"].say(
            str(declared.place_of(f"keys.{payer.key}.daily_caps")) if declared else ""
        )
        self._parts["cap-form"].set(hidden=bool(declared) or not tokens)
        self._parts["no-tokens"].set(hidden=bool(declared or tokens))
        options = [
            (contract, f"{token.symbol} · {shortened(contract)}") for contract, token in tokens.items()
        ]
        if sorted(options) != self._offered:
            self._offered, select = sorted(options), self._parts["cap-token"].element
            set_options(select, options, select.value)

    async def set(self, payer: Payer, funds: Funds | None) -> None:
        token = self._tokens(payer, funds)[self._dialog.value("cap_token")]
        units, before = token.units(self._dialog.value("cap"), "cap"), self._caps(payer).get(token.contract)
        is_raised = before is not None and units > token.floored(before)
        if not is_raised or await self._confirm(payer, "Raise"):
            await self._dialog.commit(SetCap(payer, token.contract, token.whole(units)))
            self._parts["news"].say(f"The daily cap is now {token.shown(units)}.")

    async def remove(self, payer: Payer, contract: str) -> None:
        if await self._confirm(payer, "Remove"):
            await self._dialog.commit(SetCap(payer, contract, None))
            self._parts["news"].say("That token has no daily cap now.")

    async def _confirm(self, payer: Payer, verb: str) -> bool:
        foresee = Foresee("budget", key=payer.key)
        return await self._dialog.confirm_release(foresee, f"{verb} the cap of “{payer.key}”?", f"{verb} it")

    def _caps(self, payer: Payer) -> dict[str, str]:
        return self._dialog.state.settings.key(payer.key).daily_caps.get(payer.network, {})

    def _tokens(self, payer: Payer, funds: Funds | None) -> dict[str, Token]:
        """Those that its jobs spend come first."""
        spent = {each.token.contract: each.token for each in funds.runways} if funds else {}
        return spent | self._dialog.state.settings.tokens.get(payer.network, {})


def _cap(cap: str, contract: str, token: Token | None, spent: int | None) -> str:
    if token is None:
        return f"{cap} tokens of {shortened(contract)} a day"
    today = "" if spent is None else f", of which {token.shown(spent)} is used today"
    return f"{token.shown(token.floored(cap))} a day{today}"


def _items(caps: list[tuple[str, str]], *, removable: bool) -> Iterator[Element]:
    if not caps:
        yield el("li.muted", "It has none on this network.")
    for contract, text in caps:
        remove = button("Remove", "remove_cap", contract, "small.risky", text) if removable else None
        yield el("li.buttons", el("span", text), remove)
