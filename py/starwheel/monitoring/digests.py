"""Sums up what there is to tell, so that 1,000 failures are one alert, and one small record."""

from collections import Counter
from dataclasses import dataclass, field

from starwheel.model.checks import without_secrets
from starwheel.model.reasons import Reason, Why
from starwheel.model.run import Run
from starwheel.model.spending import account_of
from starwheel.model.words import counted
from starwheel.schedules import to_iso

_LISTED = 10
_CAUSE_LENGTH = 400  # The host's longest message fits.

_WORDS = {
    "succeeded": "with a warning",
    "partial": "partly done",
    "unknown": "with an unknown outcome",
    "asking": "waiting for a decision",
}


@dataclass(frozen=True, slots=True)
class ListedRun:
    app: str
    job: str
    at: str
    state: str
    cause: str


@dataclass(frozen=True, slots=True)
class News:
    """A condition has begun, or is over."""

    at: str
    over: bool
    cause: str
    jobs: list[str]  # The first few that it stops. None, if it is the whole scheduler's.
    count: int
    ahead: bool = False  # It stops nothing yet.

    @property
    def line(self) -> str:
        others = f" and {self.count - len(self.jobs):,} more" if self.count > len(self.jobs) else ""
        subject = f"{', '.join(self.jobs)}{others}: " if self.jobs else ""
        return f"{'No longer so: ' if self.over else ''}{subject}{self.cause}"


@dataclass(slots=True)
class Digest:
    """Never payees, arguments or URLs: it leaves the browser. What a run has paid is only a sum."""

    counts: dict[str, int] = field(default_factory=dict)  # Of due times, by their run's state.
    runs: list[ListedRun] = field(default_factory=list)
    conditions: list[News] = field(default_factory=list)
    unlisted: int = 0  # Conditions that have begun, and for which there was no room.

    def __bool__(self) -> bool:
        return bool(self.counts or self.conditions)

    @property
    def title(self) -> str:
        runs = ", ".join(f"{count:,} {_WORDS.get(state, state)}" for state, count in self.counts.items())
        if begun := [news for news in self.conditions if not news.over]:
            trouble = "a payout is in danger" if all(news.ahead for news in begun) else "jobs cannot run"
            return f"Starwheel: {trouble}" + (f". Runs: {runs}" if runs else "")
        return "Starwheel: a problem is over" if self.conditions and not runs else f"Starwheel runs: {runs}"

    @property
    def lines(self) -> list[str]:
        more = [f"And {counted(self.unlisted, 'more problem')}."] if self.unlisted else []
        return [
            *(news.line for news in self.conditions),
            *more,
            *(f"{run.job}: {run.cause}" for run in self.runs),
        ]

    def add_run(self, run: Run) -> None:
        self._count(run.state, run.count)
        if self._make_room(run.app, run.name):
            paid, cause = account_of(run)
            told = brief(f"{paid} {without_arguments(cause or '')}")
            self.runs.append(ListedRun(run.app, run.name, to_iso(run.at), run.state, told))

    def add_news(self, news: News) -> None:
        """Only the latest word on each condition is kept. For room, what is over goes first."""
        kept = [old for old in self.conditions if (old.cause, old.jobs) != (news.cause, news.jobs)] + [news]
        if len(kept) > _LISTED:
            dropped = next((old for old in kept if old.over), kept[0])
            kept.remove(dropped)
            self.unlisted += not dropped.over
        self.conditions = kept

    def absorb(self, later: "Digest") -> None:
        self.unlisted += later.unlisted
        for state, count in later.counts.items():
            self._count(state, count)
        for run in later.runs:
            if self._make_room(run.app, run.job):
                self.runs.append(run)
        for news in later.conditions:
            self.add_news(news)

    def _count(self, state: str, count: int) -> None:
        self.counts[state] = self.counts.get(state, 0) + count

    def _make_room(self, app: str, job: str) -> bool:
        """A job that fails each second gives up a place to one that is not named yet."""
        if len(self.runs) < _LISTED:
            return True
        places = Counter((run.app, run.job) for run in self.runs)
        repeats = [index for index, run in enumerate(self.runs) if places[run.app, run.job] > 1]
        if (app, job) in places or not repeats:
            return False
        del self.runs[repeats[-1]]
        return True


def brief(cause: object) -> str:
    """On one line, so that a handler's error cannot pass for another job's."""
    return " ".join(without_secrets(without_arguments(cause)).split())[:_CAUSE_LENGTH]


def without_arguments(cause: object) -> str:
    text = str(cause)
    if isinstance(cause, Reason) and (diverged := cause.find(Why.DIVERGED)):  # It quotes arguments.
        text = text.replace(diverged.data["asked"], "one call").replace(diverged.data["recorded"], "another")
    return text
