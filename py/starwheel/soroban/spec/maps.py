"""Maps: the host's order of keys, and keys of any type as the text that a JSON object needs."""

import json
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from stellar_sdk import scval, xdr

from starwheel.errors import Refused
from starwheel.soroban.spec.model import BytesN, Scalar, Type
from starwheel.soroban.spec.place import Place, shown

_SPELLED_AS_TEXT = {Scalar.STRING, Scalar.SYMBOL, Scalar.BYTES}


def build_map(entries: Iterable[tuple[xdr.SCVal, xdr.SCVal, Place]]) -> xdr.SCVal:
    """`scval.to_map` takes a dict, which hides a repeated key and cannot hold a vec or a map as one."""
    ranked = sorted(((_rank(key), key, value, at) for key, value, at in entries), key=lambda entry: entry[0])
    for (rank, *_), (next_rank, _, _, at) in pairwise(ranked):
        if rank == next_rank:
            raise at.refuse("repeats a key that the map already has")
    pairs = [xdr.SCMapEntry(key, value) for _, key, value, _ in ranked]
    return xdr.SCVal(xdr.SCValType.SCV_MAP, map=xdr.SCMap(pairs))


def _rank(value: xdr.SCVal) -> tuple[int, Any]:
    """Sorts as the host compares: by type, then by content."""
    content: Any
    if value.vec:
        content = [_rank(item) for item in value.vec.sc_vec]
    elif value.map:
        content = [(_rank(entry.key), _rank(entry.val)) for entry in value.map.sc_map]
    elif string := value.str or value.executable_tag:
        content = string.sc_string
    elif value.address or value.error:
        content = value.to_xdr_bytes()  # Unsigned, big-endian fields, in the order that they are compared.
    else:
        content = scval.to_native(value)
    return value.type.value, content


def _is_text(type_: Type) -> bool:
    return isinstance(type_, BytesN) or type_ in _SPELLED_AS_TEXT


def read_key(type_: Type, key: object, at: Place) -> object:
    """The value that an object's key stands for: its JSON, where text may go without quotes."""
    if _is_text(type_) or not isinstance(key, str):
        return key

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields: dict[str, object] = {}
        for name, value in pairs:
            if name in fields:
                raise at.refuse(f"gives {shown(name)} twice")
            fields[name] = value
        return fields

    try:
        return json.loads(key, object_pairs_hook=without_repeats)
    except Refused:
        raise
    except (ValueError, RecursionError):
        return key


def spell_key(type_: Type, key: object) -> str | None:
    """The inverse of `read_key`. None for a string that is not UTF-8, which no object's key can hold."""
    if _is_text(type_):
        return key if isinstance(key, str) else None
    if isinstance(key, str) and not _looks_like_json(key):
        return key
    return json.dumps(key, ensure_ascii=False, separators=(",", ":"))


def _looks_like_json(text: str) -> bool:
    if text.lstrip().startswith(("{", "[")):  # Even if broken: `read_key` may refuse it for a repeated key.
        return True
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
