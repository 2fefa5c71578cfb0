"""Encodes the values that hold no others. The SDK's converters check too little to be given raw input."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from stellar_sdk import scval, xdr
from stellar_sdk.address import Address, AddressType
from stellar_sdk.strkey import StrKey
from stellar_sdk.xdr.base import String

from starwheel.soroban.spec.model import Scalar
from starwheel.soroban.spec.place import Place


class Integer(NamedTuple):
    bits: int
    signed: bool
    pack: Callable[[int], xdr.SCVal]
    unpack: Callable[[xdr.SCVal], int]

    @property
    def values(self) -> range:
        lowest = -(1 << self.bits - 1) if self.signed else 0
        return range(lowest, lowest + (1 << self.bits))


INTEGERS = {
    Scalar.U32: Integer(32, False, scval.to_uint32, scval.from_uint32),
    Scalar.I32: Integer(32, True, scval.to_int32, scval.from_int32),
    Scalar.U64: Integer(64, False, scval.to_uint64, scval.from_uint64),
    Scalar.I64: Integer(64, True, scval.to_int64, scval.from_int64),
    Scalar.TIMEPOINT: Integer(64, False, scval.to_timepoint, scval.from_timepoint),
    Scalar.DURATION: Integer(64, False, scval.to_duration, scval.from_duration),
    Scalar.U128: Integer(128, False, scval.to_uint128, scval.from_uint128),
    Scalar.I128: Integer(128, True, scval.to_int128, scval.from_int128),
    Scalar.U256: Integer(256, False, scval.to_uint256, scval.from_uint256),
    Scalar.I256: Integer(256, True, scval.to_int256, scval.from_int256),
}

_DECIMAL = re.compile(r"-?[0-9]+")
_HEX_NUMBER = re.compile(r"-?0x[0-9a-fA-F]+")
_MAX_DIGITS = 100  # Past every type's range, and short of where int() gets slow.
_HEX_DIGITS = re.compile(r"[0-9a-fA-F]*")
_SYMBOL = re.compile(r"[A-Za-z0-9_]{0,32}")
_ESCAPED = re.compile(r"(?:[^\\]|\\[0tnr\\]|\\x[0-9a-fA-F]{2})*+")
_ADDRESS_LIKE = re.compile(r"[A-Z][A-Za-z0-9]{40,}")
_SEED = re.compile(r"(?=(S[A-Z2-7]{55}))")


def tag_of(value: object) -> tuple[object, object]:
    """The key and the value of an object with one key, otherwise two Nones."""
    if isinstance(value, dict) and len(value) == 1:
        return next(iter(value.items()))
    return None, None


def encode_scalar(
    type_: Scalar, value: object, at: Place, names: Mapping[str, str] | None = None
) -> xdr.SCVal:
    """Every scalar but `Val`, which may hold other values."""
    tag, content = tag_of(value)
    match type_:
        case Scalar.BOOL if isinstance(value, bool):
            return scval.to_bool(value)
        case Scalar.BOOL:
            raise at.needs("true or false", value)
        case Scalar.VOID if value is None:
            return scval.to_void()
        case Scalar.VOID:
            raise at.needs("null", value)
        case Scalar.BYTES:
            return scval.to_bytes(read_bytes(value, at))
        case Scalar.STRING:  # The tagged spelling is how a result that is not UTF-8 comes back.
            return scval.to_string(read_escaped(content, at) if tag == "string" else _read_utf8(value, at))
        case Scalar.SYMBOL:
            return _symbol(value, at)
        case Scalar.ADDRESS | Scalar.MUXED_ADDRESS:
            return _address(value, at, names or {}, muxed=type_ is Scalar.MUXED_ADDRESS)
        case Scalar.ERROR:
            return _error(content if tag == "error" else {"contract": value}, at)
        case Scalar.TIMEPOINT | Scalar.DURATION if tag == type_.lower():
            value = content
    return INTEGERS[type_].pack(read_integer(type_, value, at))


def read_integer(type_: Scalar, value: object, at: Place) -> int:
    integer = INTEGERS[type_]
    values = integer.values
    if isinstance(value, str):
        is_hex = integer.bits == 256 and _HEX_NUMBER.fullmatch(value)
        if not (is_hex or _DECIMAL.fullmatch(value)):
            raise at.refuse(f"needs a whole number ({type_}), written in digits alone")
        value = int(value, 16 if is_hex else 10) if len(value) <= _MAX_DIGITS else values.stop
    if isinstance(value, float):
        raise at.refuse(f"needs a whole number ({type_}), with no decimal point or exponent")
    if isinstance(value, bool) or not isinstance(value, int):
        raise at.needs(f"a whole number ({type_})", value)
    if not values.start <= value < values.stop:
        raise at.refuse(f"is outside the range of {type_}, {values.start} to {values.stop - 1}")
    return value


def read_bytes(value: object, at: Place) -> bytes:
    if isinstance(value, str):
        if len(value) % 2 or not _HEX_DIGITS.fullmatch(value):
            raise at.refuse("needs hex digits, two for each byte, with no 0x and no spaces")
        return bytes.fromhex(value)
    if not isinstance(value, list):
        raise at.needs("bytes, as hex text or an array of numbers", value)
    for index, byte in enumerate(value):
        if type(byte) is not int or not 0 <= byte <= 255:
            raise at.item(index).refuse("needs a byte, a whole number from 0 to 255")
    return bytes(value)


def read_escaped(value: object, at: Place) -> bytes:
    """A string in the tagged spelling (SEP-51), where backslashes stand for any byte."""
    text = _read_utf8(value, at).decode("latin-1")  # The SDK takes one character for one byte.
    if not _ESCAPED.fullmatch(text):
        raise at.refuse(r"has an unknown escape; those allowed are \0, \t, \n, \r, \\ and \xNN")
    return String.from_json_dict(text)


def _read_utf8(value: object, at: Place) -> bytes:
    if not isinstance(value, str):
        raise at.needs("text", value)
    _refuse_secrets(value, at)
    try:
        return value.encode()
    except UnicodeEncodeError:
        raise at.refuse("holds half of a Unicode surrogate pair") from None


def _refuse_secrets(text: str, at: Place) -> None:
    if any(map(StrKey.is_valid_ed25519_secret_seed, _SEED.findall(text))):
        raise at.refuse("holds a secret key, which a call would publish")


def _symbol(value: object, at: Place) -> xdr.SCVal:
    if not isinstance(value, str):
        raise at.needs("text (a Symbol)", value)
    if not _SYMBOL.fullmatch(value):
        raise at.refuse("is a Symbol, which holds at most 32 of the characters a-z, A-Z, 0-9 and _")
    return scval.to_symbol(value)


def _address(value: object, at: Place, names: Mapping[str, str], muxed: bool) -> xdr.SCVal:
    wanted = f"an address that starts with {'G, C, M or W' if muxed else 'G or C'}"
    if not isinstance(value, str):
        raise at.needs(wanted, value)
    _refuse_secrets(value, at)
    if not _ADDRESS_LIKE.fullmatch(value):  # No name can divert what is written as an address.
        if value not in names:
            raise at.refuse(f"needs {wanted}, or the name of a key or an alias; none has that name")
        value = names[value]
    length = {"G": 56, "C": 56, "M": 69, "W": 69}.get(value[:1])
    if length is None:
        raise at.refuse(f"needs {wanted}")
    if len(value) != length:
        raise at.refuse(f"has {len(value)} characters, but an address of its kind has {length}")
    try:
        address = Address(value)
    except ValueError:
        raise at.refuse("fails the address's checksum, so one of its characters is wrong") from None
    if not muxed and address.type not in (AddressType.ACCOUNT, AddressType.CONTRACT):
        raise at.refuse(f"needs {wanted}; the contract takes no muxed address here")
    return address.to_xdr_sc_val()


def _error(value: object, at: Place) -> xdr.SCVal:
    kind, code = tag_of(value)
    if kind == "contract":
        code = read_integer(Scalar.U32, code, at)
    try:
        error = xdr.SCError.from_json_dict({kind: code})
    except (KeyError, TypeError, ValueError):
        raise at.refuse('needs an error such as {"error": {"contract": 1}}') from None
    return xdr.SCVal(xdr.SCValType.SCV_ERROR, error=error)
