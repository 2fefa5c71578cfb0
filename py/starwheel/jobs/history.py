"""The runs that have ended, within a bound."""

from collections.abc import Iterator
from itertools import chain

from starwheel.jobs.run import TROUBLE, Run

#: For each of three kinds: trouble, runs that called a contract, and the rest. They are bounded apart
#: so that a handler that succeeds every second cannot push out last week's payout or its failure.
KEPT_OF_EACH_KIND = 3_000


class History:
    def __init__(self) -> None:
        self.unresolved: dict[str, Run] = {}  # Never evicted.
        self._trouble: dict[str, Run] = {}
        self._calls: dict[str, Run] = {}
        self._plain: dict[str, Run] = {}
        self._shelves = (self.unresolved, self._trouble, self._calls, self._plain)

    def __iter__(self) -> Iterator[Run]:
        return chain.from_iterable(shelf.values() for shelf in self._shelves)

    def __len__(self) -> int:
        return sum(map(len, self._shelves))

    def trouble_since(self, instant: int) -> list[Run]:
        """The runs that went wrong after an instant, oldest first. Unresolved ones are not among them."""
        return [run for run in self._trouble.values() if (run.ended or run.at) > instant]

    def get(self, run_id: str) -> Run | None:
        return next((shelf[run_id] for shelf in self._shelves if run_id in shelf), None)

    def put(self, run: Run) -> None:
        """Add a run, or file it again after it has changed."""
        run_id = run.id
        self.remove(run_id)
        if run.calls and run.unresolved:
            self.unresolved[run_id] = run
        elif run.state in TROUBLE:
            self._trouble[run_id] = run
        else:
            (self._calls if run.calls else self._plain)[run_id] = run

    def remove(self, run_id: str) -> None:
        for shelf in self._shelves:
            shelf.pop(run_id, None)

    def sort(self) -> None:
        """Storage gives runs back by key. Eviction needs them by age."""
        for shelf in self._shelves:
            by_age = sorted(shelf.items(), key=lambda item: item[1].ended or 0)
            shelf.clear()
            shelf.update(by_age)

    def evict(self) -> list[str]:
        evicted = []
        for shelf in self._shelves[1:]:
            while len(shelf) > KEPT_OF_EACH_KIND:
                evicted.append(next(iter(shelf)))
                del shelf[evicted[-1]]
        return evicted
