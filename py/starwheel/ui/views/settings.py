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
    UnregisterKey,
)
from starwheel.api.queries import CheckNetwork, GetUrls
from starwheel.model.settings import DeclaredNames, Key, Payer, Scope, Urls
from starwheel.model.words import shortened
from starwheel.ui.dom import Element, badge, button, copyable, el, network_chip
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model.funds import in_brief
from starwheel.ui.model.status import reset_networks
from starwheel.ui.model.words import host_of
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
    place: str | None  # In a service: where it is set, or nothing if the configuration does not name it.


class _NetworkRow(NamedTuple):
    name: str
    passphrase: str
    host: str | None  # None until the leader has said.
    real: bool
    was_reset: bool
    place: str | None  # As for a key.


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
        declared = settings.declared
        if declared:
            self._draw_places(declared)
            hosts = {
                name: host for name, host in hosts.items() if name not in (*declared.networks, "sandbox")
            }
        networks = [
            _NetworkRow(
                name,
                passphrase,
                hosts.get(name),
                settings.is_real(name),
                name in reset,
                _place(declared, f"networks.{name}", name in declared.networks) if declared else None,
            )
            for name, passphrase in settings.networks.items()
        ]
        await self.parts["networks"].fill(networks, lambda: map(_network_item, networks))
        aliases = [
            (network, *alias) for network, table in settings.aliases.items() for alias in table.items()
        ]
        await self.parts["aliases"].fill(
            (aliases, declared), lambda: (self._alias_item(*alias) for alias in aliases)
        )
        self.parts["no-keys"].set(hidden=bool(keys))
        self.parts["no-aliases"].set(hidden=bool(aliases))
        word, tone = _PERMISSIONS[home.notifications]
        self.parts["permission"].set(textContent=word, className=f"status {tone}")
        self.parts["allow"].set(hidden=home.notifications != "default")
        if urls:
            for part, url in (("heartbeat_url", urls.heartbeat), ("webhook_url", urls.webhook)):
                # A service tells only which key of its configuration holds a URL.
                self.parts[part].text(
                    (_place(declared, url, bool(url)) if declared else host_of(url)) or "Not set"
                )

    def _draw_places(self, declared: DeclaredNames) -> None:
        for key in ("keys", "networks", "alerts"):
            how = (
                f"They are set under [{key}] in {declared.file}. Change them there, and restart the service."
                if declared.file
                else f"To add some, start the service with --config FILE, and list them under [{key}]."
            )
            self.parts[f"{key}-place"].say(how)
        self.parts["apprise"].text(", ".join(declared.apprise) or "Not set")

    async def _ask_urls(self) -> None:
        self._urls = await self.client.send(GetUrls()) if self.client.home.may_change else None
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
        command: RemoveKey | UnregisterKey = RemoveKey(name)
        if self.client.home.service:
            detail = "The service has no secret for it, and forgets its address."
            command = UnregisterKey(name)
        if await self.page.confirm(f"Remove the key “{name}”?", detail, "Remove", grave=True):
            await self.client.send(command)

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
        known = {
            payer: in_brief(payer.network, funds, self.page.zone) for payer, funds in balances.funds.items()
        }
        known |= {payer: f"Balance on {payer.network} unknown" for payer in balances.faults}
        funds = " · ".join(text for payer, text in sorted(known.items()) if payer.key == name)
        declared = self.state.settings.declared
        place = _place(declared, f"keys.{name}", name in declared.keys) if declared else None
        custody = self.client.home.custody.get(key.address)
        return _KeyRow(name, key.address, key.scope, custody, funds, has_jobs, place)

    def _alias_item(self, network: str, alias: str, contract: str) -> Element:
        declared = self.state.settings.declared
        key = f"networks.{network}.aliases.{alias}"
        place = _place(declared, key, alias in declared.aliases.get(network, ())) if declared else None
        remove = button("Remove", "remove_alias", f"{network}/{alias}", "small.risky", about=alias)
        return _item(
            el("p", el("strong", alias), " ", network_chip(network, self.state.settings.is_real(network))),
            el("small", copyable(contract, shortened(contract), f"the contract id of {alias}")),
            el("small", place) if place else None,
            buttons=[None if place else remove],
        )


def _place(declared: DeclaredNames, key: str, is_set: bool) -> str:
    return f"Set by {key} in {declared.file}" if is_set else ""


def _network_item(network: _NetworkRow) -> Element:
    name, was_reset = network.name, network.was_reset
    own = name not in ("sandbox", "testnet", "mainnet") and not network.place
    can_set = name != "sandbox" and network.place is None
    has_server = network.host or network.place or name == "sandbox"
    server = "No RPC server yet" if network.host == "" else network.host
    return _item(
        el("p", network_chip(name, network.real), " ", el("span", server)),
        el("small", network.passphrase),
        el("small", network.place) if network.place else None,
        el("p", badge("It was reset, so its jobs have stopped.", "bad")) if was_reset else None,
        buttons=[
            button("Accept a reset", "accept_reset", name, about=name) if was_reset else None,
            button("Check", "probe", name, about=name) if has_server else None,
            button("Set URL", "edit_network", name, about=name) if can_set else None,
            button("Remove", "remove_network", name, "small.risky", about=name) if own else None,
        ],
    )


def _key_item(key: _KeyRow) -> Element:
    name, lock = key.name, None
    built_in, backed_up = key.scope == "sandbox", key.scope == "any"
    if key.place is not None:
        state = None if key.custody else badge("The configuration gives no secret for it", "bad")
    elif key.custody is None:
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
        el("small", key.place) if key.place else None,
        buttons=[
            lock,
            button("Funds", "account", name, about=name),
            button("Move jobs", "move_jobs", name, about=name) if key.has_jobs else None,
            None
            if built_in or key.place
            else button("Remove", "remove_key", name, "small.risky", about=name),
        ],
    )


def _item(*lines: Element | None, buttons: list[Element | None]) -> Element:
    return el("li", el("div", *lines), el("div.buttons", *buttons))
