"""The short forms behind Settings: a network, an alias, and where alerts go."""

from starwheel import strkeys
from starwheel.api.commands import SetAlerts, SetAlias, SetNetwork
from starwheel.api.queries import GetUrls, ProbeServer
from starwheel.errors import Refused
from starwheel.model.checks import check_url
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import set_options
from starwheel.ui.screen import Page


class NetworkDialog(SavingDialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "network-dialog")
        self._name = name  # Empty for a new network.

    async def prepare(self) -> None:
        if name := self._name:
            self.parts["title"].text(f"The RPC server of {name}")
            self.control("name").value, self.control("name").disabled = name, True
            self.control("url").value = (await self.client.send(GetUrls())).of(name)

    async def do_save(self, _: str) -> None:
        name, url = self.value("name"), check_url(self.value("url"), "url")
        if not self._name:
            self.state.settings.check_new_network(name)
        try:
            server = await self.client.send(ProbeServer(url))
        except Refused as refusal:
            raise Refused(str(refusal), "url") from None
        await self.commit(SetNetwork(name, url, server.passphrase))
        self.accept()
        self.page.toast(f"Saved {name}, which is at ledger {server.ledger:,}.")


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
