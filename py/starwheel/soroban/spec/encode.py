"""From JSON to a contract's values, led by their types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stellar_sdk import scval, xdr

from starwheel.errors import Refused
from starwheel.soroban.spec import model
from starwheel.soroban.spec.maps import build_map, read_key
from starwheel.soroban.spec.model import Scalar, Type
from starwheel.soroban.spec.place import Place, listed, shown
from starwheel.soroban.spec.scalars import encode_scalar, read_bytes, read_integer, tag_of
from starwheel.soroban.spec.spelling import meant
from starwheel.soroban.spec.untyped import encode_tagged


@dataclass(frozen=True)
class Encoder:
    interface: model.Interface
    names: Mapping[str, str]  # Of keys and aliases, with their addresses.

    def arguments(self, function: model.Function, args: object) -> list[xdr.SCVal]:
        if not isinstance(args, dict):
            raise Refused("The arguments need to be a JSON object, with each one under its name.", "args")
        names = [input_.name for input_ in function.inputs]
        given: dict[str, object] = {}
        for spelled, value in args.items():
            if (name := meant(spelled, names)) is None:
                raise Place(shown(spelled)).refuse(f"is unknown; {function.name} takes {listed(names)}")
            if name in given:
                raise Place(name).refuse("is given twice, in two spellings")
            given[name] = value
        for input_ in function.inputs:
            if input_.name not in given and not isinstance(input_.type, model.Option):
                raise Place(input_.name).refuse(f"({input_.type}) is missing")
        return [self.value(i.type, given.get(i.name), Place(i.name)) for i in function.inputs]

    def value(self, type_: Type, value: object, at: Place) -> xdr.SCVal:
        match self.interface.resolve(type_):
            case Scalar.VAL:
                return encode_tagged(value, at, self.names)
            case Scalar.STRING | Scalar.SYMBOL as scalar if type(value) is int:
                return encode_scalar(scalar, str(value), at)
            case Scalar.STRING | Scalar.SYMBOL if isinstance(value, float):
                raise at.refuse("needs quotes: as a number, 1.50 could not be told from 1.5")
            case Scalar() as scalar:
                return encode_scalar(scalar, value, at, self.names)
            case model.BytesN(length):
                return _bytes_n(length, value, at)
            case model.Option(some):
                return scval.to_void() if value is None else self.value(some, value, at.deeper())
            case model.Result() as result:
                return self._result(result, value, at.deeper())
            case model.Vec(item):
                if not isinstance(value, list):
                    raise at.needs(f"an array ({type_})", value)
                return scval.to_vec(self._items([item] * len(value), value, at))
            case model.Map() as map_:
                return self._map(map_, value, at)
            case model.TupleStruct(items) if isinstance(value, dict):
                fields = {str(index): item for index, item in enumerate(items)}
                return scval.to_vec(list(self._fields(fields, value, at).values()))
            case model.Tuple(items) | model.TupleStruct(items):
                return scval.to_vec(self._items(items, value, at))
            case model.Struct(fields):
                encoded = self._fields(fields, value, at).items()
                return build_map((encode_scalar(Scalar.SYMBOL, name, at), item, at) for name, item in encoded)
            case model.Union(cases):
                return self._union(cases, value, at)
            case model.Enum(numbers):
                return scval.to_uint32(_case_number(numbers, value, at))
            case model.ErrorEnum(numbers):
                return encode_scalar(Scalar.ERROR, _case_number(numbers, _error_number(value), at), at)
            case _:
                raise at.refuse(f"has the type {type_}, which the contract's spec does not define")

    def _result(self, result: model.Result, value: object, at: Place) -> xdr.SCVal:
        """Ok is the bare value, as in the host. It goes first: a struct may have a field named error."""
        try:
            return self.value(result.ok, value, at)
        except Refused:
            if tag_of(value)[0] != "error":
                raise
        is_enum = isinstance(self.interface.resolve(result.error), model.ErrorEnum)
        return self.value(result.error if is_enum else Scalar.ERROR, value, at)

    def _items(self, types: Sequence[Type], value: object, at: Place) -> list[xdr.SCVal]:
        if not isinstance(value, list):
            raise at.needs(f"an array of {len(types)} values", value)
        if len(value) != len(types):
            raise at.refuse(f"needs an array of {len(types)} values, not {len(value)}")
        return [self.value(type_, value[index], at.item(index)) for index, type_ in enumerate(types)]

    def _fields(self, fields: dict[str, Type], value: object, at: Place) -> dict[str, xdr.SCVal]:
        if not isinstance(value, dict):
            raise at.needs(f"an object with the fields {listed(fields)}", value)
        for name in value:
            if name not in fields:
                raise at.field(name).refuse(f"is unknown; the fields are {listed(fields)}")
        for name, type_ in fields.items():
            if name not in value:
                raise at.field(name).refuse(f"({type_}) is missing")
        return {name: self.value(type_, value[name], at.field(name)) for name, type_ in fields.items()}

    def _map(self, map_: model.Map, value: object, at: Place) -> xdr.SCVal:
        entries = []
        if isinstance(value, dict):
            for text, item in value.items():
                here = at.item(text)
                key = self.value(map_.key, self._key(map_.key, text, here), here)
                entries.append((key, self.value(map_.value, item, here), here))
        elif isinstance(value, list):  # Pairs, for keys that are awkward or impossible as text.
            for index, pair in enumerate(value):
                key, item = self._items([map_.key, map_.value], pair, at.item(index))
                entries.append((key, item, at.item(index)))
        else:
            raise at.needs(f"an object ({map_})", value)
        return build_map(entries)

    def _key(self, type_: Type, text: str, at: Place) -> object:
        """A name such as `7` or `true` is not to be read as JSON."""
        is_name = type_ in (Scalar.ADDRESS, Scalar.MUXED_ADDRESS) and text in self.names
        return text if is_name else read_key(type_, text, at)

    def _union(self, cases: dict[str, tuple[Type, ...]], value: object, at: Place) -> xdr.SCVal:
        name, content = (value, []) if isinstance(value, str) else tag_of(value)
        if not isinstance(name, str) or name not in cases:
            spellings = (f'{{"{case}": …}}' if types else f'"{case}"' for case, types in cases.items())
            raise at.refuse(f"needs one of {listed(spellings)}")
        types = cases[name]
        if types and isinstance(value, str):
            raise at.refuse(f'needs the content of its case: {{"{name}": …}}')
        if len(types) == 1:
            items = [self.value(types[0], content, at.field(name))]
        else:
            items = self._items(types, content, at.field(name))
        return scval.to_vec([encode_scalar(Scalar.SYMBOL, name, at), *items])


def _bytes_n(length: int, value: object, at: Place) -> xdr.SCVal:
    data = read_bytes(value, at)
    if len(data) != length:
        raise at.refuse(f"needs exactly {length} bytes, not {len(data)}")
    return scval.to_bytes(data)


def _error_number(value: object) -> object:
    match value:
        case {"error": {"contract": number, **other_kinds}, **others} if not (other_kinds or others):
            return number
    return value


def _case_number(numbers: dict[str, int], value: object, at: Place) -> int:
    """An enum's case, given by its number or its name."""
    if isinstance(value, str) and value in numbers:
        return numbers[value]
    try:
        if (number := read_integer(Scalar.U32, value, at)) in numbers.values():
            return number
    except Refused:
        pass  # The list of values says more than the range of u32.
    raise at.refuse(
        f"needs one of the enum's values: {listed(f'{n} ({name})' for name, n in numbers.items())}"
    )
