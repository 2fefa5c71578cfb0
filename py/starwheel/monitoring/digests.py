"""Gathers troubled runs into digests, so that 1,000 failures are not 1,000 alerts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from starwheel.model.ids import RunId
from starwheel.model.life import TROUBLE
from starwheel.model.run import Run
from starwheel.scheduler.background import Background
from starwheel.schedules import to_iso

GATHER_MS = 2_000
QUIET_MS = 60_000  # The least time between two digests.
_RUNS_LISTED = 10

_WORDS = {"unknown": "with an unknown outcome", "asking": "waiting for a decision"}


class Digest(NamedTuple):
    title: str
    runs: list[dict[str, Any]]  # The first few. Never arguments or URLs: a digest leaves the browser.

    @property
    def body(self) -> str:
        return "\n".join(f"{run['job']}: {run['cause']}" for run in self.runs)

    def to_json(self) -> dict[str, Any]:
        return {"text": f"{self.title}\n{self.body}".strip(), "runs": self.runs}


class Digests:
    def __init__(self, background: Background, deliver: Callable[[Digest], None]) -> None:
        self._background = background
        self._deliver = deliver
        self._gathered: dict[RunId, Run] = {}
        self._timer_set = False

    def note(self, run: Run) -> None:
        if run.state in TROUBLE or run.state == "asking":
            self._gathered[run.id] = replace(run)  # As it is now: a question changes when it is answered.
            self._look_again(GATHER_MS)

    def _look_again(self, delay_ms: int) -> None:
        if not self._timer_set:
            self._timer_set = True
            self._background.after(delay_ms, self._flush)

    def _flush(self) -> None:
        runs, self._gathered, self._timer_set = list(self._gathered.values()), {}, False
        if not runs:
            return
        self._look_again(QUIET_MS)
        counts: Counter[str] = Counter()
        for run in runs:
            counts[_WORDS.get(run.state, run.state)] += run.count
        summary = ", ".join(f"{count:,} {words}" for words, count in counts.items())
        listed = [
            {
                "app": run.app,
                "job": run.name,
                "at": to_iso(run.at),
                "state": run.state,
                "cause": str(run.cause or "")[:200],
            }
            for run in runs[:_RUNS_LISTED]
        ]
        self._deliver(Digest(f"Starwheel runs: {summary}", listed))
