"""The contract field, which the forms that name a contract share."""

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.words import shortened
from starwheel.ui.dom import set_options
from starwheel.ui.forms.form import Form


class ContractForm(Form):
    async def prepare(self, original: Definition | None) -> None:
        if original:
            self._controls.contract.value = original.action.columns().contract

    def edited(self, name: str) -> None:
        if name == "network":
            self._editor.unmark(self._controls.contract)
        if name in ("kind", "network"):
            self._offer_aliases()
        if name in ("kind", "network", "contract"):
            self._contract_changed()

    def _contract_changed(self) -> None:
        self._show_hint()

    def _show_hint(self) -> None:
        self._parts["reread"].set(hidden=True)
        self._parts["reading"].text(str(self._typo() or "Paste a contract id, or choose an alias."))

    def _typo(self) -> Refused | None:
        contract, network = self._editor.value("contract"), self._editor.value("network")
        if not contract or contract in self._aliases() or strkeys.decode("C", contract):
            return None
        message = f"This is neither an alias on {network} nor a contract id. Check for a typo."
        return Refused(message, "contract")

    def _aliases(self) -> dict[str, str]:
        return self._editor.state.settings.aliases.get(self._editor.value("network"), {})

    def _offer_aliases(self) -> None:
        aliases = self._aliases()
        set_options(self._parts["aliases"].element, [(alias, shortened(aliases[alias])) for alias in aliases])
        self._parts["contract"].set(placeholder=f"C… or {next(iter(aliases))}" if aliases else "C…")
