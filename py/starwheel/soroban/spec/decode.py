"""From a contract's values to the JSON that encodes back to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stellar_sdk import xdr

from starwheel.soroban.spec import model
from starwheel.soroban.spec.maps import spell_key
from starwheel.soroban.spec.model import Scalar, Type
from starwheel.soroban.spec.untyped import decode_tagged, decode_untyped


class Mismatch(Exception):
    """The value is not of the type that the spec promises. The host does not hold a contract to its spec."""


@dataclass(frozen=True)
class Decoder:
    interface: model.Interface

    def value(self, type_: Type, value: xdr.SCVal, depth: int = 0) -> Any:
        if depth > model.MAX_DEPTH:
            raise Mismatch
        depth += 1
        match self.interface.resolve(type_):
            case Scalar() as scalar:
                return _scalar(scalar, value)
            case model.BytesN():
                return _scalar(Scalar.BYTES, value)
            case model.Enum():
                return _scalar(Scalar.U32, value)
            case model.ErrorEnum() | model.Result() if value.error:
                return decode_tagged(value)
            case model.Option() if value.type is xdr.SCValType.SCV_VOID:
                return None
            case model.Option(inner) | model.Result(inner):
                return self.value(inner, value, depth)
            case model.Vec(item) if value.vec:
                return self._items([item] * len(value.vec.sc_vec), value.vec.sc_vec, depth)
            case model.Tuple(items) | model.TupleStruct(items) if value.vec:
                return self._items(items, value.vec.sc_vec, depth)
            case model.Union(cases) if value.vec and value.vec.sc_vec:
                return self._union(cases, value.vec.sc_vec, depth)
            case model.Map() as map_ if value.map:
                return self._map(map_, value.map.sc_map, depth)
            case model.Struct(fields) if value.map:
                return self._struct(fields, value.map.sc_map, depth)
        raise Mismatch

    def _items(self, types: Sequence[Type], values: list[xdr.SCVal], depth: int) -> list[Any]:
        if len(types) != len(values):
            raise Mismatch
        return [self.value(type_, value, depth) for type_, value in zip(types, values, strict=True)]

    def _union(self, cases: dict[str, tuple[Type, ...]], values: list[xdr.SCVal], depth: int) -> Any:
        name = _scalar(Scalar.SYMBOL, values[0])
        if name not in cases:
            raise Mismatch
        items = self._items(cases[name], values[1:], depth)
        return {name: items[0] if len(items) == 1 else items} if items else name

    def _map(self, map_: model.Map, entries: list[xdr.SCMapEntry], depth: int) -> Any:
        pairs = [self._items([map_.key, map_.value], [entry.key, entry.val], depth) for entry in entries]
        spelled = {spell_key(map_.key, key): value for key, value in pairs}
        return pairs if None in spelled else spelled

    def _struct(self, fields: dict[str, Type], entries: list[xdr.SCMapEntry], depth: int) -> dict[str, Any]:
        values = {_scalar(Scalar.SYMBOL, entry.key): entry.val for entry in entries}
        if values.keys() != fields.keys():
            raise Mismatch
        return {name: self.value(type_, values[name], depth) for name, type_ in fields.items()}


def _scalar(type_: Scalar, value: xdr.SCVal) -> Any:
    if type_ is Scalar.VAL:
        return decode_tagged(value)
    if value.type.name != f"SCV_{type_.name.removeprefix('MUXED_')}":
        raise Mismatch
    if value.str:
        try:
            return value.str.sc_string.decode()
        except UnicodeDecodeError:
            return decode_tagged(value)
    return decode_untyped(value)
