"""Past runs: the series that they fall into, a question about them, and one page of its answer."""

from dataclasses import dataclass
from typing import Literal

from starwheel.model.ids import JobId, RunId
from starwheel.model.life import TROUBLE, RunState
from starwheel.model.run import Run


def series_of(run: Run) -> str:
    return run.series or str(run.job)


@dataclass(frozen=True, slots=True)
class RunFilter:
    job: JobId | None = None
    state: Literal["", "trouble", RunState] = ""
    since: int | None = None  # By the time of the occasion. Both ends are included.
    until: int | None = None
    search: str = ""  # Words that must all be in the run or its calls, by the rule in `search`.

    def admits(self, run: Run) -> bool:
        """By all but the search, which may need the run's calls."""
        return (
            self.job in (None, run.job)
            and (run.state in TROUBLE if self.state == "trouble" else self.state in ("", run.state))
            and (self.since is None or run.at >= self.since)
            and (self.until is None or run.at <= self.until)
        )


EVERY_RUN = RunFilter()


@dataclass(frozen=True, slots=True)
class RunPage:
    runs: list[Run]
    next: RunId | None  # None on the last page.
    total: int | None  # On the first page, if it can be known without reading every page.
