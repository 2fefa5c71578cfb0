"""Brings the stored settings in line with a service's configuration, at each start."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.checks import without_secrets
from starwheel.model.declaration import Declaration
from starwheel.model.reasons import Did, Reason
from starwheel.model.settings import DeclaredNames, Key, Settings
from starwheel.scheduler.configuration import Configuration
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState


class DeclaredSettings:
    def __init__(self, state: SchedulerState, writer: Writer, configuration: Configuration) -> None:
        self._state = state
        self._settings = state.settings
        self._writer = writer
        self._configuration = configuration

    def follow(self, declaration: Declaration, sandbox: Settings) -> list[Reason]:
        """Returns what has changed. If it is refused, nothing has. `sandbox` has the names that it offers."""
        self._check(declaration)
        caps = {name: self._caps_of(name, declaration, sandbox) for name in declaration.keys}
        settings, urls, before = self._settings, self._state.urls, deepcopy(self._settings)
        earlier, settings.declared = settings.declared or DeclaredNames(), None
        self._drop_undeclared(earlier, declaration)
        for network in declaration.networks.values():
            self._configuration.put_network(network)
        for name, aliases in declaration.aliases.items():
            settings.aliases.setdefault(name, {}).update(aliases)
        for name, key in declaration.keys.items():
            channels = settings.keys[name].channels if name in settings.keys else {}
            settings.keys[name] = Key(key.address, "any", key.daily_budget, channels, caps[name])
        urls.webhook, urls.heartbeat = declaration.webhook, declaration.heartbeat
        aliases_by_network = {name: list(aliases) for name, aliases in declaration.aliases.items()}
        settings.declared = DeclaredNames(
            declaration.file,
            list(declaration.networks),
            aliases_by_network,
            list(declaration.keys),
            list(declaration.apprise),
        )
        self._writer.save_setting("settings")
        self._writer.save_setting("urls")
        return list(_changes(before, settings))

    def _check(self, declaration: Declaration) -> None:
        settings = self._settings
        for name, network in declaration.networks.items():
            if (known := settings.networks.get(name, network.passphrase)) != network.passphrase:
                raise Refused(
                    f"{declaration.file}: networks.{name}.passphrase: It has been {known!r}, and a network "
                    "keeps its passphrase, so that its jobs never run on another. Give this one another name."
                )
        signing = {call.payer.key for job in self._state.jobs.values() if job.run for call in job.run.calls}
        for name, key in declaration.keys.items():
            held = settings.keys.get(name)
            if held and held.address != key.address and (name in signing or any(held.channels.values())):
                what = "a call under way" if name in signing else "channel accounts"
                raise Refused(
                    f"{declaration.file}: keys.{name}: This is not the secret of {held.address}, which has "
                    f"{what}. Give the new key another name."
                )

    def _caps_of(self, key: str, declaration: Declaration, sandbox: Settings) -> dict[str, dict[str, str]]:
        """By contract. An unknown name is refused, or a typo would leave the key without its cap."""
        passphrases = {name: network.passphrase for name, network in declaration.networks.items()}
        aliases = declaration.aliases | {
            "sandbox": sandbox.aliases.get("sandbox", {}) | declaration.aliases.get("sandbox", {})
        }
        known = Settings(
            self._settings.passphrases | sandbox.passphrases | passphrases,
            aliases=aliases,
            declared=DeclaredNames(),
        )
        caps: dict[str, dict[str, str]] = {}
        for network, amounts in declaration.keys[key].daily_caps.items():
            for token, amount in amounts.items():
                try:
                    known.passphrase(network)
                    if strkeys.decode("C", contract := known.contract(network, token)) is None:
                        raise Refused("That is no contract's id. Check for a typo.")
                    if contract in caps.setdefault(network, {}):
                        raise Refused("That token has a cap already, under another name.")
                except Refused as refusal:
                    place = f"keys.{key}.daily_caps.{network}.{token}"
                    raise Refused(without_secrets(f"{declaration.file}: {place}: {refusal}")) from None
                caps[network][contract] = amount
        return caps

    def _drop_undeclared(self, earlier: DeclaredNames, declaration: Declaration) -> None:
        """What a job still uses stays. Without its secret or its URL, that job then waits and says why."""
        configuration, urls = self._configuration, self._state.urls
        for network, aliases in earlier.aliases.items():
            for alias in set(aliases) - declaration.aliases.get(network, {}).keys():
                _unless_used(configuration.remove_alias, network, alias)
        for key in (set(earlier.keys) - declaration.keys.keys()) & self._settings.keys.keys():
            _unless_used(configuration.remove_key, key)
        at_work = {job.definition.payer.network for job in self._state.jobs.values() if job.run}
        for network in urls.rpc.keys() - declaration.networks.keys() - {"sandbox"}:
            _unless_used(configuration.remove_network, network)
            if network not in at_work:
                urls.rpc.pop(network, None)
                urls.fallback_rpc.pop(network, None)


def _unless_used(remove: Callable[..., None], *names: str) -> None:
    with suppress(Refused):
        remove(*names)


def _changes(before: Settings, after: Settings) -> Iterator[Reason]:
    for name in sorted(after.passphrases.keys() ^ before.passphrases.keys()):
        yield (Did.SET_NETWORK if name in after.passphrases else Did.REMOVED_NETWORK)(name=name)
    for network in sorted({*before.aliases, *after.aliases}):
        old, new = before.aliases.get(network, {}), after.aliases.get(network, {})
        yield from (Did.REMOVED_ALIAS(alias=alias, network=network) for alias in old if alias not in new)
        for alias, contract in sorted(new.items() - old.items()):
            yield Did.SET_ALIAS(alias=alias, network=network, contract=contract)
    yield from (Did.REMOVED_KEY(key=name) for name in before.keys if name not in after.keys)
    for name, key in after.keys.items():
        held = before.keys.get(name)
        if held is None or held.address != key.address:
            yield Did.ADDED_KEY(key=name, address=key.address)
        if key.daily_budget != (held or Key("", "any")).daily_budget:
            yield Did.SET_BUDGET(key=name, stroops=key.daily_budget)
        old_caps, new_caps = _caps(held), _caps(key)
        for network, token in sorted(old_caps.keys() - new_caps.keys()):
            yield Did.REMOVED_CAP(key=name, network=network, token=token)
        for (network, token), amount in sorted(new_caps.items() - old_caps.items()):
            yield Did.SET_CAP(key=name, network=network, token=token, amount=amount)


def _caps(key: Key | None) -> dict[tuple[str, str], str]:
    by_network = key.daily_caps if key else {}
    return {(network, token): cap for network, caps in by_network.items() for token, cap in caps.items()}
