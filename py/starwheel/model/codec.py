"""The model's types as JSON, for storage and for messages between our own threads, tabs and processes.

It trusts what it reads, and is quick. A field that it does not know is passed over, and one that is missing
takes its default. What comes from outside goes through `api.requests` instead.
"""

import json
from collections.abc import Callable
from types import NoneType
from typing import Any, TypeVar, overload

from cattrs import Converter

from starwheel.model.actions import KINDS, Action, Operation
from starwheel.model.ids import CallId, RunId
from starwheel.model.reasons import Code

T = TypeVar("T")

dumps: Callable[[Any], str] = json.JSONEncoder(separators=(",", ":")).encode


def to_data(value: Any, kind: Any = None) -> Any:
    """JSON values. Given a base class as `kind`, it leaves out what a subclass adds."""
    return _converter.unstructure(value, kind)


@overload
def from_data(data: Any, kind: type[T]) -> T: ...
@overload
def from_data(data: Any, kind: Any) -> Any: ...
def from_data(data: Any, kind: Any) -> Any:
    return _converter.structure(data, kind)


def encode(value: Any, kind: Any = None) -> str:
    return dumps(to_data(value, kind))


def decode(text: str, kind: type[T]) -> T:
    return from_data(json.loads(text), kind)


def _register(kinds: tuple[Any, ...], write: Callable[[Any], Any], read: Callable[[Any], Any]) -> None:
    _converter.register_unstructure_hook_func(kinds.__contains__, write)
    _converter.register_structure_hook_func(kinds.__contains__, lambda data, _: read(data))


def _read_code(text: str) -> Code:
    family, name = text.split(".")
    return _CODES[family][name]


_CODES = {family.__name__: family for family in Code.__subclasses__()}

_converter = Converter(detailed_validation=False)
# Arguments and results are JSON already, and may be large.
_register((Any, NoneType, dict[str, Any], list[Any]), lambda value: value, lambda data: data)
_register((RunId,), str, RunId.parse)
_register((CallId,), str, CallId.parse)
_register((Code,), lambda code: f"{type(code).__name__}.{code.name}", _read_code)
_register(
    (Action, Operation),
    lambda action: {"kind": action.kind, **to_data(action)},
    lambda data: from_data(data, KINDS[data["kind"]]),
)
