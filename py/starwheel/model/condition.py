"""A job's condition: a read of a contract, a path into its result, and a comparison."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import Columns, Invoke, Resolver
from starwheel.model.arguments import MAX_ARGS_DEPTH, checked_args, is_same, parse_json, whole_number_in
from starwheel.model.checks import object_with
from starwheel.model.placeholders import Moment, event_fields_in, fill, is_placeholder
from starwheel.model.reasons import Keeping, Reason
from starwheel.model.tokens import Token
from starwheel.schedules.wording import quoted

MAX_TEST_LENGTH = 1_000
_READING_KEEPS_MS = 15_000

_ORDERINGS: dict[str, Callable[[int, int], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
COMPARISONS = ("==", "!=", *_ORDERINGS)

_TEST = re.compile(rf"({'|'.join(COMPARISONS)})\s*([^\s=<>].*)")
_PATH = re.compile(rf"(\w{{1,70}}(\.\w{{1,70}}){{0,{MAX_ARGS_DEPTH}}})?", re.ASCII)
_WORD = re.compile(r"\w[\w.:-]*")


@dataclass(frozen=True, slots=True)
class Condition:
    call: Invoke
    path: str = ""  # Positions and names, as in "reserves.0".
    comparison: str = "=="
    operand: Any = True
    #: Once it is bound: what the keys and aliases in its arguments and its operand stand for.
    names: dict[str, str] = field(default_factory=dict)
    token: Token | None = None  # Likewise: if it compares an amount of one that is known.

    @classmethod
    def read(cls, value: Any) -> "Condition":
        required, optional = {"contract": str, "function": str}, {"args": dict, "path": str, "test": str}
        given = object_with(value, "only_if", required, optional)
        args, path = checked_args(given.get("args", {})), given.get("path", "").strip()
        if not _PATH.fullmatch(path):
            raise Refused(f"{quoted(path)} is no path. Write names and positions from 0, as in reserves.0.")
        call = Invoke.read(Columns(given["contract"].strip(), given["function"].strip(), args))
        return cls(call, path, *_read_test(given.get("test", "").strip()))

    def write(self) -> dict[str, Any]:
        return {**self.call.columns()._asdict(), "path": self.path, "test": self.test}

    @property
    def test(self) -> str:
        return f"{self.comparison} {self.operand if is_placeholder(self.operand) else spelled(self.operand)}"

    @property
    def template(self) -> list[Any]:
        """All of it that may hold placeholders, keys and aliases."""
        return [self.call.args, self.operand]

    def describe(self) -> str:
        return f"{self.call.summary()}(){'.' * bool(self.path)}{self.path} {self.test}"

    def bound(self, resolve: Resolver, moment: Moment) -> "Condition":
        return replace(self, call=self.call.bound(resolve, moment), operand=fill(self.operand, moment))

    def value_in(self, result: Any) -> Any:
        """What the path leads to. An option that is empty stays so, whatever is asked of it."""
        value = result
        for step in filter(None, self.path.split(".")):
            if isinstance(value, dict) and step in value:
                value = value[step]
            elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
                value = value[int(step)]
            elif value is not None:
                raise Refused(Keeping.NO_SUCH_PATH(path=self.path, result=_briefly(result)))
        return value

    def holds_for(self, value: Any) -> bool:
        """Refused if the two cannot be compared, since a mistake must not pass for "not needed"."""
        number = whole_number_in(self.operand)
        if self.comparison in _ORDERINGS:
            if type(value) is int and number is not None:
                return _ORDERINGS[self.comparison](value, number)
        elif _are_comparable(value, self.operand):
            return is_same(value, self.operand, self.names) == (self.comparison == "==")
        raise Refused(Keeping.CANNOT_COMPARE(value=_briefly(value), test=self.test))

    def why_not(self, result: Any) -> Reason | None:
        """None if it holds for that result of its call."""
        value = self.value_in(result)
        if self.holds_for(value):
            return None
        if self.token and type(value) is int and (units := whole_number_in(self.operand)) is not None:
            test = f"{self.comparison} {self.token.shown(units)}"
            return Keeping.NOT_NEEDED(value=self.token.shown(value), test=test)
        return Keeping.NOT_NEEDED(value=_briefly(value), test=self.test)


def is_outdated(read_at: int, now: int) -> bool:
    """Nothing starts, and nothing is sent, on such a reading. The clock may have been set back since."""
    return abs(now - read_at) > _READING_KEEPS_MS


def spelled(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _briefly(value: Any) -> str:
    return spelled(value)[:200]


def _are_comparable(value: Any, operand: Any) -> bool:
    if value is None or operand is None:
        return True
    if type(value) is int:
        return whole_number_in(operand) is not None
    if isinstance(value, bool) or isinstance(operand, bool):
        return type(value) is type(operand)
    if isinstance(value, list) or isinstance(operand, list):
        return type(value) is type(operand)
    # A union's case is text if it holds nothing, and an object otherwise.
    return isinstance(value, str) or isinstance(operand, Mapping | str)


def _read_test(text: str) -> tuple[str, Any]:
    if len(text) > MAX_TEST_LENGTH:
        raise Refused(f"The test is longer than {MAX_TEST_LENGTH:,} characters.")
    if text in ("", "true", "false"):
        return "==", text != "false"
    if not (parts := _TEST.fullmatch(text)):
        raise Refused(f'{quoted(text)} is no test. Write a comparison and a value, as in < 3 or == "Open".')
    comparison, operand = parts[1], _read_operand(parts[2])
    if comparison in _ORDERINGS and whole_number_in(operand) is None and not is_placeholder(operand):
        raise Refused(f"Only whole numbers can be compared with {comparison}, and {parts[2]} is none.")
    event_fields_in(operand)
    return comparison, operand


def _read_operand(text: str) -> Any:
    if re.fullmatch(r"-?[0-9]*[.,][0-9][0-9.,]*(e[+-]?[0-9]+)?|-?[0-9]+e[+-]?[0-9]+", text, re.IGNORECASE):
        raise Refused(
            f"A contract counts in whole numbers, so write {quoted(text)} as digits alone. "
            "An amount is in its token's smallest units: 1.5 XLM is 15000000."
        )
    if text in ("True", "False", "None"):
        return {"True": True, "False": False, "None": None}[text]
    is_json = text in ("true", "false", "null") or re.fullmatch(r"-?(0|[1-9][0-9]*)", text)
    is_bare = is_placeholder(text) or (_WORD.fullmatch(text) and not is_json)
    return checked_args(text if is_bare else parse_json(text, MAX_ARGS_DEPTH))
