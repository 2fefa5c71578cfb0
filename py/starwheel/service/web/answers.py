"""Answers as JSON for people and scripts, who do not have the sentences that reasons' codes stand for."""

from dataclasses import is_dataclass
from typing import Any

from starwheel.model.codec import dumps, to_data
from starwheel.model.reasons import Reason
from starwheel.scheduler.slices import Slices
from starwheel.service.timekeeping import now


def with_sentences(value: Any, data: Any) -> Any:
    """`data` is `to_data(value)`. The value tells a reason from a job's argument that looks like one."""
    if isinstance(value, Reason):
        return data | {"text": str(value)}
    if isinstance(value, list):
        return list(map(with_sentences, value, data))
    if isinstance(value, dict):
        return dict(zip(data, map(with_sentences, value.values(), data.values()), strict=True))
    if is_dataclass(value) and isinstance(data, dict):
        return {name: with_sentences(getattr(value, name, None), each) for name, each in data.items()}
    return data


def readable(value: Any, kind: Any = None) -> Any:
    return with_sentences(value, to_data(value, kind))


async def as_json(answer: Any, kind: Any) -> str:
    """Jobs go on while a long list is written."""
    if not isinstance(answer, list):
        return dumps(readable(answer, kind))
    items = [dumps(readable([item], kind)[0]) async for item in Slices(now).paced(answer)]
    return f"[{','.join(items)}]"
