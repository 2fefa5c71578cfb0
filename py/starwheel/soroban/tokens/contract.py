"""A token's contract, asked by simulation. Arguments go by position, as SEP-41 orders them."""

from dataclasses import dataclass
from typing import Self

from stellar_sdk import scval, xdr

from starwheel.errors import Refused
from starwheel.model.reasons import Fault, Paying
from starwheel.model.tokens import ASSET_DECIMALS, MAX_DECIMALS, Token, contract_of_asset
from starwheel.soroban.errors import ContractRefused, TransientError
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Simulated
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.contracts import Specs, wasm_hash_of
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.simulation import BYSTANDER, Simulator

MAX_SYMBOL_LENGTH = 12  # As of an asset's code.
NATIVE = "native"


@dataclass(frozen=True, slots=True)
class TokenContract:
    node: Node
    specs: Specs
    id: str
    asset: str = ""  # "native" or CODE:ISSUER, if it is a Stellar Asset Contract.

    @classmethod
    async def at(cls, node: Node, specs: Specs, contract: str) -> Self:
        found = cls(node, specs, contract)
        if await wasm_hash_of(node, contract):
            return found
        asset = _text_in((await found.ask("name")).value)
        if contract_of_asset(asset, node.network.passphrase) != contract:
            raise TransientError(Fault.RPC_UNREADABLE_ANSWER(method="simulateTransaction"))
        return cls(node, specs, contract, asset)

    @property
    def issuer(self) -> str:
        return self.asset.partition(":")[2]

    async def token(self) -> Token | None:
        if self.asset:
            code = "XLM" if self.asset == NATIVE else self.asset.partition(":")[0]
            return Token(self.id, code, ASSET_DECIMALS)
        try:
            decimals, symbol = (await self.ask("decimals")).value, (await self.ask("symbol")).value
        except ContractRefused:
            return None
        if not (decimals and decimals.u32 and decimals.u32.uint32 <= MAX_DECIMALS):
            return None
        return Token(self.id, _cleaned(_text_in(symbol)) or self.id[:4], decimals.u32.uint32)

    async def ask(self, function: str, *args: xdr.SCVal) -> Simulated:
        contents = Contents([envelopes.invoke(BYSTANDER, self.invocation(function, *args), [])])
        return await Simulator(self.node, self.specs, BYSTANDER, self.id).simulate(contents)

    def invocation(self, function: str, *args: xdr.SCVal) -> xdr.InvokeContractArgs:
        return xdr.InvokeContractArgs(
            ledger.contract_address(self.id), xdr.SCSymbol(function.encode()), list(args)
        )

    def units_in(self, answer: Simulated) -> int:
        if (units := i128_in(answer.value)) is None:
            raise Refused(Paying.NO_AMOUNTS(contract=self.id), "contract")
        return max(units, 0)


def i128_in(value: xdr.SCVal | None) -> int | None:
    return scval.from_int128(value) if value and value.i128 else None


def fields_of(data: xdr.LedgerEntryData) -> dict[str, xdr.SCVal]:
    """Of a struct that a contract has stored."""
    stored = data.contract_data and data.contract_data.val.map
    return {_text_in(each.key): each.val for each in stored.sc_map} if stored else {}


def _text_in(value: xdr.SCVal | None) -> str:
    if value and value.str:
        return value.str.sc_string.decode(errors="ignore")
    return value.sym.sc_symbol.decode(errors="ignore") if value and value.sym else ""


def _cleaned(symbol: str) -> str:
    """It follows amounts in pages, logs and sheets, where it must not pass for markup or a formula."""
    kept = "".join(each for each in symbol[:200] if each.isalnum() or each in "._-")
    return kept.lstrip("._-")[:MAX_SYMBOL_LENGTH]
