"""Values with no type in a spec: a plain spelling to read, and a tagged one (SEP-51) that loses nothing."""

from collections.abc import Mapping
from typing import Any

from stellar_sdk import scval, xdr
from stellar_sdk.address import Address

from starwheel.soroban.spec.maps import build_map, spell_key
from starwheel.soroban.spec.model import Scalar
from starwheel.soroban.spec.place import Place, listed
from starwheel.soroban.spec.scalars import INTEGERS, encode_scalar, read_escaped, tag_of

_INTEGER_ARMS = {xdr.SCValType[f"SCV_{type_.name}"]: integer for type_, integer in INTEGERS.items()}
_SCALAR_TAGS = {
    **{type_.lower(): type_ for type_ in (Scalar.BOOL, *INTEGERS, Scalar.BYTES, Scalar.SYMBOL)},
    "address": Scalar.MUXED_ADDRESS,
}


def decode_untyped(value: xdr.SCVal) -> Any:
    """Any value as JSON for a person to read. Types are dropped, so it does not encode back."""
    if integer := _INTEGER_ARMS.get(value.type):
        return integer.unpack(value)
    if value.vec:
        return [decode_untyped(item) for item in value.vec.sc_vec]
    if value.map:
        pairs = [[decode_untyped(entry.key), decode_untyped(entry.val)] for entry in value.map.sc_map]
        spelled = {key if isinstance(key, str) else spell_key(Scalar.VAL, key): item for key, item in pairs}
        return spelled if len(spelled) == len(pairs) else pairs  # The keys 1 and "1" must both be seen.
    if value.bytes:
        return value.bytes.sc_bytes.hex()
    if value.str:
        return value.str.sc_string.decode(errors="backslashreplace")
    if value.sym:
        return value.sym.sc_symbol.decode(errors="backslashreplace")
    if value.address:
        return Address.from_xdr_sc_address(value.address).address
    if value.type is xdr.SCValType.SCV_BOOL:
        return value.b
    if value.type in (xdr.SCValType.SCV_VOID, xdr.SCValType.SCV_VEC, xdr.SCValType.SCV_MAP):
        return None
    return decode_tagged(value)


def decode_tagged(value: xdr.SCVal) -> Any:
    """Any value with its type, such as `{"u32": 1}`: the spelling of `Val`."""
    # The SDK's own spelling fails on an absent vec or map and on a W address, however deep they lie.
    if value.type is xdr.SCValType.SCV_VEC:
        return {"vec": value.vec and [decode_tagged(item) for item in value.vec.sc_vec]}
    if value.type is xdr.SCValType.SCV_MAP:
        return {"map": _decode_entries(value.map)}
    if value.address or value.type in _INTEGER_ARMS:  # The SDK spells a wide integer as text.
        return {value.type.name.removeprefix("SCV_").lower(): decode_untyped(value)}
    if instance := value.instance:
        executable = instance.executable.to_json_dict()  # type: ignore[no-untyped-call]
        return {"contract_instance": {"executable": executable, "storage": _decode_entries(instance.storage)}}
    return value.to_json_dict()  # type: ignore[no-untyped-call]


def _decode_entries(map_: xdr.SCMap | None) -> Any:
    return map_ and [{"key": decode_tagged(e.key), "val": decode_tagged(e.val)} for e in map_.sc_map]


def encode_tagged(value: object, at: Place, names: Mapping[str, str]) -> xdr.SCVal:
    """The inverse of `decode_tagged`, for the values that a contract can be given."""
    if value is None or value == "void":
        return scval.to_void()
    match tag_of(value):
        case str(tag), content if tag in _SCALAR_TAGS:
            return encode_scalar(_SCALAR_TAGS[tag], content, at, names)
        case "string", content:
            return scval.to_string(read_escaped(content, at))
        case "executable_tag", content:
            return scval.to_executable_tag(read_escaped(content, at))
        case "error", _:
            return encode_scalar(Scalar.ERROR, value, at)
        case "vec", list(items):
            return scval.to_vec(
                [encode_tagged(item, at.item(index), names) for index, item in enumerate(items)]
            )
        case "map", list(entries):
            return build_map(
                [_tagged_entry(entry, at.item(index), names) for index, entry in enumerate(entries)]
            )
        case "vec" | "map" as tag, content:
            raise at.needs(f'an array under "{tag}"', content)
    tags = listed([*_SCALAR_TAGS, "string", "error", "vec", "map"])
    raise at.refuse(
        f'is a Val, which needs "void" or a tagged value such as {{"u32": 1}}; the tags are {tags}'
    )


def _tagged_entry(entry: object, at: Place, names: Mapping[str, str]) -> tuple[xdr.SCVal, xdr.SCVal, Place]:
    if not isinstance(entry, dict) or entry.keys() != {"key", "val"}:
        raise at.refuse('needs an object with "key" and "val"')
    key, value = (encode_tagged(entry[part], at.field(part), names) for part in ("key", "val"))
    return key, value, at
