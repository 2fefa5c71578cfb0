"""When the leader was at work: the gap since then, and a clock that has gone back behind it."""

from collections.abc import Iterator

from starwheel.model.reasons import Problem
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

_GAP_MS = 120_000
_CATCHING_UP_MS = 5_000  # What is this recent was done after the gap, and says nothing of its start.


class Attendance:
    def __init__(self, state: SchedulerState, writer: Writer) -> None:
        self._state = state
        self._writer = writer

    def note(self, now: int, staying: bool) -> None:
        """`staying`: the next note is due in a minute, so its absence will mean a gap."""
        state = self._state
        if state.alive and now - state.alive > _GAP_MS and state.active():
            since = max([state.alive, *(at for at in self._signs_of_work() if at < now - _CATCHING_UP_MS)])
            if now - since > _GAP_MS:
                self._set_gap((since, now))
        if staying or state.alive:
            state.alive = now if staying else None
            self._writer.save_setting("alive")

    def check_clock(self, now: int) -> None:
        """No time runs twice, so a clock that was far ahead and has been corrected silences jobs."""
        state = self._state
        runs = (run for job in state.active() for run in (job.last_run, job.run) if run)
        latest = max((run.last_at for run in runs if run.state != "skipped"), default=now)
        state.set_problem("clock", Problem.CLOCK_WENT_BACK(until=latest) if latest - now > _GAP_MS else None)
        if state.settings.gap and state.settings.gap[1] - now > _GAP_MS:
            self._set_gap(None)  # It was the clock's leap, and no time was lost.

    def _signs_of_work(self) -> Iterator[int]:
        for job in self._state.jobs.values():
            for run in filter(None, (job.last_run, job.run)):
                yield run.ended or run.started or run.at

    def _set_gap(self, gap: tuple[int, int] | None) -> None:
        self._state.settings.gap = gap
        self._writer.save_setting("settings")
