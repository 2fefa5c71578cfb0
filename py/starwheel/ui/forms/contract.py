"""A field that names a contract."""

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.words import shortened
from starwheel.ui.dom import set_options
from starwheel.ui.forms.form import Form
from starwheel.ui.forms.scope import Scope
from starwheel.ui.screen import Dialog


class ContractField:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def edited(self, name: str) -> bool:
        """Whether it may now name another contract. `name` is "kind" when it has just come into play."""
        if name == "network":
            self._scope.editor.unmark(self._scope.control("contract"))
        if name in ("kind", "network"):
            self._offer_aliases()
        return name in ("kind", "network", "contract")

    def show_hint(self) -> None:
        self._scope.part("reread").set(hidden=True)
        self._scope.part("reading").text(str(self.typo() or "Paste a contract id, or choose an alias."))

    def typo(self) -> Refused | None:
        contract, network = self._scope.value("contract"), self._scope.network
        if not contract or contract in self._aliases() or strkeys.decode("C", contract):
            return None
        message = f"This is neither an alias on {network} nor a contract id. Check for a typo."
        return Refused(message, "contract")

    def _aliases(self) -> dict[str, str]:
        return self._scope.editor.state.settings.aliases.get(self._scope.network, {})

    def _offer_aliases(self) -> None:
        aliases = self._aliases()
        options = [(alias, shortened(aliases[alias])) for alias in aliases]
        set_options(self._scope.part("aliases").element, options)
        self._scope.part("contract").set(placeholder=f"C… or {next(iter(aliases))}" if aliases else "C…")


class ContractForm(Form):
    """Names a contract, and needs nothing of its spec."""

    def __init__(self, editor: Dialog) -> None:
        super().__init__(editor)
        self._contract = ContractField(Scope(editor))

    async def prepare(self, original: Definition | None) -> None:
        if original:
            self._controls.contract.value = original.action.columns().contract

    def edited(self, name: str) -> None:
        if self._contract.edited(name):
            self._contract.show_hint()
