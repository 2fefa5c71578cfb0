"""The short forms behind Settings: a network, an alias, and where alerts go."""

from starwheel import strkeys
from starwheel.api.commands import SetAlerts, SetAlias, SetNetwork
from starwheel.api.queries import GetUrls, ProbeServer
from starwheel.errors import Refused
from starwheel.model.checks import check_url
from starwheel.model.readings import Server
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import set_options
from starwheel.ui.screen import Page


class NetworkDialog(SavingDialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "network-dialog")
        self._name = name  # Empty for a new network.
        self._saved_url = ""

    async def prepare(self) -> None:
        if name := self._name:
            self.parts["title"].text(f"The RPC server of {name}")
            self.control("name").value, self.control("name").disabled = name, True
            urls = await self.client.send(GetUrls())
            self.control("url").value = self._saved_url = urls.of(name)
            self.control("fallback_url").value = urls.fallback_rpc.get(name, "")

    async def do_save(self, _: str) -> None:
        name, url = self.value("name"), check_url(self.value("url"), "url")
        fallback_url = self.value("fallback_url").strip()
        if not self._name:
            self.state.settings.check_new_network(name)
        # The first may be down, and that be why there is a second.
        if fallback_url and url == self._saved_url:
            passphrase = self.state.settings.passphrase(name)
        else:
            server = await self._probe(url, "url")
            passphrase = server.passphrase
        if fallback_url:
            server = await self._probe(fallback_url, "fallback_url")
            if server.passphrase != passphrase:
                raise Refused(f"That server is on another network: {server.passphrase!r}.", "fallback_url")
        await self.commit(SetNetwork(name, url, passphrase, fallback_url))
        self.accept()
        self.page.toast(f"Saved {name}, which is at ledger {server.ledger:,}.")

    async def _probe(self, url: str, field: str) -> Server:
        try:
            return await self.client.send(ProbeServer(url))
        except Refused as refusal:
            raise Refused(str(refusal), field) from None


class AliasDialog(SavingDialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "alias-dialog")
        names = self.state.settings.networks
        set_options(self.control("network"), zip(names, names, strict=True), page.default_network)

    async def do_save(self, _: str) -> None:
        alias, network, contract = (self.value(name) for name in ("alias", "network", "contract"))
        moves = self.state.settings.aliases.get(network, {}).get(alias, contract) != contract
        if moves and strkeys.decode("C", contract):
            detail = "Every job that uses the alias will call the new contract from now on."
            if not await self.confirm(f"Point “{alias}” elsewhere?", detail, "Change it", grave=True):
                return
        await self.commit(SetAlias(network, alias, contract))
        self.accept()


class AlertsDialog(SavingDialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "alerts-dialog")

    async def prepare(self) -> None:
        urls = await self.client.send(GetUrls())
        self.control("heartbeat_url").value = urls.heartbeat
        self.control("webhook_url").value = urls.webhook

    async def do_save(self, _: str) -> None:
        await self.commit(SetAlerts(self.value("heartbeat_url"), self.value("webhook_url")))
        self.accept()
