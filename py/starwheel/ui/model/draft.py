"""Between a job and the text in the editor's fields."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from starwheel.errors import Refused
from starwheel.model.amount import read_xlm, xlm
from starwheel.model.arguments import parse_args
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, flattened
from starwheel.model.payments import units_in
from starwheel.model.placeholders import is_event_field
from starwheel.model.policy import Policy
from starwheel.model.tokens import Token
from starwheel.schedules import to_datetime
from starwheel.ui.model.words import as_json

#: One of a function's inputs, as the contract's spec describes it. An amount also has its "token".
#: A field of an event is one too, and its "blank" says what leaving it empty means.
Input = Mapping[str, Any]

_AS_TYPED = ("name", "schedule", "timezone", "network", "owner", "missed", "overlap")
_SAFE_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def texts_of(job: Definition) -> dict[str, str]:
    """By the name of the field. What the job calls, and with what, is not among them."""
    fields, trigger, policy = flattened(job), job.trigger, job.policy
    if trigger.on:  # For a schedule that it may be given. Its own were never chosen.
        fields |= {"missed": Policy().missed, "overlap": Policy().overlap}
    return {name: fields[name] for name in _AS_TYPED} | {
        "start": _local_time(trigger.start, trigger.timezone),
        "end": _local_time(trigger.end, trigger.timezone),
        "max_runs": str(trigger.max_runs or ""),
        "max_failures": str(policy.max_failures),
        "max_fee": xlm(policy.max_fee),
        "timeout_ms": f"{policy.timeout_ms / 1000:.3f}".rstrip("0").rstrip(".") if policy.timeout_ms else "",
    }


def timing_fields(texts: Mapping[str, str]) -> Fields:
    return {
        "schedule": texts["schedule"],
        "timezone": texts["timezone"],
        "start": texts["start"] or None,
        "end": texts["end"] or None,
        "max_runs": _count(texts["max_runs"], "max_runs") if texts["max_runs"] else None,
    }


def fields_of(texts: Mapping[str, str]) -> Fields:
    """The reverse of `texts_of`, as `read_definition` takes it."""
    timeout = texts["timeout_ms"]
    if timeout and not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,3})?", timeout):
        raise Refused("Give a number of seconds, or nothing for no limit.", "timeout_ms")
    return {
        **{name: texts[name] for name in _AS_TYPED},
        **timing_fields(texts),
        "max_failures": _count(texts["max_failures"], "max_failures"),
        "max_fee": read_xlm(texts["max_fee"], "max_fee"),
        "timeout_ms": round(float(timeout) * 1000) if timeout else None,
    }


def copy_name(name: str, taken: set[str]) -> str:
    candidates = (f"{name} (copy{f' {number}' if number > 1 else ''})" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def read_argument(input_: Input, text: str) -> Any:
    """Whether the value suits its type is for the contract's spec to say."""
    field = f"args.{input_['name']}"
    is_string = input_["type"] in ("String", "Option<String>")
    text = text if is_string else text.strip()
    if not text and input_["optional"]:
        return None
    if not text and input_["type"] not in ("String", "Bytes"):
        raise Refused(f"Give a value for {input_['name']}.", field)
    if is_event_field(text):
        return text
    if token := input_.get("token"):
        return read_amount(token, text)
    if input_["widget"] == "text":
        return text
    if input_["widget"] == "integer":
        return _integer(text)
    try:
        return parse_args(text)
    except Refused as refusal:
        raise Refused(str(refusal), field) from None


def read_amount(token: Token, text: str, field: str = "args.amount") -> int | str:
    """In units. It may be zero, which is how an allowance is taken back."""
    return 0 if re.fullmatch(r"0+(\.0*)?", text) else _integer(str(token.units(text, field)))


def amount_hint(token: Token) -> str:
    return f"In whole tokens, with up to {token.decimals} decimals."


def argument_texts(inputs: list[Input], args: Any) -> dict[str, str] | None:
    """The arguments as the text of their fields, or None if fields could not hold them exactly."""
    by_name = {input_["name"]: input_ for input_ in inputs}
    if not isinstance(args, dict) or not args.keys() <= by_name.keys():
        return None
    texts = {name: _argument_text(by_name[name], value) for name, value in args.items()}
    return None if None in texts.values() else {name: text or "" for name, text in texts.items()}


def options_of(input_: Input) -> list[tuple[str, str]]:
    """The JSON and the label of each value, for an input that has only a few."""
    if input_["widget"] == "bool":
        return [("true", "true"), ("false", "false")]
    return [(as_json(choice["value"]), choice["label"]) for choice in input_.get("choices", [])]


def placeholders_for(input_: Input, event_fields: Sequence[Input]) -> list[str]:
    """Of the fields that could fill it."""
    return ["{{event." + each["name"] + "}}" for each in event_fields if _sort_of(each) == _sort_of(input_)]


def _sort_of(input_: Input) -> str:
    if input_["widget"] == "integer":
        return "integer"
    return str(input_["type"]).removeprefix("Option<").rstrip(">").replace("MuxedAddress", "Address")


def _argument_text(input_: Input, value: Any) -> str | None:
    if "blank" in input_ and value in (None, ""):
        return None
    if value is None and input_["optional"]:
        return ""
    if is_event_field(value):
        return as_json(value) if options_of(input_) else str(value)
    if token := input_.get("token"):
        return None if (units := units_in(value)) is None else str(token.whole(units))
    match input_["widget"], value:
        case "json", _:
            return as_json(value)
        case "bool" | "choice", _:
            return as_json(value) if as_json(value) in dict(options_of(input_)) else None
        case "integer", int() if not isinstance(value, bool):
            return str(value)
        case _, str() if not re.search("[\r\n]", value) and (value or not input_["optional"]):
            return value
    return None


def _integer(text: str) -> int | str:
    """Long ones stay text, which no JSON tool will round."""
    return int(text) if _SAFE_INTEGER.fullmatch(text) else text


def _count(text: str, field: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,8}", text):
        raise Refused("Give a whole number above zero.", field)
    return int(text)


def _local_time(at: int | None, zone: str) -> str:
    """With its offset, so that it stays the same instant in a repeated hour or another zone."""
    if at is None:
        return ""
    return to_datetime(at, zone).isoformat(timespec="milliseconds" if at % 1000 else "seconds")
