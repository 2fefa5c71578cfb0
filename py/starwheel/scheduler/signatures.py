"""Fits a task's arguments to its handler: surplus ones are refused, missing ones are None."""

import inspect
import json
import reprlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from starwheel.errors import Refused
from starwheel.model.arguments import checked_args


class _Arity(NamedTuple):
    """Counted with the job, which comes first."""

    required: int
    most: int | None


# Reading a signature costs more than arming a job.
_known: WeakKeyDictionary[Callable[..., Any], _Arity] = WeakKeyDictionary()


def checked(closure: Callable[..., Any], args: object, stored: bool, after_event: bool = False) -> list[Any]:
    if not isinstance(args, (list, tuple)):
        raise Refused(f"Arguments must be a list or a tuple, not {type(args).__name__}.", "args")
    most = _arity(closure).most
    if most == 0:
        raise Refused(f"{name_of(closure)} must take the job as its first argument.", "function")
    if most == 1 and after_event:
        raise Refused(f"{name_of(closure)} must take the event as its second argument.", "function")
    if most is not None and len(args) > (room := most - 1 - after_event):
        last = "event" if after_event else "job"
        takes = f"{name_of(closure)} takes {room} argument(s) after the {last}"
        raise Refused(f"{takes}, but got {len(args)}.", "args")
    return checked_args(args) if stored and args else list(args)


def shown(args: Sequence[Any]) -> list[Any]:
    """As JSON values. A page-only job's arguments can be any objects, even ones that refer to themselves."""
    return [_shown(value) for value in args]


def _shown(value: Any) -> Any:
    try:
        return checked_args(json.loads(json.dumps(value, default=reprlib.repr, skipkeys=True)))
    except Exception:
        return f"<{type(value).__name__}>"


def padded(closure: Callable[..., Any], args: Sequence[Any]) -> list[Any]:
    return [*args, *[None] * (_arity(closure).required - 1 - len(args))]


def name_of(closure: Callable[..., Any]) -> str:
    return getattr(closure, "__name__", type(closure).__name__)


def _arity(closure: Callable[..., Any]) -> _Arity:
    try:
        return _known[closure]
    except (KeyError, TypeError):
        return _read_arity(closure)


def _read_arity(closure: Callable[..., Any]) -> _Arity:
    try:
        parameters = inspect.signature(closure).parameters.values()
    except ValueError:  # Some built-ins have no signature.
        return _Arity(0, None)
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    unlimited = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    arity = _Arity(sum(p.default is p.empty for p in positional), None if unlimited else len(positional))
    with suppress(TypeError):  # Not every callable can be weakly referenced.
        _known[closure] = arity
    return arity
