"""The events that a contract is known to have, and whether a job's filter could match one."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from stellar_sdk.strkey import StrKey

from starwheel.errors import Refused
from starwheel.model.arguments import is_same
from starwheel.model.events import EventFilter
from starwheel.model.placeholders import OF_EVERY_EVENT
from starwheel.model.reasons import Keeping
from starwheel.soroban.spec import model
from starwheel.soroban.spec.decode import Decoder, Mismatch
from starwheel.soroban.spec.encode import Encoder
from starwheel.soroban.spec.place import Place, listed, shown
from starwheel.soroban.spec.token_events import MUXED_ID, TOKEN_EVENTS

_BY_POSITION = re.compile(r"data|topic[1-9][0-9]*")
_OF_A_TOKEN = {"transfer", "balance", "decimals"}


@dataclass
class ListedEvent:
    """All the shapes of one name together."""

    doc: str
    is_declared: bool
    fields: dict[str, model.Input] = field(default_factory=dict)
    variants: list[model.Input] = field(default_factory=list)  # A name may have several types.


def listed_events(interface: model.Interface) -> dict[str, ListedEvent]:
    """A token has SEP-41's events, whether or not its spec says so."""
    declared = {shape.name for shape in interface.events}
    usual = TOKEN_EVENTS if interface.functions.keys() >= _OF_A_TOKEN else ()
    events: dict[str, ListedEvent] = {}
    for shape in (*interface.events, *(each for each in usual if each.name not in declared)):
        event = events.setdefault(shape.name, ListedEvent(shape.doc, shape.name in declared))
        for each in (*shape.topics, *shape.data):
            event.fields.setdefault(each.name, each)
            event.variants.append(each)
    return events


def check_filter(interface: model.Interface, wanted: EventFilter, used: Iterable[str]) -> None:
    events = listed_events(interface)
    if (event := events.get(wanted.event)) is None:
        if interface.events:
            raise Refused(Keeping.NO_SUCH_EVENT(event=shown(wanted.event), events=listed(events)), "on")
        return
    for name, value in wanted.where.items():
        _check_field(event, name, "on")
        variants = [each for each in event.variants if each.name == name]
        objections = [_objection(interface, each, value, wanted.names) for each in variants]
        if objections and all(objections):
            raise Refused(Keeping.NEVER_MATCHES(field=name, objection=objections[0]), "on")
    for name in used:
        if name not in OF_EVERY_EVENT:
            _check_field(event, name, "args")


def _check_field(event: ListedEvent, name: str, at_fault: str) -> None:
    if name not in event.fields and (event.is_declared or not _BY_POSITION.fullmatch(name)):
        raise Refused(Keeping.NO_SUCH_FIELD(field=name, fields=listed(event.fields)), at_fault)


def _objection(interface: model.Interface, to: model.Input, value: object, names: Mapping[str, str]) -> str:
    """Why no value of that field is the same as this one, if so."""
    if to is MUXED_ID:
        return "" if value is None or type(value) in (int, str) else "It needs a number or text."
    if to.type is model.Scalar.ADDRESS and isinstance(value, str):
        if StrKey.is_valid_med25519_public_key(value):
            return "An event has a muxed address in two parts: its G… account, and its id as to_muxed_id."
        if StrKey.is_valid_liquidity_pool(value) or StrKey.is_valid_claimable_balance(value):
            return ""  # No call takes one, but a classic operation's event may name it.
    try:
        encoded = Encoder(interface, names).value(to.type, value, Place(to.name))
    except Refused as refusal:
        return str(refusal).replace("The argument", "The field", 1)
    with suppress(Mismatch):
        if not is_same(spelled := Decoder(interface).value(to.type, encoded), value, names):
            return f"Write it as {json.dumps(spelled, ensure_ascii=False)}."
    return ""
