"""Keys, networks, aliases and alerts."""

from typing import NamedTuple

from starwheel.api.client import Custody
from starwheel.api.commands import (
    AcceptReset,
    AllowNotifications,
    LockKey,
    RemoveAlias,
    RemoveKey,
    RemoveNetwork,
    SendTestAlert,
)
from starwheel.api.queries import CheckNetwork, GetUrls
from starwheel.model.amount import lumens
from starwheel.model.readings import Funds
from starwheel.model.settings import Key, Payer, Scope, Urls
from starwheel.model.words import shortened
from starwheel.ui.dom import Element, badge, button, copyable, el, network_chip
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model.status import reset_networks
from starwheel.ui.model.words import host_of, runs_remaining
from starwheel.ui.pacing import load
from starwheel.ui.screen import Page, View

_SCOPES = {"sandbox": "Sandbox only", "test": "Test networks only", "any": "Any network"}
_PERMISSIONS = {
    "granted": ("On", "ok"),
    "default": ("Off", "off"),
    "denied": ("Blocked in this browser's settings for the site", "warn"),
}


class _KeyRow(NamedTuple):
    name: str
    address: str
    scope: Scope
    custody: Custody | None
    funds: str
    has_jobs: bool


class _NetworkRow(NamedTuple):
    name: str
    passphrase: str
    host: str | None  # None until the leader has said.
    real: bool
    was_reset: bool


class SettingsView(View):
    def __init__(self, page: Page, root: Element) -> None:
        super().__init__(page, root)
        self._urls: Urls | None = None
        self._urls_inquiry = Inquiry(self._ask_urls)

    def enter(self, query: dict[str, str]) -> None:
        self.page.balances.outdate()
        self._urls_inquiry.ask_now()

    async def draw(self) -> None:
        self._urls_inquiry.renew()
        settings, home, urls = self.state.settings, self.client.home, self._urls
        used = {job.definition.payer for job in self.state.listed() if job.definition.action.always_calls}
        # Only the sandbox is asked about a key that has nothing to do there.
        balances, on_sandbox = self.page.balances, (Payer(name, "sandbox") for name in settings.keys)
        balances.keep_fresh({*used, *balances.funds, *balances.faults, *on_sandbox})
        busy = {
            job.definition.payer.key for job in self.state.listed() if not job.ended or job.state == "failed"
        }
        keys = [self._key(name, key, has_jobs=name in busy) for name, key in settings.keys.items()]
        self.parts["fragile"].set(hidden=home.persistent is not False)
        await self.parts["keys"].fill(keys, lambda: map(_key_item, keys))
        reset = reset_networks(self.state)
        hosts = {name: host_of(urls.of(name)) for name in settings.networks} if urls else {}
        networks = [
            _NetworkRow(name, passphrase, hosts.get(name), settings.is_real(name), name in reset)
            for name, passphrase in settings.networks.items()
        ]
        await self.parts["networks"].fill(networks, lambda: map(_network_item, networks))
        aliases = [
            (network, *alias) for network, table in settings.aliases.items() for alias in table.items()
        ]
        await self.parts["aliases"].fill(aliases, lambda: (self._alias_item(*alias) for alias in aliases))
        self.parts["no-keys"].set(hidden=bool(keys))
        self.parts["no-aliases"].set(hidden=bool(aliases))
        word, tone = _PERMISSIONS[home.notifications]
        self.parts["permission"].set(textContent=word, className=f"status {tone}")
        self.parts["allow"].set(hidden=home.notifications != "default")
        if urls:
            self.parts["heartbeat_url"].text(host_of(urls.heartbeat) or "Not set")
            self.parts["webhook_url"].text(host_of(urls.webhook) or "Not set")

    async def _ask_urls(self) -> None:
        self._urls = await self.client.send(GetUrls())
        self.redraw.request()

    # Keys

    async def do_account(self, name: str) -> None:
        await (await load("dialogs.account")).AccountDialog(self.page, name).show()

    async def do_lock(self, name: str) -> None:
        await self.client.send(LockKey(name))

    async def do_replace_secret(self, name: str) -> None:
        await (await load("dialogs.keys")).SecretDialog(self.page, name).show()

    async def do_move_jobs(self, name: str) -> None:
        await (await load("dialogs.keys")).MoveDialog(self.page, name).show()

    async def do_remove_key(self, name: str) -> None:
        detail = "This browser forgets its secret. Without a backup, its lumens and rights are lost."
        if await self.page.confirm(f"Remove the key “{name}”?", detail, "Remove", grave=True):
            await self.client.send(RemoveKey(name))

    # Networks and aliases

    async def do_edit_network(self, name: str) -> None:
        await (await load("dialogs.settings")).NetworkDialog(self.page, name).show()
        self.page.balances.outdate()
        self._urls_inquiry.ask_now()

    async def do_probe(self, name: str) -> None:
        server = await self.client.send(CheckNetwork(name))
        note = " Its first server failed, and its second answered." if server.is_fallback else ""
        self.page.toast(f"{name} is at ledger {server.ledger:,}, on protocol {server.protocol}.{note}")

    async def do_accept_reset(self, name: str) -> None:
        detail = (
            "Do this only if the network has really started afresh. Its accounts and contracts are gone: "
            "fund the keys and deploy again, then resume the jobs."
        )
        if await self.page.confirm(f"Accept that {name} was reset?", detail, "Accept the reset", grave=True):
            await self.client.send(AcceptReset(name))
            self.page.balances.outdate()
            self.page.toast(f"Jobs can run on the new {name} once you resume them.")

    async def do_remove_network(self, name: str) -> None:
        if await self.page.confirm(f"Remove {name}?", "Its aliases go with it.", "Remove", grave=True):
            await self.client.send(RemoveNetwork(name))

    async def do_add_alias(self, _: str) -> None:
        await (await load("dialogs.settings")).AliasDialog(self.page).show()

    async def do_remove_alias(self, which: str) -> None:
        network, alias = which.split("/")
        if await self.page.confirm(
            f"Remove “{alias}”?", "The contract is not affected.", "Remove", grave=True
        ):
            await self.client.send(RemoveAlias(network, alias))

    # Alerts

    async def do_allow_notifications(self, _: str) -> None:
        await self.client.send(AllowNotifications())

    async def do_edit_alerts(self, _: str) -> None:
        await (await load("dialogs.settings")).AlertsDialog(self.page).show()
        self._urls_inquiry.ask_now()

    async def do_test_alerts(self, _: str) -> None:
        report = await self.client.send(SendTestAlert())
        await self.parts["report"].fill(object(), lambda: (el("p", str(reason)) for reason in report))

    def _key(self, name: str, key: Key, *, has_jobs: bool) -> _KeyRow:
        balances = self.page.balances
        known = {payer: _balance(payer.network, funds) for payer, funds in balances.funds.items()}
        known |= {payer: f"Balance on {payer.network} unknown" for payer in balances.faults}
        funds = " · ".join(text for payer, text in sorted(known.items()) if payer.key == name)
        return _KeyRow(
            name, key.address, key.scope, self.client.home.custody.get(key.address), funds, has_jobs
        )

    def _alias_item(self, network: str, alias: str, contract: str) -> Element:
        return _item(
            el("p", el("strong", alias), " ", network_chip(network, self.state.settings.is_real(network))),
            el("small", copyable(contract, shortened(contract), f"the contract id of {alias}")),
            buttons=[button("Remove", "remove_alias", f"{network}/{alias}", "small.risky", about=alias)],
        )


def _balance(network: str, funds: Funds) -> str:
    if not funds.account.exists:
        return f"No account on {network}"
    return ", ".join(filter(None, [f"{lumens(funds.account.spendable)} on {network}", runs_remaining(funds)]))


def _network_item(network: _NetworkRow) -> Element:
    name, was_reset = network.name, network.was_reset
    own = name not in ("sandbox", "testnet", "mainnet")
    server = "No RPC server yet" if network.host == "" else network.host
    return _item(
        el("p", network_chip(name, network.real), " ", el("span", server)),
        el("small", network.passphrase),
        el("p", badge("It was reset, so its jobs have stopped.", "bad")) if was_reset else None,
        buttons=[
            button("Accept a reset", "accept_reset", name, about=name) if was_reset else None,
            button("Check", "probe", name, about=name) if network.host else None,
            button("Set URL", "edit_network", name, about=name) if name != "sandbox" else None,
            button("Remove", "remove_network", name, "small.risky", about=name) if own else None,
        ],
    )


def _key_item(key: _KeyRow) -> Element:
    name, lock = key.name, None
    built_in, backed_up = key.scope == "sandbox", key.scope == "any"
    if key.custody is None:
        state = badge("Its secret is not in this browser", "bad")
        lock = button("Restore", "replace_secret", name, "small.primary", about=name) if backed_up else None
    elif key.custody == "plain":
        state = el("span.muted", "No passphrase")
    elif key.custody == "unlocked":
        state, lock = badge("Unlocked", "ok"), button("Lock", "lock", name, about=name)
    else:
        state, lock = badge("Locked", "warn"), button("Unlock", "unlock", name, "small.primary", about=name)
    return _item(
        el("p", el("strong", name), " ", el("span.chip", _SCOPES[key.scope]), " ", state),
        el("small", copyable(key.address, shortened(key.address), f"the address of {name}"), " ", key.funds),
        buttons=[
            lock,
            button("Funds", "account", name, about=name),
            button("Move jobs", "move_jobs", name, about=name) if key.has_jobs else None,
            None if built_in else button("Remove", "remove_key", name, "small.risky", about=name),
        ],
    )


def _item(*lines: Element | None, buttons: list[Element | None]) -> Element:
    return el("li", el("div", *lines), el("div.buttons", *buttons))
