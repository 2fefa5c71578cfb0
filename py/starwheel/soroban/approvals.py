"""Holds what a signature would authorize against what the operator has approved."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from stellar_sdk import xdr

from starwheel.errors import Refused
from starwheel.model.approvals import (
    MAX_ENTRY_LENGTH,
    Entry,
    Exactly,
    Number,
    SameAs,
    Term,
    Tokens,
    entry_in,
    term_for,
)
from starwheel.model.call import Order
from starwheel.model.checks import is_name
from starwheel.model.payments import amount_place
from starwheel.model.readings import Authorization
from starwheel.model.reasons import Approving, Fault, Reason, reason_of
from starwheel.model.tokens import Token
from starwheel.soroban.errors import NotApproved
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.spec import decode_untyped
from starwheel.soroban.spec.place import Place
from starwheel.soroban.spec.untyped import decode_tagged, encode_tagged
from starwheel.soroban.tokens.contract import TokenContract
from starwheel.soroban.transactions.authorization import Grant
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.planners import Plan


class _Scale(NamedTuple):
    token: Token
    is_proven: bool  # An asset's decimals follow from its id. Any other token's are the server's word.


@dataclass(frozen=True, slots=True)
class _Pattern:
    """An entry in the network's own terms."""

    entry: Entry
    contract: str
    values: list[xdr.SCVal]  # Where there is a bound, that.

    def fits(self, grant: Grant) -> bool:
        """In all but the size of what is bounded."""
        entry, bounds = self.entry, self.entry.bounds
        if (grant.contract, grant.called, len(grant.args)) != (
            self.contract,
            entry.function,
            len(self.values),
        ):
            return False
        return all(
            asked.type == value.type and _integer(asked) >= 0
            if place in bounds
            else asked.to_xdr_bytes() == value.to_xdr_bytes()
            for place, (asked, value) in enumerate(zip(grant.args, self.values, strict=True))
        )


class Review:
    """Of one plan. The network is asked only about tokens whose amounts are written or shown."""

    def __init__(self, node: Node, specs: Specs, order: Order, plan: Plan) -> None:
        self._node = node
        self._specs = specs
        self._order = order
        self._plan = plan
        self._scales: dict[str, _Scale | None] = {}
        self._excesses: dict[str, Reason | None] = {}  # By entry, since each takes a pass over all grants.

    async def require_approval(self) -> None:
        asked = [await self._described(grant) for grant in self._plan.grants if await self._refusal(grant)]
        if asked:
            raise NotApproved(asked)

    async def describe(self) -> list[Authorization]:
        return [await self._described(grant) for grant in self._plan.grants]

    async def _refusal(self, grant: Grant) -> Reason | None:
        """One entry must cover it alone, so two bounds never add up."""
        if grant.own or grant.digest in self._order.approved:
            return None
        because = None
        for text in self._order.approved:
            if (entry := entry_in(text)) is None:
                continue
            contract = self._contract_of(entry)
            if entry.function != grant.called or contract not in (grant.contract, None):
                continue
            is_in_tokens = contract and any(isinstance(term, Tokens) for term in entry.terms)
            scale = await self._scale(grant) if is_in_tokens else None
            try:
                pattern = self._pattern(entry, scale)
            except Refused as flaw:
                because = because or Approving.UNUSABLE(reason_of(flaw))
                continue
            if not pattern.fits(grant) or not (entry.bounds or entry.occurrence == grant.occurrence):
                continue
            if entry.bounds and text not in self._excesses:
                self._excesses[text] = await self._excess(pattern, grant)
            if not (because := self._excesses.get(text)):
                return None
        return Fault.NOT_APPROVED(because, call=grant.name)

    async def _excess(self, pattern: _Pattern, grant: Grant) -> Reason | None:
        entry = pattern.entry
        alike = [each for each in self._plan.grants if not each.own and pattern.fits(each)]
        if len(alike) > entry.occurrence and not entry.covers_any_number:
            return Approving.TOO_MANY(count=len(alike), approved=entry.occurrence)
        for place in entry.bounds:
            asked, bound = sum(_integer(each.args[place]) for each in alike), _integer(pattern.values[place])
            if asked > bound:
                scale = await self._scale(grant) if place == _amount_place(grant) else None
                shown = scale.token.shown if scale else "{:,}".format
                code = Approving.OVER_BOUND if len(alike) == 1 else Approving.OVER_BOUND_TOGETHER
                return code(asked=shown(asked), bound=shown(bound), count=len(alike))
        return None

    def _contract_of(self, entry: Entry) -> str | None:
        return self._order.names.get(entry.contract) if is_name(entry.contract) else entry.contract

    def _pattern(self, entry: Entry, scale: _Scale | None) -> _Pattern:
        if (contract := self._contract_of(entry)) is None:
            raise Refused(Approving.UNKNOWN_NAME(name=entry.contract))
        values = [self._value(term, Place(str(place)), scale) for place, term in enumerate(entry.terms, 1)]
        return _Pattern(entry, contract, values)

    def _value(self, term: Term, at: Place, scale: _Scale | None) -> xdr.SCVal:
        match term:
            case SameAs(name) if name in self._plan.arguments:
                return self._plan.arguments[name]
            case SameAs(name):
                raise Refused(Approving.NO_SUCH_ARGUMENT(name=name))
            case Tokens():
                return encode_tagged({"i128": _units(term, scale)}, at, {})
            case Number(kind, units):
                return encode_tagged({kind: units}, at, {})
            case Exactly(tagged):
                return encode_tagged(tagged, at, self._order.names)

    async def _scale(self, grant: Grant) -> _Scale | None:
        """If it is a token's function with an amount."""
        if _amount_place(grant) is None:
            return None
        if grant.contract not in self._scales:
            found = await TokenContract.at(self._node, self._specs, grant.contract)
            token = await found.token()
            self._scales[grant.contract] = _Scale(token, bool(found.asset)) if token else None
        return self._scales[grant.contract]

    async def _described(self, grant: Grant) -> Authorization:
        scale = None if grant.own else await self._scale(grant)
        return Authorization(
            text=self._exact_entry(grant, scale),
            own=grant.own,
            depth=grant.depth,
            contract=grant.contract,
            function=grant.called,
            args=[decode_untyped(arg) for arg in grant.args]
            if grant.contract
            else [grant.function.to_json()],
            refusal=await self._refusal(grant),
            token=scale.token if scale else None,
            same_as=[_names_of(arg, self._plan.arguments) for arg in grant.args],
        )

    def _exact_entry(self, grant: Grant, scale: _Scale | None) -> str:
        """Its digest, unless a readable entry is short enough, and reads back as the same call."""
        terms = tuple(term_for(decode_tagged(arg)) for arg in grant.args)
        entry = Entry(grant.contract, grant.called, terms, grant.occurrence)
        if scale and (place := _amount_place(grant)) is not None and _integer(grant.args[place]) > 0:
            entry = entry.with_terms({place: Tokens.of(scale.token, _integer(grant.args[place]))})
        text = str(entry)
        read = entry_in(text) if len(text) <= MAX_ENTRY_LENGTH else None
        with suppress(Refused):
            if read and self._pattern(read, scale).fits(grant):
                return text
        return grant.digest


def _amount_place(grant: Grant) -> int | None:
    place = amount_place(grant.called, len(grant.args))
    return place if place is not None and grant.args[place].i128 else None


def _units(term: Tokens, scale: _Scale | None) -> int:
    """A server that claimed more decimals would widen the bound, so the entry must show their number."""
    if scale is None:
        raise Refused(Approving.NO_TOKEN())
    token = scale.token
    if term.symbol != token.symbol:
        raise Refused(Approving.OTHER_SYMBOL(written=term.symbol, symbol=token.symbol))
    if not scale.is_proven and len(term.amount.partition(".")[2]) != token.decimals:
        raise Refused(Approving.DECIMALS_LEFT_OUT(decimals=token.decimals))
    return token.units(term.amount)


def _integer(value: xdr.SCVal) -> int:
    return int(decode_untyped(value))


def _names_of(value: xdr.SCVal, arguments: Mapping[str, xdr.SCVal]) -> list[str]:
    return [name for name, own in arguments.items() if own.to_xdr_bytes() == value.to_xdr_bytes()]
