"""A run's result, judged from what its action did and from what became of its calls."""

from collections.abc import Callable
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.call import Call
from starwheel.model.ids import CallId
from starwheel.model.life import RunEvent
from starwheel.model.reasons import Fault, Paying, Why
from starwheel.model.run import Run
from starwheel.scheduler.live import LiveRun
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.replay import is_overtaken, is_superseded
from starwheel.scheduler.state import SchedulerState


def judge(run: LiveRun) -> None:
    """`run.state` says how the action ended. The calls have the last word, since they move the money."""
    unknown = [call for call in run.calls if call.status == "unknown"]
    failed = [call for call in run.calls if call.had_no_effect and not _is_excused(run, call)]
    if unknown:
        _blame(run, unknown[0], RunEvent.CALL_UNKNOWN)
        return
    if run.state == "succeeded" and run.diverged:
        run.apply(RunEvent.CALL_FAILED, run.diverged)
        run.code, run.cut_short = 1, True
    elif run.state == "succeeded" and run.unmade:
        run.apply(RunEvent.CALL_FAILED, Paying.NOT_AWAITED())
        run.code, run.cut_short = 1, True
    elif run.state == "succeeded" and failed:
        _blame(run, failed[0], RunEvent.CALL_FAILED)
    elif run.state == "succeeded":
        landed = (call.outcome for call in run.calls if call.outcome and call.status == "succeeded")
        run.cause = next(
            (each.cause for each in landed if each.cause and isinstance(each.cause.code, Fault)), None
        )
    _note_landings(run)


def _is_excused(run: LiveRun, call: Call) -> bool:
    if run.listed_in is not None:  # No payee's call stands for another's.
        return call.is_off_the_list
    called_off_by_its_code = call.abandoned and call.status == "withdrawn"
    return called_off_by_its_code or is_superseded(run, call) or is_overtaken(run, call)


def _note_landings(run: LiveRun) -> None:
    landed = sum(call.status == "succeeded" for call in run.calls)
    if run.state != "succeeded" and landed and run.listed_in is not None:
        payees = sum(not call.is_off_the_list for call in run.calls)
        run.apply(RunEvent.SOME_LANDED, Paying.PARTLY_PAID(run.cause, paid=landed, payees=payees))
    elif run.state != "succeeded" and landed:
        code = Why.CUT_SHORT if run.cut_short else Why.PARTLY_LANDED
        run.apply(RunEvent.SOME_LANDED, code(run.cause, landed=landed, calls=len(run.calls)))


def _blame(run: LiveRun, call: Call, event: RunEvent) -> None:
    assert call.outcome
    run.apply(event, call.outcome.cause or run.stopped)
    run.code = call.outcome.code or 1


class LooseEnds:
    """Runs that are in the history, and still have a call whose outcome is not known."""

    def __init__(self, state: SchedulerState, writer: Writer, report: Callable[[Run], None]) -> None:
        self._state = state
        self._writer = writer
        self._report = report

    def keep(self, run: LiveRun, record: Run) -> None:
        """Hold on to the run and its calls, for as long as its record is unresolved."""
        if record.unresolved:
            run.ended, run.series, self._state.unresolved[run.id] = record.ended, record.series, run
        elif self._state.unresolved:
            self._state.unresolved.pop(run.id, None)

    def file(self, run: LiveRun) -> Run:
        """Put it in the history as it is now. The operator is told unless its state is as it was."""
        record, before = run.as_record(), self._state.flagged.get(run.id)
        self.keep(run, record)
        self._writer.save_run(record)
        if before is None or before.state != record.state:
            self._report(record)
        return record

    def resolve(self, call_id: CallId, landed: bool) -> Run:
        """Record what the operator found out about a call whose outcome was unknown."""
        run = self._state.unresolved.get(call_id.run)
        call = next((call for call in run.calls if call.id == call_id), None) if run else None
        if run is None or call is None or call.outcome is None or call.status != "unknown":
            raise Refused("That call's outcome is not unknown.")
        finding = Why.FOUND_LANDED() if landed else Why.FOUND_NOT_LANDED()
        call.end(replace(call.outcome, status="succeeded" if landed else "failed", cause=finding))
        self._writer.save_call(call)
        if not any(call.unresolved for call in run.calls):
            complete = not run.cut_short and all(
                call.status == "succeeded" or call.is_off_the_list for call in run.calls
            )
            run.apply(RunEvent.ALL_LANDED if complete else RunEvent.CALL_FAILED, finding)
            run.code = int(not complete)
            _note_landings(run)
        return self.file(run)
