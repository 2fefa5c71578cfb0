"""A contract's spec, and all that the rest of Starwheel asks of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from stellar_sdk import xdr
from stellar_sdk.sep import contract_spec
from stellar_sdk.sep.exceptions import InvalidWasmError

from starwheel.errors import Refused
from starwheel.model.events import EventFilter
from starwheel.model.payments import TAKE_AMOUNTS, TRANSFERS
from starwheel.model.reasons import Fault
from starwheel.soroban.spec.asset import STELLAR_ASSET
from starwheel.soroban.spec.decode import Decoder, Mismatch
from starwheel.soroban.spec.describe import describe
from starwheel.soroban.spec.encode import Encoder
from starwheel.soroban.spec.entries import read_entries
from starwheel.soroban.spec.events import EventDecoder
from starwheel.soroban.spec.listed_events import check_filter
from starwheel.soroban.spec.model import Function, Scalar
from starwheel.soroban.spec.place import listed, shown
from starwheel.soroban.spec.spelling import meant
from starwheel.soroban.spec.storage_keys import meanings
from starwheel.soroban.spec.untyped import decode_untyped


class ContractSpec:
    def __init__(self, entries: Iterable[xdr.SCSpecEntry]) -> None:
        self._interface = read_entries(entries)

    @classmethod
    def from_wasm(cls, wasm: bytes) -> Self:
        try:
            entries = contract_spec.ContractSpec.from_wasm(wasm).entries
        except InvalidWasmError as error:
            raise Refused(Fault.SPEC_UNREADABLE(error=str(error)), "contract") from error
        if not entries:
            raise Refused(Fault.NO_SPEC(), "contract")
        return cls(entries)

    @classmethod
    def stellar_asset(cls) -> Self:
        spec = cls([])
        spec._interface = STELLAR_ASSET
        return spec

    def function_named(self, given: str) -> str:
        """The contract's own spelling."""
        functions = self._interface.functions
        if (function := meant(given, functions)) is None:
            message = f"The contract has no function {shown(given)}. It has {listed(sorted(functions))}."
            raise Refused(message, "function")
        return function

    def encode_args(
        self, function: str, args: dict[str, Any], names: Mapping[str, str] | None = None
    ) -> list[xdr.SCVal]:
        """The arguments in the function's order. A refusal's field is a path, such as `args.rates[2].kwh`.

        Where an address is expected, one of `names` may stand for it.
        """
        described = self._interface.functions[self.function_named(function)]
        return Encoder(self._interface, names or {}).arguments(described, _as_named_by(described, args))

    def storage_keys(self, written: Any, names: Mapping[str, str]) -> list[xdr.SCVal]:
        """Each key that it may stand for."""
        return meanings(written, self._interface, names)

    def input_names(self, function: str) -> list[str]:
        return [each.name for each in self._interface.functions[self.function_named(function)].inputs]

    def takes_muxed(self, function: str, position: int) -> bool:
        described = self._interface.functions.get(function)
        inputs = described.inputs[position : position + 1] if described else ()
        return any(each.type is Scalar.MUXED_ADDRESS for each in inputs)

    def decode_result(self, function: str, value: xdr.SCVal) -> Any:
        """The result, spelled as an argument of its type.

        The call has landed by now, so this refuses nothing. A result that the spec does not describe, as
        after an upgrade, comes back untyped.
        """
        if (name := meant(function, self._interface.functions)) is None:
            return decode_untyped(value)
        try:
            return Decoder(self._interface).value(self._interface.functions[name].output, value)
        except Mismatch:
            return decode_untyped(value)

    def decode_event(self, topics: Sequence[xdr.SCVal], data: xdr.SCVal) -> tuple[str, dict[str, Any]]:
        """Its name and its fields, whether or not it fits the spec."""
        return EventDecoder(self._interface).event(topics, data)

    def check_events(self, wanted: EventFilter, fields: Iterable[str]) -> None:
        """Refused if no event could match, or would have all of `fields`."""
        check_filter(self._interface, wanted, fields)

    def error_name(self, code: int) -> str | None:
        """What the contract calls an error. A failure tells only the number, which enums may share."""
        cases = list(dict.fromkeys(case for case in self._interface.errors if case.code == code))
        names = []
        for case in cases:
            name = f"{case.enum}.{case.name}" if len(cases) > 1 else case.name
            doc = " ".join(case.doc.split())
            names.append(f"{name} ({doc})" if doc else name)
        return " or ".join(names) or None

    def describe(self) -> dict[str, Any]:
        """The functions and the events, with a widget and an example for each input and field."""
        return describe(self._interface)


def _as_named_by(function: Function, args: dict[str, Any]) -> dict[str, Any]:
    """A transfer in SEP-41's names goes by position, unless the contract has one of them elsewhere."""
    standard = TAKE_AMOUNTS[function.name] if function.name in TRANSFERS else ()
    own = [each.name for each in function.inputs]
    if not (
        standard and isinstance(args, dict) and args.keys() == set(standard) and len(own) == len(standard)
    ):
        return args
    *parties, amount = (each.type for each in function.inputs)
    has_its_shape = amount is Scalar.I128 and all(
        each in (Scalar.ADDRESS, Scalar.MUXED_ADDRESS) for each in parties
    )
    pairs = list(zip(own, standard, strict=True))
    if not has_its_shape or any(name != usual and name in standard for name, usual in pairs):
        return args
    return {name: args[usual] for name, usual in pairs}
