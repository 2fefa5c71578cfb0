"""One request for everyone who asks the same question at about the same time."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Shared:
    def __init__(self) -> None:
        self._answers: dict[Hashable, asyncio.Future[Any]] = {}

    async def get(self, question: Hashable, ask: Callable[[], Awaitable[T]], keep_s: float = 0) -> T:
        """Join the request under way, or reuse an answer for `keep_s` seconds. Failures are not kept."""
        answer: asyncio.Future[T] | None = self._answers.get(question)
        if answer is None:
            answer = self._answers[question] = asyncio.ensure_future(ask())
            answer.add_done_callback(lambda done: self._expire(question, done, keep_s))
        # One asker's cancellation must not reach the others.
        return await asyncio.shield(answer)

    def _expire(self, question: Hashable, answer: asyncio.Future[Any], keep_s: float) -> None:
        if answer.cancelled() or answer.exception() or not keep_s:
            del self._answers[question]
        else:
            asyncio.get_running_loop().call_later(keep_s, self._answers.pop, question)
