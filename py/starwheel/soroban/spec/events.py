"""From an event's topics and data to its name and fields. The host holds no event to its contract's spec."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stellar_sdk import xdr

from starwheel.soroban.spec import model
from starwheel.soroban.spec.decode import Decoder, Mismatch
from starwheel.soroban.spec.model import DataFormat, EventShape, Input
from starwheel.soroban.spec.token_events import MUXED_ID, USUAL_EVENTS
from starwheel.soroban.spec.untyped import decode_untyped

Fields = dict[str, Any]

_VOID = xdr.SCVal(xdr.SCValType.SCV_VOID)


@dataclass(frozen=True)
class EventDecoder:
    interface: model.Interface

    def event(self, topics: Sequence[xdr.SCVal], data: xdr.SCVal) -> tuple[str, Fields]:
        """Whatever no shape accounts for is named by its position."""
        words = [_word(topic) for topic in topics[:2]]
        declared = [each for each in self.interface.events if _begins(words, each)]
        declared.sort(key=lambda shape: -len(shape.prefix))
        if named := self._by_shape(declared, topics, data):
            return named
        if declared and declared[0].prefix:
            return declared[0].name, _by_position(topics, data, range(len(declared[0].prefix)))
        symbols = [position for position, topic in enumerate(topics) if topic.sym]
        naming = (symbols or [position for position, topic in enumerate(topics) if topic.str])[:1]
        name, fields = decode_untyped(topics[naming[0]]) if naming else "", _by_position(topics, data, naming)
        usual = [each for each in USUAL_EVENTS if each.name == name and _begins(words, each)]
        guessed = self._by_shape(usual, topics, data)
        return name, fields | guessed[1] if guessed else fields

    def _by_shape(
        self, shapes: list[EventShape], topics: Sequence[xdr.SCVal], data: xdr.SCVal
    ) -> tuple[str, Fields] | None:
        """The first that fits, or else the first whose topics do."""
        fitting = []
        for shape in shapes:
            with suppress(Mismatch):
                fitting.append((shape, self._fields(shape.topics, topics[len(shape.prefix) :])))
        for shape, fields in fitting:
            for values, others in _readings(shape, data):
                with suppress(Mismatch):
                    return shape.name, _untyped(others) | fields | self._fields(shape.data, values)
        named = (
            (shape.name, _by_position((), data, ()) | fields) for shape, fields in fitting if shape.prefix
        )
        return next(named, None)

    def _fields(self, fields: Sequence[Input], values: Sequence[xdr.SCVal]) -> Fields:
        if len(fields) != len(values):
            raise Mismatch
        decoder = Decoder(self.interface)
        return {
            field.name: decode_untyped(value) if field is MUXED_ID else decoder.value(field.type, value)
            for field, value in zip(fields, values, strict=True)
        }


def _readings(shape: EventShape, data: xdr.SCVal) -> Iterator[tuple[list[xdr.SCVal], dict[str, xdr.SCVal]]]:
    """The values that its data may hold for the shape's fields, and those under other keys.

    A token may use either of two formats for one event, whichever its spec gives. What is absent is void.
    """
    if shape.format is DataFormat.VEC and data.vec:
        yield data.vec.sc_vec, {}
    if shape.format is DataFormat.SINGLE_VALUE and shape.data:
        yield [data], {}
    if (keyed := _keyed(data)) is not None:
        yield [keyed.pop(field.name, _VOID) for field in shape.data], keyed
    required = [field for field in shape.data if not isinstance(field.type, model.Option)]
    if len(required) == 1 or data.type is _VOID.type:
        yield [data if field in required else _VOID for field in shape.data], {}


def _by_position(topics: Sequence[xdr.SCVal], data: xdr.SCVal, naming: Sequence[int]) -> Fields:
    """The first topic is `topic1`, as in Stellar RPC. Those that give the event its name are left out."""
    placed = {f"topic{index + 1}": topic for index, topic in enumerate(topics) if index not in naming}
    return _untyped({**placed, "data": data, **(_keyed(data) or {})})


def _untyped(values: dict[str, xdr.SCVal]) -> Fields:
    return {name: decode_untyped(value) for name, value in values.items()}


def _keyed(data: xdr.SCVal) -> dict[str, xdr.SCVal] | None:
    if data.map is None or not all(entry.key.sym for entry in data.map.sc_map):
        return None
    return {decode_untyped(entry.key): entry.val for entry in data.map.sc_map}


def _word(topic: xdr.SCVal) -> str | None:
    """SEP-48 allows a string where the spec has a symbol."""
    return decode_untyped(topic) if topic.sym or topic.str else None


def _begins(words: list[str | None], shape: EventShape) -> bool:
    return tuple(words[: len(shape.prefix)]) == shape.prefix
