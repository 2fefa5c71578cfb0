"""The operator's settings, as stored: networks, keys (their public half), aliases and alerts."""

from typing import Any, Literal, TypedDict

from starwheel.calls import STROOPS_PER_XLM, Call, Network
from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.policies import CALL_PATIENCE_MS

TESTNET = "Test SDF Network ; September 2015"
MAINNET = "Public Global Stellar Network ; September 2015"
_OTHER_TEST_NETWORKS = ("Test SDF Future Network ; October 2022", "Standalone Network ; February 2017")

DEFAULT_DAILY_BUDGET = 25 * STROOPS_PER_XLM

_BUILT_IN: dict[str, Network] = {
    "testnet": {"name": "testnet", "url": "https://soroban-testnet.stellar.org", "passphrase": TESTNET},
    # SDF runs no RPC for mainnet, so the operator has to name a provider.
    "mainnet": {"name": "mainnet", "url": "", "passphrase": MAINNET},
}

#: Where a key may sign. Only an `any` key is backed up and, by default, kept under a passphrase.
Scope = Literal["sandbox", "test", "any"]


class Identity(TypedDict):
    address: str
    scope: Scope
    daily_budget: int
    channels: dict[str, int]  # By network.


class Settings:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    @property
    def networks(self) -> dict[str, Network]:
        return _BUILT_IN | self._table("networks")

    @property
    def identities(self) -> dict[str, Identity]:
        return self._table("identities")

    @property
    def aliases(self) -> dict[str, dict[str, str]]:
        """Contract ids by network, then by alias."""
        return self._table("aliases")

    @property
    def alerts(self) -> dict[str, Any]:
        return self._table("alerts")

    @property
    def paused_all(self) -> bool:
        return bool(self.values.get("paused_all"))

    def network(self, name: str) -> Network:
        network = self.networks.get(name)
        if network is None:
            raise Refused(f"There is no network named {name!r}. Add it in Settings.", "network")
        if not network["url"]:
            raise Refused(f"The network {name!r} has no RPC URL yet. Set one in Settings.", "network")
        return network

    def is_test(self, network: Network) -> bool:
        """Judged by the passphrase, which is what a signature is bound to."""
        return self._is_sandbox(network) or network["passphrase"] in (TESTNET, *_OTHER_TEST_NETWORKS)

    def signer(self, name: str, network: Network) -> Identity:
        identity = self.identities.get(name)
        if identity is None:
            raise Refused(f"There is no key named {name!r}. Add it in Settings.", "owner")
        if identity["scope"] == "sandbox" and not self._is_sandbox(network):
            raise Refused(f"The key {name!r} is public knowledge, so it signs only on the sandbox.", "owner")
        if identity["scope"] == "test" and not self.is_test(network):
            raise Refused(f"The key {name!r} has no backup, so it signs only on test networks.", "owner")
        return identity

    def may_sign(self, name: str, network: Network) -> bool:
        try:
            self.signer(name, network)
        except Refused:
            return False
        return True

    def accounts_of(self, name: str, network: str) -> int:
        """How many calls a key can have out at once."""
        identity = self.identities.get(name)
        return max(identity["channels"].get(network, 0), 1) if identity else 1

    def contract(self, contract: str, network: str) -> str:
        if len(contract) == 56 and contract.startswith("C"):
            return contract
        address = self.aliases.get(network, {}).get(contract)
        if address is None:
            raise Refused(f"There is no alias {contract!r} on {network}. Add it in Settings.", "contract")
        return address

    def call_for(self, definition: Definition, call_id: str, due: int, args: dict[str, Any]) -> Call:
        """The call that a job makes, with its names resolved."""
        assert definition.kind != "handler" and definition.kind != "event"
        network = self.network(definition.network)
        identity = self.signer(definition.owner, network)
        call: Call = {
            "id": call_id,
            "kind": "invoke" if definition.kind == "contract" else definition.kind,
            "network": network,
            "signer": identity["address"],
            "contract": definition.contract and self.contract(definition.contract, definition.network),
            "function": definition.function,
            "args": args,
            "due": due,
            "max_fee": definition.max_fee,
            "daily_budget": identity["daily_budget"],
            "approved": list(definition.approved),
            "channels": identity["channels"].get(definition.network, 0),
        }
        if definition.missed in ("skip", "ask"):
            call["start_by"] = due + CALL_PATIENCE_MS
        return call

    def check_call(self, definition: Definition) -> None:
        """Refuse a job whose call could not be made with these settings."""
        if not definition.runs_app_code:
            self.call_for(definition, "", 0, {})

    def fault_in(self, definition: Definition) -> str:
        try:
            self.check_call(definition)
        except Refused as refusal:
            return str(refusal)
        return ""

    def _is_sandbox(self, network: Network) -> bool:
        sandbox = self.networks.get("sandbox")
        return sandbox is not None and network["passphrase"] == sandbox["passphrase"]

    def _table(self, key: str) -> dict[str, Any]:
        table: dict[str, Any] = self.values.get(key, {})
        return table
