"""A contract's functions and events as plain JSON, from which the page builds a form."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from stellar_sdk.strkey import StrKey

from starwheel.soroban.spec import model
from starwheel.soroban.spec.listed_events import listed_events
from starwheel.soroban.spec.maps import spell_key
from starwheel.soroban.spec.model import Scalar, Type
from starwheel.soroban.spec.scalars import INTEGERS
from starwheel.soroban.spec.token_events import MUXED_ID

MAX_PARTS = 64
MAX_PART_DEPTH = 4

_NOBODY = StrKey.encode_contract(bytes(32))
_EXAMPLES: dict[Scalar, Any] = {
    **dict.fromkeys(INTEGERS, 0),
    Scalar.VAL: {"u32": 0},
    Scalar.BOOL: False,
    Scalar.VOID: None,
    Scalar.ERROR: {"error": {"contract": 1}},
    Scalar.BYTES: "00ff",
    Scalar.STRING: "text",
    Scalar.SYMBOL: "name",
    Scalar.ADDRESS: _NOBODY,
    Scalar.MUXED_ADDRESS: _NOBODY,
}
_EXAMPLE_BUDGET = 5_000  # Values and bytes. A few types that each hold the next twice would hang the worker.


def describe(interface: model.Interface) -> dict[str, Any]:
    functions = [
        {
            "name": function.name,
            "doc": function.doc,
            "inputs": [_input(interface, input_) for input_ in function.inputs],
            "output": str(function.output),
            "parts": _parts(interface, function.output),
        }
        for function in interface.functions.values()
    ]
    events = [
        {
            "name": name,
            "doc": event.doc,
            "fields": [_field(interface, each) for each in event.fields.values()],
        }
        for name, event in listed_events(interface).items()
    ]
    return {"functions": functions, "events": events, "declares_events": bool(interface.events)}


def _field(interface: model.Interface, field: model.Input) -> dict[str, Any]:
    plain = {"type": "u64, String or Bytes", "widget": "text", "example": "1"} if field is MUXED_ID else {}
    return _input(interface, field) | plain


def _parts(interface: model.Interface, output: Type) -> list[dict[str, Any]]:
    """What a condition can compare in a result. A few types can hold a great many, hence the bounds."""
    leaves = filter(None, islice(_walk(interface, output, (), optional=False), _EXAMPLE_BUDGET))
    return list(islice(leaves, MAX_PARTS))


def _walk(
    interface: model.Interface, type_: Type, path: tuple[str, ...], optional: bool
) -> Iterator[dict[str, Any] | None]:
    """Each leaf, and None for each step that is none."""
    yield None
    inner: dict[str, Type] = {}
    match resolved := interface.resolve(type_):
        case model.Option(some):
            yield from _walk(interface, some, path, optional=True)
        case model.Result(ok):
            yield from _walk(interface, ok, path, optional)
        case model.Tuple(items) | model.TupleStruct(items):
            inner = {str(position): item for position, item in enumerate(items)}
        case model.Struct(fields):
            inner = fields
        case Scalar.VOID | model.Named():
            pass
        case _:
            yield {"path": ".".join(path), "type": str(type_), **_widget(resolved), "optional": optional}
    if len(path) < MAX_PART_DEPTH:
        for step, item in inner.items():
            yield from _walk(interface, item, (*path, step), optional)


def _input(interface: model.Interface, input_: model.Input) -> dict[str, Any]:
    example = None
    with suppress(_NoExample):
        example = _Examples(interface).of(input_.type, ())
    required = input_.type.some if isinstance(input_.type, model.Option) else input_.type
    return {
        "name": input_.name,
        "doc": input_.doc,
        "type": str(input_.type),
        **_widget(interface.resolve(required)),
        "optional": isinstance(input_.type, model.Option),
        "example": example,
    }


def _widget(type_: Type | model.Definition) -> dict[str, Any]:
    match type_:
        case Scalar.BOOL:
            return {"widget": "bool"}
        case Scalar() if type_ in INTEGERS:
            return {"widget": "integer"}
        case Scalar.STRING | Scalar.SYMBOL | Scalar.ADDRESS | Scalar.MUXED_ADDRESS:
            return {"widget": "text"}
        case Scalar.BYTES | model.BytesN():
            return {"widget": "text"}
        case model.Enum(numbers) | model.ErrorEnum(numbers):
            return {"widget": "choice", "choices": [{"label": k, "value": v} for k, v in numbers.items()]}
        case model.Union(cases) if not any(cases.values()):
            return {"widget": "choice", "choices": [{"label": name, "value": name} for name in cases]}
    return {"widget": "json"}


class _NoExample(Exception):
    """The type is undefined, too large, or being built already. Whatever holds it tries to do without."""


class _Examples:
    def __init__(self, interface: model.Interface) -> None:
        self._interface = interface
        self._budget = _EXAMPLE_BUDGET

    def of(self, type_: Type, within: tuple[Type, ...]) -> Any:
        self._budget -= type_.length if isinstance(type_, model.BytesN) else 1
        is_recursive = isinstance(type_, model.Named) and type_ in within
        if self._budget < 0 or is_recursive or len(within) > model.MAX_DEPTH // 2:
            raise _NoExample
        within = (*within, type_)
        match self._interface.resolve(type_):
            case Scalar() as scalar:
                return _EXAMPLES[scalar]
            case model.BytesN(length):
                return "00" * length
            case model.Option(some):
                return next(iter(self._if_possible([some], within)), None)
            case model.Result(ok):
                return self.of(ok, within)
            case model.Vec(item):
                return self._if_possible([item], within)
            case model.Map(key, value):
                pair = self._if_possible([key, value], within)
                return {spell_key(key, pair[0]): pair[1]} if pair else {}
            case model.Tuple(items) | model.TupleStruct(items):
                return [self.of(item, within) for item in items]
            case model.Struct(fields):
                return {name: self.of(field, within) for name, field in fields.items()}
            case model.Enum(numbers) | model.ErrorEnum(numbers) if numbers:
                return next(iter(numbers.values()))
            case model.Union(cases):
                for name, types in cases.items():
                    if not types:
                        return name
                    if content := self._if_possible(types, within):
                        return {name: content[0] if len(content) == 1 else content}
        raise _NoExample

    def _if_possible(self, types: Sequence[Type], within: tuple[Type, ...]) -> list[Any]:
        try:
            return [self.of(type_, within) for type_ in types]
        except _NoExample:
            return []
