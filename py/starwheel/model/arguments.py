"""A job's arguments: JSON that means one thing, within limits, and free of secrets."""

import json
import math
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from starwheel.errors import Refused
from starwheel.model.checks import refuse_secret
from starwheel.model.settings import Settings
from starwheel.schedules.wording import quoted

MAX_ARGS_LENGTH = 65_536  # Characters of JSON.
MAX_ARGS_DEPTH = 16
MAX_DIGITS = 80  # A u256 has 78.

_TOO_MANY_DIGITS = 10**MAX_DIGITS
_ALL_BUT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++)++', re.DOTALL)
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_compact_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def parse_args(text: str) -> Any:
    """Arguments from JSON text, with integers kept exact."""
    try:
        if len(text) > MAX_ARGS_LENGTH:
            raise _args_too_large()
        return checked_args(parse_json(text, MAX_ARGS_DEPTH))
    except Refused as refusal:
        raise Refused(str(refusal), "args") from None


def parse_json(text: str, max_depth: int) -> Any:
    """JSON with one meaning: no key twice, no NaN, and no nesting that could exhaust the stack."""
    brackets = _ALL_BUT_BRACKETS.sub("", text)
    if max(accumulate(map(_DEPTH_CHANGE.__getitem__, brackets)), default=0) > max_depth:
        raise Refused(f"The JSON is nested more than {max_depth} levels deep.")
    try:
        return json.loads(text, object_pairs_hook=_object, parse_int=_integer, parse_constant=_constant)
    except json.JSONDecodeError as error:
        curly = re.match("[\u2018-\u201f]", text[error.pos :])
        cause = (
            'a curly quote stands where a straight one (") belongs'
            if curly
            else error.msg.removesuffix(" at")
        )
        raise Refused(
            f"This is not valid JSON: {cause} (line {error.lineno}, column {error.colno})."
        ) from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise Refused(f"The key {quoted(key)} appears twice in one object.")
        found[key] = value
    return found


def _integer(digits: str) -> int:
    if len(digits.lstrip("-")) > MAX_DIGITS:
        raise Refused(f"A number has more than {MAX_DIGITS} digits.")
    return int(digits)


def _constant(name: str) -> None:
    raise Refused(f"{name} is not a number that JSON allows.")


def checked_args(value: Any) -> Any:
    """A copy as it will be after a reload, within the limits and free of secrets."""
    copy = _plain_json(value, depth=1)
    if len(_compact_json(copy)) > MAX_ARGS_LENGTH:
        raise _args_too_large()
    return copy


def names_in(value: Any, settings: Settings, network: str) -> dict[str, str]:
    """What the keys and aliases in arguments stand for. Only the spec can tell if one is meant so."""
    if isinstance(value, str):
        key = settings.keys.get(value)
        address = key.address if key else settings.aliases.get(network, {}).get(value)
        return {value: address} if address else {}
    items = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else []
    return {name: address for item in items for name, address in names_in(item, settings, network).items()}


def whole_number_in(value: Any) -> int | None:
    """As an argument may spell one: bare, or as text."""
    is_digits = isinstance(value, str) and re.fullmatch(f"-?[0-9]{{1,{MAX_DIGITS}}}", value)
    return int(value) if is_digits or type(value) is int else None


def is_same(value: Any, wanted: Any, names: Mapping[str, str]) -> bool:
    """Whether a contract's value is the one that the operator has written, in any spelling of an argument."""
    if isinstance(value, dict) and isinstance(wanted, dict):
        return value.keys() == wanted.keys() and all(is_same(value[key], wanted[key], names) for key in value)
    if isinstance(value, list) and isinstance(wanted, list):
        pairs = zip(value, wanted, strict=False)
        return len(value) == len(wanted) and all(is_same(*pair, names) for pair in pairs)
    if type(value) is int:
        return value == whole_number_in(wanted)
    if isinstance(value, str) and type(wanted) in (str, int):
        is_bytes = re.fullmatch("(?:[0-9a-f]{2})+", value)
        return value in (str(wanted), names.get(wanted), is_bytes and str(wanted).lower())
    return value is wanted


def _args_too_large() -> Refused:
    return Refused(f"The arguments are longer than {MAX_ARGS_LENGTH:,} characters of JSON.")


def _plain_json(value: Any, depth: int) -> Any:
    if isinstance(value, (dict, list, tuple)):
        if depth > MAX_ARGS_DEPTH:
            raise Refused(f"The arguments are nested more than {MAX_ARGS_DEPTH} levels deep.")
        if len(value) > MAX_ARGS_LENGTH:
            raise _args_too_large()
        if not isinstance(value, dict):
            return [_plain_json(item, depth + 1) for item in value]
        if not all(isinstance(key, str) for key in value):
            raise Refused("The keys in the arguments must be text.")
        return {_plain_json(key, depth): _plain_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, str):
        refuse_secret(value)
        if _HALF_A_CHARACTER.search(value):
            raise Refused(f"The text {quoted(value)} holds half of a Unicode character.")
    elif isinstance(value, int):
        if abs(value) >= _TOO_MANY_DIGITS:
            raise Refused(f"A number has more than {MAX_DIGITS} digits.")
    elif isinstance(value, float):
        if math.isnan(value) or abs(value) >= 2**53:
            raise Refused(f"{value} is not an exact number. Write all its digits, with no point or exponent.")
    elif value is not None:
        raise Refused(f"The arguments must be JSON values, not {type(value).__name__}.")
    return value
