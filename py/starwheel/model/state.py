"""What every client sees without asking. The rest of the history is asked for a page at a time."""

from collections import Counter
from collections.abc import Callable, Mapping

from starwheel.model.history import series_of
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.life import TROUBLE
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.settings import Payer, Settings

MAX_FLAGGED = 3_000  # Unresolved runs come on top of these.
_THINNED_EVERY = 100  # Runs, since it takes a pass over all of them.


class State:
    def __init__(self) -> None:
        self.jobs: Mapping[JobId, JobRecord] = {}
        self.unsaved: set[JobId] = set()  # New jobs that storage does not hold yet.
        self.stages: dict[JobId, Reason] = {}  # Of each running job's latest call.
        self.flagged: dict[RunId, Run] = {}  # Ended runs that are unresolved, or are trouble not yet seen.
        self.dropping: set[RunId] = set()  # Runs that storage holds only until its next write.
        self.history_version = 0  # Goes up when a run is recorded or dropped.
        self.settings = Settings()
        self.problems: dict[str, Reason] = {}  # By source, such as "storage" or "handlers".
        self._newly_flagged = 0
        self._subscribers: list[Callable[[], None]] = []

    def subscribe(self, callback: Callable[[], None]) -> None:
        """Call it after every change. It should only note that something changed."""
        self._subscribers.append(callback)

    def unsubscribe(self, callback: Callable[[], None]) -> None:
        self._subscribers.remove(callback)

    def notify(self) -> None:
        for callback in self._subscribers:
            callback()

    def listed(self) -> list[JobRecord]:
        return [job for job in self.jobs.values() if job.state != "deleted"]

    def active(self) -> list[JobRecord]:
        return [job for job in self.jobs.values() if job.state == "active"]

    def active_on(self, payer: Payer) -> list[JobRecord]:
        return [job for job in self.active() if job.definition.payer == payer]

    def payers(self) -> set[Payer]:
        """The keys that active jobs call with. A handler may never call at all, so it does not count."""
        return {job.definition.payer for job in self.active() if job.definition.action.always_calls}

    def note_run(self, run: Run) -> None:
        """A run has been put in the history, for the first time or again."""
        self.history_version += 1
        if self._needs_attention(run):
            self.flagged[run.id] = run
            self._newly_flagged += 1
            if self._newly_flagged >= _THINNED_EVERY and len(self.flagged) > MAX_FLAGGED:
                self._thin_flagged()
        elif self.flagged:
            self.flagged.pop(run.id, None)

    def drop_run(self, run_id: RunId) -> None:
        self.history_version += 1
        self.flagged.pop(run_id, None)

    def unflag_seen(self) -> None:
        """`settings.dismissed_until` may have moved."""
        self.flagged = {run_id: run for run_id, run in self.flagged.items() if self._needs_attention(run)}

    def _thin_flagged(self) -> None:
        """The series that have the most give up their oldest. The history still has them."""
        self._newly_flagged = 0
        trouble = [run for run in self.flagged.values() if not run.unresolved]
        trouble.sort(key=lambda run: run.ended or 0, reverse=True)
        newer: Counter[str] = Counter()

        def rank_in_series(run: Run) -> int:
            newer[series := series_of(run)] += 1
            return newer[series]

        for run in sorted(trouble, key=rank_in_series)[MAX_FLAGGED:]:
            del self.flagged[run.id]

    def _needs_attention(self, run: Run) -> bool:
        return run.unresolved or (run.state in TROUBLE and (run.ended or 0) > self.settings.dismissed_until)
