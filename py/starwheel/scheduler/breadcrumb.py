"""Which job's code is on the stack. If that code kills the interpreter, its home can still read this."""

from collections.abc import Awaitable, Callable, Generator, MutableSequence
from types import coroutine
from typing import Any

#: One integer: a job's id, or 0.
Breadcrumb = MutableSequence[int]


@coroutine
def traced(work: Awaitable[Any], breadcrumb: Breadcrumb, job_id: int) -> Generator[Any, Any, Any]:
    """Awaits the work, with the id in the breadcrumb during each of its steps."""
    steps = awaiting(work).__await__()
    advance: Callable[[Any], Any] = steps.send
    value: Any = None
    while True:
        breadcrumb[0] = job_id
        try:
            awaited = advance(value)
        except StopIteration as end:
            return end.value
        finally:
            breadcrumb[0] = 0
        try:
            advance, value = steps.send, (yield awaited)
        except BaseException as error:
            advance, value = steps.throw, error


async def awaiting(work: Awaitable[Any]) -> Any:
    return await work
