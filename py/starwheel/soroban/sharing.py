"""One request for everyone who asks the same question at about the same time."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

from starwheel.soroban.tasks import Tasks

T = TypeVar("T")


class Shared:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._answers: dict[Hashable, asyncio.Future[Any]] = {}

    async def get(self, question: Hashable, ask: Callable[[], Awaitable[T]], keep_s: float = 0) -> T:
        """Join the request under way, or reuse an answer for `keep_s` seconds. Failures are not kept."""
        answer: asyncio.Future[T] | None = self._answers.get(question)
        if answer is None:
            answer = self._answers[question] = self._tasks.start(self._ask(question, ask, keep_s))
            # Everyone who asked may have gone, and asyncio would log a failure that nobody looked at.
            answer.add_done_callback(lambda done: done.cancelled() or done.exception())
        # One asker's cancellation must not reach the others. `shield` would log a later failure too.
        if not answer.done():
            await asyncio.wait([answer])
        return answer.result()

    async def _ask(self, question: Hashable, ask: Callable[[], Awaitable[T]], keep_s: float) -> T:
        # Forgetting is done here and not in a callback: until that ran, a loop that asks again would get
        # the finished answer without ever yielding.
        try:
            answer = await ask()
        except BaseException:
            del self._answers[question]
            raise
        if keep_s:
            self._tasks.after(keep_s, lambda: self._answers.pop(question))
        else:
            del self._answers[question]
        return answer
