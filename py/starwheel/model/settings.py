"""The operator's settings. URLs are a type apart, since they may hold API keys and viewers never get them."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from starwheel.errors import Refused
from starwheel.model.amount import STROOPS_PER_XLM
from starwheel.model.checks import check_name
from starwheel.model.reasons import Elsewhere, Reason
from starwheel.model.tokens import ASSET_DECIMALS, Token, contract_of_asset, is_asset

TESTNET = "Test SDF Network ; September 2015"
MAINNET = "Public Global Stellar Network ; September 2015"
TEST_NETWORKS = (TESTNET, "Test SDF Future Network ; October 2022", "Standalone Network ; February 2017")

DEFAULT_DAILY_BUDGET = 25 * STROOPS_PER_XLM

_BUILT_IN = {"testnet": TESTNET, "mainnet": MAINNET}
# SDF runs no RPC for mainnet, so the operator has to name a provider.
_BUILT_IN_URLS = {"testnet": "https://soroban-testnet.stellar.org"}

#: Where a key may sign. Only an `any` key is backed up and, by default, kept under a passphrase.
Scope = Literal["sandbox", "test", "any"]


@dataclass(frozen=True, slots=True, order=True)
class Payer:
    """A key on a network, both by name. Throughout the code, `key` is a name and `address` is a G…."""

    key: str = "operator"
    network: str = "sandbox"


@dataclass(slots=True)
class Key:
    """The public half."""

    address: str
    scope: Scope
    daily_budget: int = DEFAULT_DAILY_BUDGET
    channels: dict[str, int] = field(default_factory=dict)  # By network.
    # Whole tokens, by network and contract.
    daily_caps: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class DeclaredNames:
    """What a service has from its configuration."""

    file: str = ""  # Empty if it was started without one.
    networks: list[str] = field(default_factory=list)
    aliases: dict[str, list[str]] = field(default_factory=dict)  # By network.
    keys: list[str] = field(default_factory=list)
    apprise: list[str] = field(default_factory=list)  # Where alerts go besides the webhook.

    def place_of(self, key: str) -> Reason:
        """`key` is the configuration's, as in "keys.payer"."""
        code = Elsewhere.IN_CONFIGURATION if self.file else Elsewhere.IN_A_CONFIGURATION
        return code(key=key, file=self.file)


@dataclass(frozen=True, slots=True)
class Move:
    """The jobs are on their way to another Starwheel, and so none starts here."""

    id: str
    began: int
    handed_over: int | None = None  # From then on a file may exist, and the jobs may be running elsewhere.


@dataclass(slots=True)
class Settings:
    passphrases: dict[str, str] = field(default_factory=dict)  # By network, without the built-in ones.
    keys: dict[str, Key] = field(default_factory=dict)
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)  # Contract ids by network and alias.
    # The sandbox's own, each of which is added once.
    offered_aliases: list[str] = field(default_factory=list)
    jobs_read_at: int = 0  # When the file of jobs that was last applied had been read.
    # As last read, by network and contract.
    tokens: dict[str, dict[str, Token]] = field(default_factory=dict)
    paused_all: bool = False
    dismissed_until: int = 0  # The operator has seen the trouble that was recorded up to this instant.
    gap: tuple[int, int] | None = None  # The last stretch in which there were jobs, and no leader.
    declared: DeclaredNames | None = None  # In a service.
    move: Move | None = None
    spent_moves: list[str] = field(default_factory=list)  # Those restored here, or taken back.

    @property
    def networks(self) -> dict[str, str]:
        """Passphrases by name."""
        return _BUILT_IN | self.passphrases

    @property
    def place(self) -> str:
        """Where networks, keys and aliases are added."""
        return "the configuration" if self.declared else "Settings"

    def passphrase(self, network: str) -> str:
        if (passphrase := self.networks.get(network)) is None:
            raise Refused(f"There is no network named {network!r}. Add it in {self.place}.", "network")
        return passphrase

    def is_real(self, network: str) -> bool:
        """Whether its lumens may be worth money. Judged by the passphrase, which a signature is bound to."""
        harmless = (None, self.passphrases.get("sandbox"), *TEST_NETWORKS)
        return self.networks.get(network) not in harmless

    def key(self, name: str) -> Key:
        if name not in self.keys:
            raise Refused(f"There is no key named {name!r}.", "key")
        return self.keys[name]

    def key_of(self, payer: Payer) -> Key:
        """Refused unless that key may sign on that network."""
        name, passphrase, key = payer.key, self.passphrase(payer.network), self.keys.get(payer.key)
        if key is None:
            raise Refused(f"There is no key named {name!r}. Add it in {self.place}.", "owner")
        if key.scope == "sandbox" and passphrase != self.passphrases.get("sandbox"):
            raise Refused(f"The key {name!r} is public knowledge, so it signs only on the sandbox.", "owner")
        if key.scope == "test" and self.is_real(payer.network):
            raise Refused(f"The key {name!r} has no backup, so it signs only on test networks.", "owner")
        return key

    def may_sign(self, payer: Payer) -> bool:
        try:
            self.key_of(payer)
        except Refused:
            return False
        return True

    def caps_of(self, payer: Payer) -> dict[str, str]:
        """Whole tokens by contract. Another name for the same network is no way round a cap."""
        caps: dict[str, str] = {}
        for network, amounts in self.key_of(payer).daily_caps.items():
            if self.networks.get(network) == self.passphrase(payer.network):
                caps |= {each: min(cap, caps.get(each, cap), key=Decimal) for each, cap in amounts.items()}
        return caps

    def accounts_of(self, payer: Payer) -> int:
        """How many calls a key can have out at once."""
        key = self.keys.get(payer.key)
        return max(key.channels.get(payer.network, 0), 1) if key else 1

    def contract(self, network: str, contract: str) -> str:
        if len(contract) == 56 and contract.startswith("C"):
            return contract
        if is_asset(contract):
            return contract_of_asset(contract, self.passphrase(network))
        if (found := self.aliases.get(network, {}).get(contract)) is None:
            raise Refused(f"There is no alias {contract!r} on {network}. Add it in {self.place}.", "contract")
        return found

    def names_on(self, network: str) -> dict[str, str]:
        """Of the keys and the aliases, by address."""
        aliases = {contract: alias for alias, contract in self.aliases.get(network, {}).items()}
        return aliases | {key.address: name for name, key in self.keys.items()}

    def token(self, network: str, name: str) -> Token | None:
        """If that is known to be one. It may be an alias, a contract id or CODE:ISSUER."""
        try:
            contract = self.contract(network, name)
        except Refused:
            return None
        known = self.tokens.get(network, {}).get(contract)
        if known is None and is_asset(name):
            return Token(contract, name.partition(":")[0], ASSET_DECIMALS)
        return known

    def check_new_key(self, name: str, address: str) -> None:
        if check_name(name) in self.keys:
            raise Refused(f"There is a key named {name!r} already.", "name")
        for other, key in self.keys.items():
            if key.address == address:
                raise Refused(f"That key is here already, as {other!r}.", "secret")

    def check_new_network(self, name: str) -> None:
        taken = {each.casefold(): each for each in ("sandbox", *self.networks)}.get(
            check_name(name).casefold()
        )
        if taken:
            difference = "" if taken == name else ", but for its capitals"
            raise Refused(f"There is a network of that name already{difference}.", "name")


@dataclass(slots=True)
class Urls:
    rpc: dict[str, str] = field(default_factory=dict)  # By network, without the built-in ones.
    heartbeat: str = ""
    webhook: str = ""
    fallback_rpc: dict[str, str] = field(default_factory=dict)  # By network, for those that have one.

    def of(self, network: str) -> str:
        """The URL of its RPC server, or nothing."""
        return self.rpc.get(network) or _BUILT_IN_URLS.get(network, "")
