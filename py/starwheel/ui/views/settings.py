"""Keys, networks, aliases and alerts."""

from typing import NamedTuple

from starwheel.calls import Network
from starwheel.jobs.settings import Identity
from starwheel.ui.dom import Element, badge, button, copyable, el
from starwheel.ui.model.funds import runs_remaining
from starwheel.ui.model.status import reset_networks
from starwheel.ui.model.words import host_of, lumens, shortened
from starwheel.ui.overview import network_chip
from starwheel.ui.pacing import load
from starwheel.ui.screen import View

_SCOPES = {"sandbox": "Sandbox only", "test": "Test networks only", "any": "Any network"}
_PERMISSIONS = {
    "granted": ("On", "ok"),
    "default": ("Off", "off"),
    "denied": ("Blocked in this browser's settings for the site", "warn"),
}
_ALERT_URLS = ("heartbeat_url", "webhook_url")


class _Key(NamedTuple):
    name: str
    address: str
    scope: str
    held: bool
    sealed: bool
    unlocked: bool
    funds: str


class SettingsView(View):
    def enter(self, query: dict[str, str]) -> None:
        self.page.overview.balances.outdate()

    async def draw(self) -> None:
        settings = self.store.settings
        keys = [self._key(name, identity) for name, identity in settings.identities.items()]
        await self.parts["keys"].fill(keys, lambda: map(_key_item, keys))
        reset = reset_networks(self.store)
        networks = [(network, name in reset) for name, network in settings.networks.items()]
        await self.parts["networks"].fill(networks, lambda: (self._network_item(*each) for each in networks))
        aliases = [
            (network, *alias) for network, table in settings.aliases.items() for alias in table.items()
        ]
        await self.parts["aliases"].fill(aliases, lambda: (self._alias_item(*alias) for alias in aliases))
        self.parts["no-keys"].set(hidden=bool(keys))
        self.parts["no-aliases"].set(hidden=bool(aliases))
        permission = self.station.alerts.permission
        word, tone = _PERMISSIONS[permission]
        self.parts["permission"].set(textContent=word, className=f"status {tone}")
        self.parts["allow"].set(hidden=permission != "default")
        for name in _ALERT_URLS:
            self.parts[name].text(host_of(settings.alerts.get(name, "")) or "Not set")

    # Keys

    async def do_account(self, name: str) -> None:
        await (await load("dialogs.account")).AccountDialog(self.page, name).show()

    async def do_lock(self, name: str) -> None:
        await self.station.keyring.lock(self.store.settings.identities[name]["address"])

    async def do_remove_key(self, name: str) -> None:
        detail = "This browser forgets its secret. Without a backup, its lumens and rights are lost."
        if await self.page.confirm(f"Remove the key “{name}”?", detail, "Remove", grave=True):
            await self.station.remove_key(name)

    # Networks and aliases

    async def do_edit_network(self, name: str) -> None:
        await (await load("dialogs.settings")).NetworkDialog(self.page, name).show()

    async def do_probe(self, name: str) -> None:
        network = self.store.settings.network(name)
        found = await self.station.soroban.ask("probe", network["url"])
        if found["passphrase"] == network["passphrase"]:
            self.page.toast(f"{name} is at ledger {found['ledger']:,}, on protocol {found['protocol']}.")
        else:
            self.complain(f"The RPC server of {name} is on another network.")

    async def do_accept_reset(self, name: str) -> None:
        detail = (
            "Do this only if the network has really started afresh. Its accounts and contracts are gone: "
            "fund the keys and deploy again, then resume the jobs."
        )
        if await self.page.confirm(f"Accept that {name} was reset?", detail, "Accept the reset", grave=True):
            await self.station.soroban.ask("accept_reset", self.store.settings.network(name))
            self.page.overview.balances.outdate()
            self.page.toast(f"Jobs can run on the new {name} once you resume them.")

    async def do_remove_network(self, name: str) -> None:
        if await self.page.confirm(f"Remove {name}?", "Its aliases go with it.", "Remove", grave=True):
            await self.station.command("remove_network", name=name)

    async def do_add_alias(self, _: str) -> None:
        await (await load("dialogs.settings")).AliasDialog(self.page).show()

    async def do_remove_alias(self, which: str) -> None:
        network, alias = which.split("/")
        if await self.page.confirm(
            f"Remove “{alias}”?", "The contract is not affected.", "Remove", grave=True
        ):
            await self.station.command("remove_alias", network=network, alias=alias)

    # Alerts

    async def do_allow_notifications(self, _: str) -> None:
        await self.station.alerts.request_permission()

    async def do_edit_alerts(self, _: str) -> None:
        await (await load("dialogs.settings")).AlertsDialog(self.page).show()

    async def do_test_alerts(self, _: str) -> None:
        report = await self.station.alerts.send_test()
        await self.parts["report"].fill(object(), lambda: (el("p", sentence) for sentence in report))

    def _key(self, name: str, identity: Identity) -> _Key:
        keyring, balances, address = self.station.keyring, self.page.overview.balances, identity["address"]
        funds = []
        for payer, account in balances.accounts.items():
            if payer.key == name:
                runs = runs_remaining(account["spendable"], balances.fees.get(payer, 0))
                funds.append(
                    f"{lumens(account['spendable'])} on {payer.network}{f', {runs}' if runs else ''}"
                )
        state = keyring.holds(address), keyring.is_sealed(address), address in keyring.unlocked
        return _Key(name, address, _SCOPES[identity["scope"]], *state, " · ".join(funds))

    def _network_item(self, network: Network, was_reset: bool) -> Element:
        name, url = network["name"], network["url"]
        own = name not in ("sandbox", "testnet", "mainnet")
        return _item(
            el(
                "p",
                network_chip(name, self.page.is_real(name)),
                " ",
                el("span", host_of(url) or "No RPC server yet"),
            ),
            el("small", network["passphrase"]),
            el("p", badge("It was reset, so its jobs have stopped.", "bad")) if was_reset else None,
            buttons=[
                button("Accept a reset", "accept_reset", name, about=name) if was_reset else None,
                button("Check", "probe", name, about=name) if url else None,
                button("Set URL", "edit_network", name, about=name) if name != "sandbox" else None,
                button("Remove", "remove_network", name, "small.risky", about=name) if own else None,
            ],
        )

    def _alias_item(self, network: str, alias: str, contract: str) -> Element:
        return _item(
            el("p", el("strong", alias), " ", network_chip(network, self.page.is_real(network))),
            el("small", copyable(contract, shortened(contract), f"the contract id of {alias}")),
            buttons=[button("Remove", "remove_alias", f"{network}/{alias}", "small.risky", about=alias)],
        )


def _key_item(key: _Key) -> Element:
    name, lock, built_in = key.name, None, key.scope == _SCOPES["sandbox"]
    if not key.held:
        state = badge("Its secret is not in this browser", "bad")
    elif not key.sealed:
        state = el("span.muted", "No passphrase")
    elif key.unlocked:
        state, lock = badge("Unlocked", "ok"), button("Lock", "lock", name, about=name)
    else:
        state, lock = badge("Locked", "warn"), button("Unlock", "unlock", name, "small.primary", about=name)
    return _item(
        el("p", el("strong", name), " ", el("span.chip", key.scope), " ", state),
        el("small", copyable(key.address, shortened(key.address), f"the address of {name}"), " ", key.funds),
        buttons=[
            lock,
            button("Funds", "account", name, about=name),
            None if built_in else button("Remove", "remove_key", name, "small.risky", about=name),
        ],
    )


def _item(*lines: Element | None, buttons: list[Element | None]) -> Element:
    return el("li", el("div", *lines), el("div.buttons", *buttons))
