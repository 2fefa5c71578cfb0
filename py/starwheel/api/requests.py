"""What commands and queries have in common, and the check on one that arrives as JSON."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cache
from typing import Any, ClassVar, Generic, Literal, TypeVar, dataclass_transform, get_args, get_origin

from cattrs import BaseValidationError, ClassValidationError, Converter, ForbiddenExtraKeysError
from cattrs.gen import make_dict_structure_fn

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, Reading, write_definition
from starwheel.model.ids import CallId, RunId
from starwheel.schedules.wording import listed, quoted

R = TypeVar("R", covariant=True)

_BY_NAME: dict[str, type["Request[Any]"]] = {}


@dataclass_transform(eq_default=False)
class Request(Generic[R]):
    """A subclass is a dataclass, whose answer is an `R`. Only one with a name can leave its process."""

    wire_name: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__()
        dataclass(cls, eq=False, repr=False)  # A repr could put a secret in a log.
        if name:
            cls.wire_name, _BY_NAME[name] = name, cls

    @classmethod
    def answer_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]


class Command(Request[R]):
    """Changes something. Sent again under its id, it is carried out only once."""


class Query(Request[R]):
    """Changes nothing, and its answer holds no URL."""


class OperatorQuery(Request[R]):
    """Changes nothing, but is not for a viewer: it shows or uses a URL, or carries a backup."""


class LocalCommand(Request[R]):
    """Carried out where the client runs, so that a secret in it goes nowhere."""


def check_range(field: str, value: int, lowest: int, highest: int) -> None:
    if not lowest <= value <= highest:
        raise Refused(f"{field} must be from {lowest:,} to {highest:,}, not {value:,}.", field)


def write_request(request: Request[Any]) -> Fields:
    params: Fields = _strict().unstructure(request)
    return params


def read_request(name: str, params: object) -> Request[Any]:
    """Nothing is converted: "false" is not false, and a field that is misspelt is refused."""
    if name not in _BY_NAME:
        raise Refused(f"There is no command {quoted(name)}.")
    try:
        return _strict().structure(params, _BY_NAME[name])
    except (BaseValidationError, _WrongType) as error:
        raise _refusal(error, "") from None


class _WrongType(Exception):
    def __init__(self, wanted: str, value: object) -> None:
        given = f"the text {quoted(value)}" if isinstance(value, str) else quoted(value)
        super().__init__(f"must be {wanted}, not {given}.")


def _refusal(error: Exception, field: str) -> Refused:
    """Of the first mistake, named by its innermost field."""
    match error:
        case ClassValidationError():
            named, unnamed = error.group_exceptions()
            return _refusal(unnamed[0], field) if unnamed else _refusal(named[0][0], named[0][1].name)
        case BaseValidationError():
            return _refusal(error.exceptions[0], field)
        case Refused():
            return Refused(error.cause, error.field or field)
        case ForbiddenExtraKeysError():
            return Refused(f"Unknown field {quoted(min(error.extra_fields))}.", min(error.extra_fields))
        case KeyError():
            return Refused(f"{field} is missing.", field)
        case _WrongType():
            return Refused(f"{field or 'The parameters'} {error}", field)
    return Refused(f"{field} has the wrong form.", field)


def _exactly(kind: type, wanted: str) -> Callable[[Any, Any], Any]:
    def check(value: Any, _kind: Any) -> Any:
        if type(value) is not kind:
            raise _WrongType(wanted, value)
        return value

    return check


def _one_of(value: Any, choices: Any) -> Any:
    if value not in get_args(choices):
        raise _WrongType(listed(filter(None, get_args(choices)), "or"), value)
    return value


def _made_from(origin: object) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) is origin


def _from_object(kind: Any, converter: Converter) -> Callable[[Any, Any], Any]:
    check, read = _exactly(dict, "an object"), make_dict_structure_fn(kind, converter)
    return lambda value, _: read(check(value, kind), kind)


@cache
def _strict() -> Converter:
    converter = Converter(forbid_extra_keys=True)
    text = _exactly(str, "text")
    items = _exactly(list, "a list")
    read, read_if = converter.register_structure_hook, converter.register_structure_hook_func
    read(str, text)
    read(bool, _exactly(bool, "true or false"))
    read(int, _exactly(int, "a whole number"))
    read_if(lambda kind: kind == Fields, _exactly(dict, "an object"))
    read_if(_made_from(Literal), _one_of)
    read_if(
        _made_from(list),
        lambda value, kind: [converter.structure(item, get_args(kind)[0]) for item in items(value, kind)],
    )
    converter.register_structure_hook_factory(is_dataclass, _from_object)
    read(Definition, lambda fields, _: Reading(fields, exported=True).definition())  # It may be an import.
    converter.register_unstructure_hook(Definition, write_definition)
    for id_type in (RunId, CallId):
        read(id_type, lambda value, kind: kind.parse(text(value, kind)))
        converter.register_unstructure_hook(id_type, str)
    return converter
