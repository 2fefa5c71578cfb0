"""Changes to the settings, checked against the jobs that depend on them."""

from collections.abc import Callable
from typing import Any, get_args
from urllib.parse import urlsplit

from starwheel import strkeys
from starwheel.calls import Network, Submitter
from starwheel.errors import Refused
from starwheel.jobs.control import Control
from starwheel.jobs.settings import DEFAULT_DAILY_BUDGET, Identity, Scope
from starwheel.jobs.store import Store
from starwheel.jobs.validation import SHORT_NAME
from starwheel.jobs.writer import Writer


class Configuration:
    def __init__(self, store: Store, writer: Writer, control: Control, submitter: Submitter) -> None:
        self._store = store
        self._settings = store.settings
        self._writer = writer
        self._control = control
        self._submitter = submitter

    def commands(self) -> dict[str, Callable[..., None]]:
        methods: list[Callable[..., None]] = [
            *(self.set_network, self.remove_network, self.set_alias, self.remove_alias),
            *(self.add_identity, self.remove_identity, self.set_budget, self.set_channels),
            *(self.set_alerts, self.dismiss),
        ]
        return {method.__name__: method for method in methods}

    def set_network(self, name: str, url: str, passphrase: str) -> None:
        """A network keeps its passphrase for good, so that its jobs can never run on another."""
        known = self._settings.networks.get(_name(name))
        if name == "sandbox":
            raise Refused("The sandbox is set up by the server.", "name")
        if not known and name.casefold() in map(str.casefold, ["sandbox", *self._settings.networks]):
            raise Refused("There is a network of that name already, but for its capitals.", "name")
        if known and known["passphrase"] != passphrase:
            raise Refused(f"That server is on another network than {name}: {passphrase!r}.", "url")
        network: Network = {"name": name, "url": checked_url(url, "url"), "passphrase": passphrase}
        self._put("networks", name, network)
        self._submitter.redirect(network)  # The old URL may be why a call is stuck.

    def remove_network(self, name: str) -> None:
        self._refuse_if_used("network", name)
        self._put("networks", name, None)
        self._put("aliases", name, None)

    def set_alias(self, network: str, alias: str, contract: str) -> None:
        if strkeys.decode("C", contract) is None:
            raise Refused(
                "A contract id is 56 capitals and digits, starting with C. Check for a typo.", "contract"
            )
        self._put(
            "aliases", network, self._settings.aliases.get(network, {}) | {_name(alias, "alias"): contract}
        )

    def remove_alias(self, network: str, alias: str) -> None:
        self._refuse_if_used("contract", alias, network)
        aliases = self._settings.aliases.get(network, {})
        self._put("aliases", network, {name: id_ for name, id_ in aliases.items() if name != alias})

    def add_identity(self, name: str, address: str, scope: Scope) -> None:
        check_new_identity(self._settings.identities, name, address)
        if scope not in get_args(Scope):
            raise Refused(f"A key's scope cannot be {scope!r}.", "scope")
        self._put("identities", name, _new_identity(address, scope))
        self._control.reconsider()

    def remove_identity(self, name: str) -> None:
        self._refuse_if_used("owner", name)
        if any(self._identity(name)["channels"].values()):
            raise Refused(
                f"The key {name!r} has channel accounts. Close them first, to get their lumens back."
            )
        self._put("identities", name, None)

    def set_budget(self, name: str, stroops: int) -> None:
        if isinstance(stroops, bool) or not isinstance(stroops, int) or stroops <= 0:
            raise Refused("A daily budget must be more than zero.", "daily_budget")
        self._put("identities", name, {**self._identity(name), "daily_budget": stroops})

    def set_channels(self, name: str, network: str, count: int) -> None:
        """Use channel accounts that were found on the network."""
        identity = self._identity(name)
        self._put("identities", name, {**identity, "channels": identity["channels"] | {network: int(count)}})

    def set_alerts(self, heartbeat_url: str, webhook_url: str) -> None:
        urls = {"heartbeat_url": heartbeat_url, "webhook_url": webhook_url}
        self._writer.set(
            "alerts", {field: checked_url(url, field) for field, url in urls.items() if url.strip()}
        )

    def dismiss(self, until: int) -> None:
        """The operator has seen the trouble that was recorded up to this instant."""
        self._writer.set("dismissed_until", int(until))

    def use_sandbox(self, network: Network, operator: str, aliases: dict[str, str]) -> None:
        if self._settings.networks.get("sandbox") != network:
            self._put("networks", "sandbox", network)
        if not aliases.keys() <= (known := self._settings.aliases.get("sandbox", {})).keys():
            self._put("aliases", "sandbox", aliases | known)
        if "operator" not in self._settings.identities:
            self._put("identities", "operator", _new_identity(operator, "sandbox"))

    def _identity(self, name: str) -> Identity:
        if name not in self._settings.identities:
            raise Refused(f"There is no key named {name!r}.", "name")
        return self._settings.identities[name]

    def _refuse_if_used(self, field: str, name: str, network: str | None = None) -> None:
        for job in self._store.jobs.values():
            uses = getattr(job.definition, field) == name and network in (None, job.definition.network)
            calls = job.run.calls if job.run else []
            if (uses and (job.run or not job.ended)) or any(call[field] == name for call in calls):
                raise Refused(f"The job {job.definition.name!r} uses {name!r}. Change or cancel it first.")

    def _put(self, table: str, key: str, value: object) -> None:
        entries: dict[str, Any] = self._settings.values.get(table, {}) | {key: value}
        self._writer.set(table, {name: entry for name, entry in entries.items() if entry is not None})


def _new_identity(address: str, scope: Scope) -> Identity:
    return {"address": address, "scope": scope, "daily_budget": DEFAULT_DAILY_BUDGET, "channels": {}}


def check_new_identity(identities: dict[str, Identity], name: str, address: str) -> None:
    if _name(name) in identities:
        raise Refused(f"There is a key named {name!r} already.", "name")
    for other, identity in identities.items():
        if identity["address"] == address:
            raise Refused(f"That key is here already, as {other!r}.", "secret")


def checked_url(url: str, field: str) -> str:
    """The message leaves the URL out, since it may hold an API key."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise Refused("This is not a URL.", field) from None
    local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost")
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise Refused("The URL must start with https://, or with http:// for 127.0.0.1 and localhost.", field)
    if parts.username is not None:
        raise Refused("Browsers do not send requests to a URL that has a user name in it.", field)
    return url.strip()


def _name(name: str, field: str = "name") -> str:
    if not SHORT_NAME.fullmatch(name) or name != name.strip():
        raise Refused("A name is 1 to 40 letters, digits, spaces, dots, dashes or underscores.", field)
    return name
