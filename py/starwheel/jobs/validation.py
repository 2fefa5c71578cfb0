"""The one check on a job from outside: the editor, a command, a backup or a CSV file."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from functools import partial
from itertools import accumulate
from typing import Any, get_args

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.jobs.definition import Definition, Kind, MissedPolicy, OverlapPolicy
from starwheel.jobs.placeholders import fill
from starwheel.schedules import Steps, parse_instant, parse_schedule, to_instant, to_iso, zone, zone_name
from starwheel.schedules.parsing import MAX_LENGTH as MAX_SCHEDULE_LENGTH
from starwheel.schedules.wording import listed, quoted, suggestion

FIELDS = tuple(field.name for field in fields(Definition))
MAX_NAME_LENGTH = 200
MAX_ARGS_LENGTH = 65_536  # Characters of JSON.
MAX_ARGS_DEPTH = 16
MAX_APPROVED = 100
MAX_DIGITS = 80  # A u256 has 78.
SHORTEST_CALL_INTERVAL_MS = 1_000

_TOO_MANY_DIGITS = 10**MAX_DIGITS
_SECRET_SEED = re.compile(r"(?<![A-Z2-7])S[A-D][A-Z2-7]{54}(?![A-Z2-7])")
_NOT_ONE_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
SHORT_NAME = re.compile(r"\w[\w .-]{0,39}")
_SYMBOL = re.compile(r"[A-Za-z0-9_]{1,32}")
_ALL_BUT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++)++', re.DOTALL)
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}


def read_definition(fields: Mapping[str, Any]) -> Definition:
    """A checked definition from JSON-typed fields. A refusal's `field` names the one at fault."""
    if not isinstance(fields, Mapping):
        raise Refused("A job is an object with a name and a schedule.")
    for name in fields:
        _refuse_secret(str(name))
        if name not in FIELDS:
            raise Refused(f"Unknown field {quoted(name)}.{suggestion(str(name), FIELDS)}", str(name))

    given = {"name": "", "schedule": "", **fields}
    values: dict[str, Any] = {}
    for name in FIELDS:  # In this order, the zone is known before the times that are read in it.
        if name in given:
            try:
                values[name] = _read_field(name, given[name], values.get("timezone", "UTC"))
            except Refused as refusal:
                raise Refused(str(refusal), name) from None
    if values.get("kind") == "handler":
        values.setdefault("args", [])
    definition = Definition(**values)
    _check_timing(definition)
    _check_action(definition)
    return definition


def write_definition(definition: Definition) -> dict[str, Any]:
    """Plain JSON values that `read_definition` turns back into the same definition."""
    times = {"start": definition.start, "end": definition.end}
    return {
        **asdict(definition),
        **{name: to_iso(time) for name, time in times.items() if time is not None},
        "approved": list(definition.approved),
    }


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


def _read_field(name: str, value: Any, timezone: str) -> Any:
    if isinstance(value, str):
        _refuse_secret(value)
    if value is None and name in ("start", "end", "max_runs", "timeout_ms"):
        return None
    if name in ("start", "end"):
        return _time(name, value, timezone)
    return _READERS[name](name, value)


def _refuse_secret(text: str) -> None:
    if _SECRET_SEED.search(text):
        raise Refused(
            "This holds a secret key (S…). Jobs are stored and exported unencrypted, so remove it. "
            "Add the key in the settings, and give its name as the job's owner."
        )


def _text(name: str, value: Any, longest: int = MAX_NAME_LENGTH, required: bool = True) -> str:
    if not isinstance(value, str):
        raise Refused(f"The {name} must be text, not {quoted(value)}.")
    _refuse_secret(value)
    if len(value) > longest:
        raise Refused(f"The {name} is longer than {longest:,} characters.")
    text = " ".join(value.split()) if name == "schedule" else value.strip()
    if required and not text:
        raise Refused(f"The {name} is missing.")
    if _NOT_ONE_LINE.search(text):
        raise Refused(f"The {name} holds a line break or a control character: {quoted(text)}.")
    return text


def _choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise Refused(f"{name} must be {listed(choices, 'or')}, not {quoted(value)}.")
    return str(value)


def _whole_number(name: str, value: Any, highest: int = 2**53 - 1) -> int:
    if type(value) not in (int, float) or not 1 <= value <= highest or value % 1:
        given = f"the text {quoted(value)}" if isinstance(value, str) else quoted(value)
        raise Refused(f"{name} must be a whole number from 1 to {highest:,}, not {given}.")
    return int(value)


def _time(name: str, value: Any, timezone: str) -> int:
    if isinstance(value, str):
        whole_day = name == "end" and ":" not in value
        instant = parse_instant(value, timezone)
        return parse_instant(f"{value} 23:59:59.999", timezone) if whole_day else instant
    if not isinstance(value, int | float) or isinstance(value, bool):
        raise Refused(f"The {name} must be ISO text or epoch milliseconds, not {quoted(value)}.")
    if 10**9 <= value < 10**10:
        raise Refused(f"The {name} {value} looks like Unix seconds. Give milliseconds, or ISO text.")
    return to_instant(value)


def _approved(name: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_APPROVED:
        raise Refused(f"{name} must be a list of at most {MAX_APPROVED} calls.")
    return tuple(_text("approved call", call, longest=1_000) for call in value)


def checked_args(value: Any) -> Any:
    """A copy as it will be after a reload, within the limits and free of secrets."""
    copy = _plain_json(value, depth=1)
    text = json.dumps(copy, ensure_ascii=False, separators=(",", ":"))
    if len(text) > MAX_ARGS_LENGTH:
        raise _args_too_large()
    return copy


def _args_too_large() -> Refused:
    return Refused(f"The arguments are longer than {MAX_ARGS_LENGTH:,} characters of JSON.")


def _plain_json(value: Any, depth: int) -> Any:
    if isinstance(value, dict | list | tuple):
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
        _refuse_secret(value)
        if re.search("[\ud800-\udfff]", value):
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


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "name": _text,
    "schedule": partial(_text, longest=MAX_SCHEDULE_LENGTH),
    "timezone": lambda name, value: zone_name(zone(_text(name, value))),
    "app": _text,
    "kind": partial(_choice, choices=get_args(Kind)),
    "contract": partial(_text, required=False),
    "function": partial(_text, required=False),
    "args": lambda _, value: checked_args(value),
    "network": _text,
    "owner": _text,
    "max_runs": _whole_number,
    "missed": partial(_choice, choices=get_args(MissedPolicy)),
    "overlap": partial(_choice, choices=get_args(OverlapPolicy)),
    "timeout_ms": partial(_whole_number, highest=2**31 - 1),
    "max_failures": _whole_number,
    "max_fee": _whole_number,
    "approved": _approved,
}


def _check_timing(job: Definition) -> None:
    rule = parse_schedule(job.schedule, job.timezone)
    too_fast = (
        isinstance(rule, Steps) and rule.measure == "milliseconds" and rule.length < SHORTEST_CALL_INTERVAL_MS
    )
    if too_fast and not job.runs_app_code:
        raise Refused("A job that calls the network cannot run more often than once a second.", "schedule")
    if job.start is not None and job.end is not None and job.end < job.start:
        raise Refused(f"The end ({to_iso(job.end)}) is before the start ({to_iso(job.start)}).", "end")


def _check_action(job: Definition) -> None:
    if job.contract or job.kind in ("contract", "keep_alive"):
        _check_contract(job.contract)
    if job.kind in ("contract", "handler") and not job.function:
        raise Refused("The function is missing.", "function")
    if job.kind == "contract" and not _SYMBOL.fullmatch(job.function):
        raise Refused(
            f"{quoted(job.function)} is not a function's name: up to 32 letters, digits and _.", "function"
        )
    if not job.runs_app_code and not isinstance(job.args, dict):
        raise Refused('A call takes its arguments by name, as in {"meter": "m1"}.', "args")
    if job.kind == "handler" and not isinstance(job.args, list) and job.args != {}:
        raise Refused('A handler takes a list of arguments, as in ["m1"].', "args")
    if not job.runs_app_code:  # A handler gets its arguments as they are.
        fill(job.args, 0, job.timezone)


def _check_contract(text: str) -> None:
    if SHORT_NAME.fullmatch(text) or strkeys.decode("C", text):
        return
    if not text:
        cause = "The contract is missing"
    elif re.fullmatch(r"[GM][A-Z2-7]{55,68}", text):
        cause = f"{quoted(text)} is an account, not a contract"
    elif re.fullmatch(r"C[A-Z2-7]{55}", text):
        cause = f"The checksum of {quoted(text)} is wrong, so a character of it is mistyped"
    else:
        cause = f"{quoted(text)} is neither a contract id nor an alias"
    raise Refused(f"{cause}. Give an id (56 capitals and digits, starting with C) or an alias.", "contract")
