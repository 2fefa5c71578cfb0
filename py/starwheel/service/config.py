"""The configuration file. Its secrets and URLs stay here: the leader gets only references to them."""

import os
import stat
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.amount import read_xlm
from starwheel.model.call import Endpoint
from starwheel.model.checks import check_contract_id, check_encrypted, check_name, without_secrets
from starwheel.model.declaration import Declaration, DeclaredKey
from starwheel.model.settings import DEFAULT_DAILY_BUDGET, TEST_NETWORKS, Settings
from starwheel.model.tokens import plain_amount
from starwheel.schedules.wording import listed, suggestion
from starwheel.service.keys import address_of

MAX_BYTES = 1_000_000

T = TypeVar("T")


@dataclass(frozen=True, repr=False)  # A repr could put a secret in a log.
class Config:
    declaration: Declaration = field(default_factory=Declaration)
    urls: dict[str, str] = field(default_factory=dict)  # By reference, which is the key that sets it.
    seeds: list[bytes] = field(default_factory=list)
    apprise: dict[str, str] = field(default_factory=dict)  # URLs by name.


def read_config(path: Path) -> Config:
    try:
        return _Reading(path).config()
    except Refused as refusal:
        raise Refused(without_secrets(f"{path}: {refusal}")) from None


def _sources(*names: str) -> list[str]:
    return [name + suffix for name in names for suffix in ("", "_file", "_env")]


class _Table:
    def __init__(self, key: str, values: Any, known: list[str] | None = None) -> None:
        """Without `known`, its keys are names that the operator chooses."""
        if not isinstance(values, dict):
            raise Refused(f"{key}: It must be a table, as under [{key}].")
        self.key = key
        self.values: dict[str, Any] = values
        for name in values:
            with self.at(name):
                if known is None:
                    check_name(name)
                elif name not in known:
                    advice = suggestion(name, known) or f" The keys here are {listed(known)}."
                    raise Refused(f"There is no such key.{advice}")

    def key_of(self, name: str) -> str:
        return f"{self.key}.{name}" if self.key else name

    @contextmanager
    def at(self, name: str) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            raise Refused(f"{self.key_of(name)}: {refusal}") from None

    def table(self, name: str, known: list[str] | None = None) -> "_Table":
        return _Table(self.key_of(name), self.values.get(name, {}), known)

    def tables(self, known: list[str]) -> dict[str, "_Table"]:
        return {name: self.table(name, known) for name in self.values}

    def text(self, name: str) -> str:
        if not isinstance(value := self.values.get(name, ""), str):
            raise Refused(f"{self.key_of(name)}: It must be text, in quotes.")
        return value


class _Reading:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._urls: dict[str, str] = {}
        self._seeds: dict[bytes, str] = {}  # The table that gives each.

    def config(self) -> Config:
        top = _Table("", _parsed(_text_of(self._path)), ["networks", "keys", "alerts"])
        networks = top.table("networks").tables([*_sources("url", "fallback_url"), "passphrase", "aliases"])
        keys = top.table("keys").tables([*_sources("secret"), "daily_budget_xlm", "daily_caps"])
        alerts = top.table("alerts", [*_sources("webhook_url", "heartbeat_url"), "apprise"])
        services = alerts.table("apprise").tables(_sources("url"))
        declaration = Declaration(
            str(self._path.absolute()),
            {name: found for name, table in networks.items() if (found := self._network(name, table))},
            {name: _aliases(table.table("aliases")) for name, table in networks.items()},
            {name: self._key(table) for name, table in keys.items()},
            self._reference(alerts, "webhook_url", _web_url),
            self._reference(alerts, "heartbeat_url", _web_url),
            list(services),
        )
        apprise = {name: self._required(table, "url", _apprise_url) for name, table in services.items()}
        return Config(declaration, self._urls, list(self._seeds), apprise)

    def _network(self, name: str, table: _Table) -> Endpoint | None:
        """None for a built-in network that is only given aliases."""
        built_in = Settings().networks
        if name in ("sandbox", *built_in) and table.values.keys() <= {"aliases"}:
            return None
        if name == "sandbox":
            raise Refused(f"{table.key}: The service sets the sandbox up, so it takes only aliases.")
        if not (passphrase := table.text("passphrase") or built_in.get(name)):
            raise Refused(f"{table.key_of('passphrase')}: It is missing. The server's getNetwork gives it.")
        read = _web_url if passphrase in TEST_NETWORKS else _url_for_real_funds
        self._required(table, "url", read)
        url, fallback_url = (self._reference(table, key, read) for key in ("url", "fallback_url"))
        return Endpoint(name, url, passphrase, fallback_url)

    def _key(self, table: _Table) -> DeclaredKey:
        if "secret" in table.values:
            raise Refused(
                f"{table.key_of('secret')}: Keep it out of this file, with secret_file or secret_env."
            )
        if file := table.text("secret_file"):
            with table.at("secret_file"):
                _check_private(self._beside(file))
        seed = self._required(table, "secret", _seed)
        if self._seeds.setdefault(seed, table.key) != table.key:
            raise Refused(f"{table.key}: It has the secret of {self._seeds[seed]}, and so is the same key.")
        budget = DEFAULT_DAILY_BUDGET
        if "daily_budget_xlm" in table.values:
            with table.at("daily_budget_xlm"):
                budget = read_xlm(str(table.values["daily_budget_xlm"]), "")
        return DeclaredKey(address_of(seed), budget, _caps(table.table("daily_caps")))

    def _reference(self, table: _Table, name: str, read: Callable[[str], str]) -> str:
        if (url := self._value(table, name, read)) is None:
            return ""
        self._urls[table.key_of(name)] = url
        return table.key_of(name)

    def _required(self, table: _Table, name: str, read: Callable[[str], T]) -> T:
        if (value := self._value(table, name, read)) is None:
            ways = [way for way in _sources(name) if way != "secret"]
            raise Refused(f"{table.key}: It needs {listed(ways, 'or')}.")
        return value

    def _value(self, table: _Table, name: str, read: Callable[[str], T]) -> T | None:
        """From the table itself, from a file or from the environment."""
        given = [way for way in _sources(name) if way in table.values]
        if len(given) > 1:
            raise Refused(f"{table.key}: Give only one of {listed(given)}.")
        for way in given:
            text = table.text(way)
            with table.at(way):
                if way.endswith("_file"):
                    text = _text_of(self._beside(text))
                elif way.endswith("_env"):
                    text = _from_environment(text)
                return read(text.strip())
        return None

    def _beside(self, file: str) -> Path:
        if "://" in file:
            raise Refused("It must name a file that holds the value, and not be the value.")
        if "\0" in file:
            raise Refused("A file's name cannot hold a null character.")
        try:
            return self._path.parent / Path(file).expanduser()
        except RuntimeError:
            raise Refused(f"Cannot read {file}: there is no such home folder.") from None


def _parsed(text: str) -> dict[str, Any]:
    try:
        values = tomllib.loads(text, parse_float=Decimal)
        repr(values)  # Python reads a hexadecimal number of any length, but cannot then show it.
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refused(f"This is not TOML: {error}.") from None
    except (ValueError, InvalidOperation):
        raise Refused("A number in it is far too large.") from None
    return values


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Refused(f"{path.name} is larger than 1 MB.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise Refused(f"{path.name} is not UTF-8 text. Save it as that.") from None


def _from_environment(variable: str) -> str:
    if not os.environ.get(variable):
        raise Refused(f"The environment has no variable {variable}.")
    return os.environ[variable]


def _check_private(path: Path) -> None:
    if os.name != "posix":
        return
    try:
        about = path.stat()
    except OSError:
        return  # Reading it will say what is wrong.
    # systemd's credentials belong to root, and an ACL for the service's user shows as the group's bit.
    lent_by_root = (about.st_uid, about.st_gid) == (0, 0) and os.geteuid() != 0
    if about.st_mode & (stat.S_IROTH if lent_by_root else stat.S_IROTH | stat.S_IRGRP):
        raise Refused(f"Others can read {path}. Close it to them: chmod 600 {path}")


def _aliases(table: _Table) -> dict[str, str]:
    for alias in table.values:
        contract = table.text(alias)
        with table.at(alias):
            check_contract_id(contract)
    return table.values


def _caps(table: _Table) -> dict[str, dict[str, str]]:
    caps: dict[str, dict[str, str]] = {}
    for network, amounts in table.values.items():
        if not isinstance(amounts, dict):
            raise Refused(f"{table.key_of(network)}: Caps go by network, as under [{table.key}.mainnet].")
        for token, amount in amounts.items():
            with table.at(f"{network}.{token}"):
                caps.setdefault(network, {})[token] = plain_amount(amount)
    return caps


def _seed(text: str) -> bytes:
    if (seed := strkeys.decode("S", text)) is None:
        raise Refused("It holds no secret key, which is 56 capitals and digits, starting with S.")
    return seed


def _web_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return text
    except ValueError:
        pass
    raise Refused("It is not an http or https URL.")


def _url_for_real_funds(text: str) -> str:
    """Whoever could forge the server's answers could have a payment made again."""
    check_encrypted(_web_url(text), "")
    return text


def _apprise_url(text: str) -> str:
    import apprise  # Slow to import, and most services do without it.

    if apprise.Apprise.instantiate(text) is None:
        raise Refused("Apprise cannot read this URL.")
    return text
