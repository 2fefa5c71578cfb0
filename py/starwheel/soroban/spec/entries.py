"""Reads a spec's XDR entries into the model."""

from collections.abc import Iterable

from stellar_sdk import xdr

from starwheel.errors import Refused
from starwheel.model.reasons import Fault
from starwheel.soroban.spec import model
from starwheel.soroban.spec.spelling import snake_case


def read_entries(entries: Iterable[xdr.SCSpecEntry]) -> model.Interface:
    interface = model.Interface()
    # Libraries compiled into one contract may reuse a name. The first wins, as in the Stellar CLI.
    define = interface.definitions.setdefault
    for entry in entries:
        if entry.function_v0:
            function = _function(entry.function_v0)
            if not function.name.startswith("__"):  # Only the host may call these.
                interface.functions.setdefault(function.name, function)
        elif struct := entry.udt_struct_v0:
            define(_text(struct.name), _struct(struct))
        elif union := entry.udt_union_v0:
            define(_text(union.name), _union(union))
        elif enum := entry.udt_enum_v0:
            define(_text(enum.name), model.Enum({_text(c.name): c.value.uint32 for c in enum.cases}))
        elif errors := entry.udt_error_enum_v0:
            name = _text(errors.name)
            cases = [model.ErrorCase(name, _text(c.name), c.value.uint32, _text(c.doc)) for c in errors.cases]
            define(name, model.ErrorEnum({case.name: case.code for case in cases}))
            interface.errors += cases
        elif entry.event_v0:
            interface.events.append(_event(entry.event_v0))
    return interface


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")  # The Rust SDK may cut a long doc in the middle of a character.


def _function(function: xdr.SCSpecFunctionV0) -> model.Function:
    return model.Function(
        name=_text(function.name.sc_symbol),
        doc=_text(function.doc),
        inputs=tuple(model.Input(_text(i.name), _type(i.type), _text(i.doc)) for i in function.inputs),
        output=_type(function.outputs[0]) if function.outputs else model.Scalar.VOID,
    )


def _event(event: xdr.SCSpecEventV0) -> model.EventShape:
    """A lone prefix is its name. Of two, either may be one that all the contract's events share."""
    prefix = tuple(_text(topic.sc_symbol) for topic in event.prefix_topics)
    name = prefix[0] if len(prefix) == 1 else snake_case(_text(event.name)).removesuffix("_event")
    topics: list[model.Input] = []
    data: list[model.Input] = []
    for each in event.params:
        is_topic = each.location is xdr.SCSpecEventParamLocationV0.SC_SPEC_EVENT_PARAM_LOCATION_TOPIC_LIST
        (topics if is_topic else data).append(
            model.Input(_text(each.name), _type(each.type), _text(each.doc))
        )
    format_ = model.DataFormat[event.data_format.name.removeprefix("SC_SPEC_EVENT_DATA_FORMAT_")]
    return model.EventShape(name, _text(event.doc), prefix, tuple(topics), tuple(data), format_)


def _struct(struct: xdr.SCSpecUDTStructV0) -> model.Struct | model.TupleStruct:
    fields = {_text(field.name): _type(field.type) for field in struct.fields}
    positions = [str(index) for index in range(len(fields))]
    if fields and fields.keys() == set(positions):
        return model.TupleStruct(tuple(fields[position] for position in positions))
    return model.Struct(fields)


def _union(union: xdr.SCSpecUDTUnionV0) -> model.Union:
    cases: dict[str, tuple[model.Type, ...]] = {}
    for case in union.cases:
        if case.void_case:
            cases[_text(case.void_case.name)] = ()
        elif case.tuple_case:
            cases[_text(case.tuple_case.name)] = tuple(map(_type, case.tuple_case.type))
    return model.Union(cases)


def _type(spec: xdr.SCSpecTypeDef, depth: int = 0) -> model.Type:
    if depth > model.MAX_DEPTH:
        raise Refused(Fault.SPEC_TOO_DEEP(levels=model.MAX_DEPTH))
    depth += 1
    if spec.option:
        return model.Option(_type(spec.option.value_type, depth))
    if spec.result:
        return model.Result(_type(spec.result.ok_type, depth), _type(spec.result.error_type, depth))
    if spec.vec:
        return model.Vec(_type(spec.vec.element_type, depth))
    if spec.map:
        return model.Map(_type(spec.map.key_type, depth), _type(spec.map.value_type, depth))
    if spec.tuple:
        items = tuple(_type(item, depth) for item in spec.tuple.value_types)
        return model.Tuple(items) if items else model.Scalar.VOID  # Rust's `()` is passed as void.
    if spec.bytes_n:
        return model.BytesN(spec.bytes_n.n.uint32)
    if spec.udt:
        return model.Named(_text(spec.udt.name))
    return model.Scalar[spec.type.name.removeprefix("SC_SPEC_TYPE_")]
