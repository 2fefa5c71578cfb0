"""The short forms behind Settings: a network, an alias, and where alerts go."""

from typing import TYPE_CHECKING

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.jobs.configuration import checked_url
from starwheel.ui.dom import set_options
from starwheel.ui.screen import Dialog

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard


class NetworkDialog(Dialog):
    def __init__(self, page: "Dashboard", name: str) -> None:
        super().__init__(page, "network-dialog")
        self._is_new = not name
        if name:
            self.parts["title"].text(f"The RPC server of {name}")
            self.control("name").value, self.control("name").disabled = name, True
            self.control("url").value = self.store.settings.networks[name]["url"]

    async def do_save(self, _: str) -> None:
        name, url = self.value("name"), checked_url(self.value("url"), "url")
        if self._is_new and name in self.store.settings.networks:
            raise Refused("There is a network of that name already.", "name")
        try:
            found = await self.station.soroban.ask("probe", url)
        except Refused as refusal:
            raise Refused(str(refusal), "url") from None
        await self.station.command("set_network", name=name, url=url, passphrase=found["passphrase"])
        self.accept()
        self.page.toast(f"Saved {name}, which is at ledger {found['ledger']:,}.")


class AliasDialog(Dialog):
    def __init__(self, page: "Dashboard") -> None:
        super().__init__(page, "alias-dialog")
        names = self.store.settings.networks
        set_options(self.control("network"), zip(names, names, strict=True), page.default_network)

    async def do_save(self, _: str) -> None:
        alias, network, contract = (self.value(name) for name in ("alias", "network", "contract"))
        moves = self.store.settings.aliases.get(network, {}).get(alias, contract) != contract
        if moves and strkeys.decode("C", contract):
            detail = "Every job that uses the alias will call the new contract from now on."
            if not await self.page.confirm(f"Point “{alias}” elsewhere?", detail, "Change it", grave=True):
                return
        await self.station.command("set_alias", network=network, alias=alias, contract=contract)
        self.accept()


class AlertsDialog(Dialog):
    def __init__(self, page: "Dashboard") -> None:
        super().__init__(page, "alerts-dialog")
        for name, url in self.store.settings.alerts.items():
            self.control(name).value = url

    async def do_save(self, _: str) -> None:
        urls = {name: self.value(name) for name in ("heartbeat_url", "webhook_url")}
        await self.station.command("set_alerts", **urls)
        self.accept()
