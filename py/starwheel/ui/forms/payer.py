"""The network of a job, and the key that signs for it."""

from starwheel.errors import Refused
from starwheel.model.actions import KINDS
from starwheel.model.definition import Definition
from starwheel.model.settings import Payer
from starwheel.model.words import shortened
from starwheel.ui.dom import copyable, set_options
from starwheel.ui.screen import Dialog


class PayerFields:
    def __init__(self, editor: Dialog, original: Definition) -> None:
        self._editor = editor
        self._original = original
        self._controls = editor.root.querySelector("form").elements
        self._keys: list[str] = []
        networks = dict.fromkeys([*editor.state.settings.networks, original.payer.network])
        set_options(self._controls.network, zip(networks, networks, strict=True))

    def edited(self, name: str) -> None:
        if name in ("kind", "network"):
            self.offer_keys(self._editor.value("owner") if name == "kind" else "")
        if name == "owner":
            self._show_address()

    def take_new_key(self) -> None:
        if added := [name for name in self._editor.state.settings.keys if name not in self._keys]:
            self.offer_keys(added[-1])

    def check(self) -> None:
        if not self._editor.value("owner"):
            place = " in the configuration" if self._editor.state.settings.declared else ""
            raise Refused(f"No key can sign on {self._editor.value('network')} yet. Add one{place}.", "owner")

    def offer_keys(self, chosen: str) -> None:
        """Those that may sign on the network. A job's own key is never swapped unasked."""
        settings, value, own = self._editor.state.settings, self._editor.value, self._original.payer.key
        self._keys, network = list(settings.keys), value("network")
        names = [name for name in self._keys if settings.may_sign(Payer(name, network))]
        if chosen == own and chosen not in names and self._original.name:
            names.append(chosen)
        # Code needs a key only if it makes calls.
        if not names and not KINDS[value("kind")].always_calls:
            names = [own]
        options = [*zip(names, names, strict=True)] or [("", "No key for this network")]
        set_options(self._controls.owner, options, chosen or value("owner"))
        self._editor.parts["real"].say(f"{network} · real funds" if settings.is_real(network) else "")
        self._show_address()

    def _show_address(self) -> None:
        name = self._editor.value("owner")
        key = self._editor.state.settings.keys.get(name)
        shown = [copyable(key.address, shortened(key.address), f"the address of {name}")] if key else []
        self._editor.parts["address"].element.replaceChildren(*shown)
