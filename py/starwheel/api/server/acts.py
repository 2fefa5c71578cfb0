"""What the operator can do to one job. Each either changes it and says how, or is refused."""

from starwheel.api.commands import ActOnJobs
from starwheel.errors import Refused
from starwheel.model.foresight import doubt_about_running
from starwheel.model.life import JobEvent
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.model.reasons import Done, Keeping, Reason, Why
from starwheel.monitoring.preflight import Preflight
from starwheel.scheduler.control import Control
from starwheel.scheduler.live import LiveJob


class Acts:
    def __init__(self, control: Control, preflight: Preflight) -> None:
        self._control = control
        self._preflight = preflight
        self._by_name = {
            "pause": self._pause,
            "resume": self._resume,
            "run_now": self._run_now,
            "stop": self._stop,
            "skip_next": self._skip_next,
            "cancel": self._cancel,
            "delete": self._delete,
            "acknowledge": self._acknowledge,
        }

    def carry_out(self, job: LiveJob, request: ActOnJobs) -> Reason:
        return self._by_name[request.action](job, request)

    def _pause(self, job: LiveJob, request: ActOnJobs) -> Reason:
        _require(job, job.can(JobEvent.PAUSE))
        self._control.pause(job)
        return _stopped(job, Done.PAUSED(name=job.definition.name))

    def _resume(self, job: LiveJob, request: ActOnJobs) -> Reason:
        name, questions = job.definition.name, len(job.questions)
        _require(job, job.can(JobEvent.RESUME) and (request.confirmed or not job.ended))
        if lack := self._preflight.lack(job.definition):
            raise Refused(f"{name!r} could not run. {lack}")
        self._control.resume(job)
        if job.ended:
            return Done.RESUMED_TO_END(name=name)
        if len(job.questions) > questions:
            return Done.RESUMED_TO_ASK(name=name)
        return Done.RESUMED_BUT_HELD(job.held, name=name) if job.held else Done.RESUMED(name=name)

    def _run_now(self, job: LiveJob, request: ActOnJobs) -> Reason:
        self._control.check_can_run_now(job)
        if not request.confirmed and (doubt := doubt_about_running(job)):
            raise Refused(doubt)
        # A job that runs every few seconds has always run since, and that is no news.
        if job.coming is None or job.coming - job.last_due >= MISSED_AFTER_MS:
            _refuse_if_run_since(job, request)
        self._control.run_now(job)
        return Done.STARTED(name=job.definition.name)

    def _stop(self, job: LiveJob, request: ActOnJobs) -> Reason:
        if not job.run or job.run.stopped:
            raise Refused(f"“{job.definition.name}” has no run to stop.")
        self._control.call_back(job, Why.STOPPED_BY_HAND())
        self._control.save(job)
        return _stopped(job, Done.STOPPED(name=job.definition.name))

    def _skip_next(self, job: LiveJob, request: ActOnJobs) -> Reason:
        _require(job, not job.ended)
        if job.listening:
            self._control.skip_events(job)
            return Keeping.SKIPPED(name=job.definition.name)
        _refuse_if_run_since(job, request)
        return Done.SKIPPED(name=job.definition.name, at=self._control.skip_next(job))

    def _cancel(self, job: LiveJob, request: ActOnJobs) -> Reason:
        refuse_if_declared(job)
        _require(job, not job.ended or bool(job.retries or (job.run and not job.run.stopped)))
        self._control.cancel(job)
        return _stopped(job, Done.CANCELLED(name=job.definition.name))

    def _delete(self, job: LiveJob, request: ActOnJobs) -> Reason:
        refuse_if_declared(job)
        self._control.delete(job)
        return _stopped(job, Done.DELETED(name=job.definition.name))

    def _acknowledge(self, job: LiveJob, request: ActOnJobs) -> Reason:
        if job.acknowledged or not job.fault:
            raise Refused(f"“{job.definition.name}” has nothing to acknowledge.")
        self._control.acknowledge(job)
        return Done.ACKNOWLEDGED(name=job.definition.name)


def refuse_if_declared(job: LiveJob) -> None:
    if place := job.declared_elsewhere:
        raise Refused(place)


def _require(job: LiveJob, possible: bool) -> None:
    if not possible:
        raise Refused(f"“{job.definition.name}” is {job.state}, so nothing was changed.")


def _refuse_if_run_since(job: LiveJob, request: ActOnJobs) -> None:
    last = job.run or job.last_run
    if request.asked_at is not None and last and max(last.at, last.started or 0) > request.asked_at:
        raise Refused(f"“{job.definition.name}” has run since you were asked. Look at it again.")


def _stopped(job: LiveJob, said: Reason) -> Reason:
    """What has been sent cannot be called back, and the submitter may be sending it at this very moment."""
    return Done.CALL_IS_OUT(said) if job.run and job.run.calls else said
