"""Changes to the settings, checked against the jobs that depend on them."""

from collections.abc import Callable

from starwheel.errors import Refused
from starwheel.model.call import Endpoint
from starwheel.model.checks import check_name, check_url
from starwheel.model.settings import Key, Payer, Scope
from starwheel.scheduler.control import Control
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.state import SchedulerState


class Configuration:
    def __init__(
        self, state: SchedulerState, writer: Writer, control: Control, submitter: Submitting
    ) -> None:
        self._state = state
        self._settings = state.settings
        self._writer = writer
        self._control = control
        self._submitter = submitter

    def set_network(self, name: str, url: str, passphrase: str, fallback_url: str) -> None:
        """A network keeps its passphrase for good, so that its jobs can never run on another."""
        known = self._settings.networks.get(name)
        if name == "sandbox":
            raise Refused("The sandbox is set up by the server.", "name")
        if known is None:
            self._settings.check_new_network(name)
        elif known != passphrase:
            raise Refused(f"That server is on another network than {name}: {passphrase!r}.", "url")
        url, fallback_url = check_url(url, "url"), fallback_url.strip()
        if fallback_url and check_url(fallback_url, "fallback_url") == url:
            raise Refused("The second URL is the same as the first.", "fallback_url")
        network = Endpoint(name, url, passphrase, fallback_url)
        self.put_network(network)
        self._submitter.redirect(network)  # The old URL may be why a call is stuck.

    def remove_network(self, name: str) -> None:
        self._refuse_if_used(name, lambda payer, _: payer.network == name)
        for key, held in self._settings.keys.items():
            if held.channels.get(name):
                raise Refused(
                    f"The key {key!r} has channel accounts there. Close them first, to get their lumens back."
                )
        urls = self._state.urls
        for by_network in (self._settings.passphrases, self._settings.aliases, urls.rpc, urls.fallback_rpc):
            by_network.pop(name, None)
        for held in self._settings.keys.values():
            held.daily_caps.pop(name, None)
        self._save()
        self._writer.save_setting("urls")

    def set_alias(self, network: str, alias: str, contract: str) -> None:
        check_name(alias, "alias")
        self._settings.passphrase(network)
        self._settings.aliases.setdefault(network, {})[alias] = contract
        self._save()

    def remove_alias(self, network: str, alias: str) -> None:
        self._refuse_if_used(alias, lambda payer, contract: (payer.network, contract) == (network, alias))
        self._settings.aliases.get(network, {}).pop(alias, None)
        self._save()

    def add_key(self, key: str, address: str, scope: Scope) -> None:
        self._settings.check_new_key(key, address)
        self._settings.keys[key] = Key(address, scope)
        self._save()
        self._control.reconsider()

    def remove_key(self, key: str) -> None:
        self._refuse_if_used(key, lambda payer, _: payer.key == key)
        if any(self._settings.key(key).channels.values()):
            raise Refused(
                f"The key {key!r} has channel accounts. Close them first, to get their lumens back."
            )
        del self._settings.keys[key]
        self._save()

    def set_budget(self, key: str, stroops: int) -> None:
        self._settings.key(key).daily_budget = stroops
        self._save()
        self._control.reconsider()

    def set_cap(self, payer: Payer, contract: str, amount: str | None) -> None:
        key = self._settings.key(payer.key)
        caps = {each: cap for each, cap in key.daily_caps.pop(payer.network, {}).items() if each != contract}
        if amount is not None:
            caps[contract] = amount
        if caps:
            key.daily_caps[payer.network] = caps
        self._save()
        self._control.reconsider()

    def set_channels(self, payer: Payer, count: int) -> None:
        self._settings.key_of(payer).channels[payer.network] = count
        self._save()

    def set_alerts(self, heartbeat_url: str, webhook_url: str) -> None:
        heartbeat = heartbeat_url.strip() and check_url(heartbeat_url, "heartbeat_url")
        webhook = webhook_url.strip() and check_url(webhook_url, "webhook_url")
        self._state.urls.heartbeat, self._state.urls.webhook = heartbeat, webhook
        self._writer.save_setting("urls")

    def dismiss(self, until: int) -> None:
        self._settings.dismissed_until = until
        self._state.unflag_seen()
        self._save()

    def use_sandbox(self, network: Endpoint, operator: str, aliases: dict[str, str]) -> None:
        settings = self._settings
        known = Endpoint("sandbox", self._state.urls.of("sandbox"), settings.passphrases.get("sandbox", ""))
        if known != network:
            self.put_network(network)
        new = {
            alias: contract for alias, contract in aliases.items() if alias not in settings.offered_aliases
        }
        if new or "operator" not in settings.keys:
            settings.offered_aliases += new
            settings.aliases["sandbox"] = new | settings.aliases.get("sandbox", {})
            settings.keys.setdefault("operator", Key(operator, "sandbox"))
            self._save()

    def put_network(self, network: Endpoint) -> None:
        self._settings.passphrases[network.name] = network.passphrase
        self._state.urls.rpc[network.name] = network.url
        if network.fallback_url:
            self._state.urls.fallback_rpc[network.name] = network.fallback_url
        else:
            self._state.urls.fallback_rpc.pop(network.name, None)
        self._save()
        self._writer.save_setting("urls")

    def _refuse_if_used(self, name: str, uses: Callable[[Payer, str], bool]) -> None:
        """`uses` is given a payer and a contract, as a job or a call names it."""
        for job in self._state.jobs.values():
            definition, calls = job.definition, job.run.calls if job.run else ()
            contracts = definition.action.columns().contract, *definition.watched.values()
            planned = (job.run or not job.ended) and any(uses(definition.payer, each) for each in contracts)
            if planned or any(uses(call.payer, call.operation.columns().contract) for call in calls):
                raise Refused(f"The job {job.definition.name!r} uses {name!r}. Change or cancel it first.")

    def _save(self) -> None:
        self._writer.save_setting("settings")
