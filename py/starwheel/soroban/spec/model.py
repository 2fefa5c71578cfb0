"""A contract's interface (SEP-48) as plain data. `str()` of a type is its name for the operator."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

#: How deep a type or a value may nest. The host stops at 100, and Python's stack must hold ours.
MAX_DEPTH = 64


class Scalar(StrEnum):
    """Members are named after the `SCSpecType` that they stand for."""

    VAL = "Val"
    BOOL = "bool"
    VOID = "void"
    ERROR = "Error"
    U32 = "u32"
    I32 = "i32"
    U64 = "u64"
    I64 = "i64"
    TIMEPOINT = "Timepoint"
    DURATION = "Duration"
    U128 = "u128"
    I128 = "i128"
    U256 = "u256"
    I256 = "i256"
    BYTES = "Bytes"
    STRING = "String"
    SYMBOL = "Symbol"
    ADDRESS = "Address"
    MUXED_ADDRESS = "MuxedAddress"


@dataclass(frozen=True)
class BytesN:
    length: int

    def __str__(self) -> str:
        return f"BytesN<{self.length}>"


@dataclass(frozen=True)
class Option:
    some: Type

    def __str__(self) -> str:
        return f"Option<{self.some}>"


@dataclass(frozen=True)
class Result:
    ok: Type
    error: Type

    def __str__(self) -> str:
        return f"Result<{self.ok}, {self.error}>"


@dataclass(frozen=True)
class Vec:
    item: Type

    def __str__(self) -> str:
        return f"Vec<{self.item}>"


@dataclass(frozen=True)
class Map:
    key: Type
    value: Type

    def __str__(self) -> str:
        return f"Map<{self.key}, {self.value}>"


@dataclass(frozen=True)
class Tuple:
    items: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.items))})"


@dataclass(frozen=True)
class Named:
    """A reference to one of the contract's own types, which lets types be recursive."""

    name: str

    def __str__(self) -> str:
        return self.name


Type = Scalar | BytesN | Option | Result | Vec | Map | Tuple | Named


@dataclass(frozen=True)
class Struct:
    fields: dict[str, Type]


@dataclass(frozen=True)
class TupleStruct:
    items: tuple[Type, ...]


@dataclass(frozen=True)
class Union:
    cases: dict[str, tuple[Type, ...]]


@dataclass(frozen=True)
class Enum:
    cases: dict[str, int]


@dataclass(frozen=True)
class ErrorEnum:
    cases: dict[str, int]


Definition = Struct | TupleStruct | Union | Enum | ErrorEnum


@dataclass(frozen=True)
class Input:
    name: str
    type: Type
    doc: str


@dataclass(frozen=True)
class Function:
    name: str
    doc: str
    inputs: tuple[Input, ...]
    output: Type


class DataFormat(StrEnum):
    """Members are named after the `SCSpecEventDataFormat` that they stand for."""

    SINGLE_VALUE = "single value"
    VEC = "vec"
    MAP = "map"


@dataclass(frozen=True)
class EventShape:
    """Several may share a name, as a token's two forms of transfer do."""

    name: str
    doc: str
    prefix: tuple[str, ...]  # The topics that it always begins with.
    topics: tuple[Input, ...]
    data: tuple[Input, ...]
    format: DataFormat


@dataclass(frozen=True)
class ErrorCase:
    enum: str
    name: str
    code: int
    doc: str


@dataclass
class Interface:
    functions: dict[str, Function] = field(default_factory=dict)
    definitions: dict[str, Definition] = field(default_factory=dict)
    errors: list[ErrorCase] = field(default_factory=list)
    events: list[EventShape] = field(default_factory=list)

    def resolve(self, type_: Type) -> Type | Definition:
        """The definition behind a name. A name that the spec does not define comes back as it is."""
        return self.definitions.get(type_.name, type_) if isinstance(type_, Named) else type_
