# The methods follow the design of tasks in ThingsDB.
"""`Job`: an app's handle on one of its jobs."""

import json
import re
from collections.abc import Coroutine, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from starwheel.apps.link import Link, thread_safe
from starwheel.errors import Refused
from starwheel.model.actions import Invoke
from starwheel.model.arguments import checked_args, names_in
from starwheel.model.checks import check_contract
from starwheel.model.fields import amended
from starwheel.model.payees import read_payee
from starwheel.scheduler.actions.handler import action_of, args_of, closure_of
from starwheel.scheduler.invoker import Receipt
from starwheel.scheduler.live import Closure, LiveJob, LiveRun
from starwheel.scheduler.runner import activity
from starwheel.scheduler.signatures import checked, padded, shown
from starwheel.schedules import Steps, to_datetime, to_instant

MIN_REARM_MS = 60_000

_STEP = r"(?!\d+\Z)[^\x00-\x1f\ud800-\udfff]{1,200}"  # Digits alone are the positions of unnamed steps.


class Result(NamedTuple):
    """What `job.err()` returns. Code 0 is success."""

    code: int
    message: str


class Job:
    def __init__(self, record: LiveJob | None, link: Link) -> None:
        self._record = record
        self._link = link
        self._connection = link.connected()
        self._control = self._connection.control

    def __bool__(self) -> bool:
        """False once it has been deleted."""
        return self._record is not None and self._record.state != "deleted"

    @thread_safe
    def __repr__(self) -> str:
        return f"task:{self.id() if self else 'nil'}"

    @thread_safe
    def id(self) -> int:
        return self._job.id

    @thread_safe
    def at(self) -> datetime | None:
        """The next time or, during a run, that run's. A failed task keeps its time. None if cancelled."""
        job = self._job
        if job.run and (job.state != "cancelled" or activity.get() is job.run):
            at: int | None = job.run.at
        else:
            at = job.last_due if job.state == "failed" else job.next_at
        return None if at is None else to_datetime(at, job.definition.trigger.timezone)

    @thread_safe
    def owner(self) -> str:
        """The name of the key that signs its calls."""
        return self._job.definition.payer.key

    @thread_safe
    def closure(self) -> Closure | None:
        return closure_of(self._job, self._connection.code)

    @thread_safe
    def err(self) -> Result | None:
        """None before the first run. After it, `.code` (0 is success) and `.message`."""
        result = self._job.result
        return (
            None
            if result is None
            else Result(result.code, str(result.cause or "") if result.code else "success")
        )

    @thread_safe
    def args(self) -> list[Any]:
        args, closure = args_of(self._job), self.closure()
        return padded(closure, args) if closure else list(args)

    @thread_safe
    def set_args(self, args: Sequence[Any]) -> None:
        job, closure = self._job, self.closure()
        if closure is None:
            raise Refused(f"The handler {action_of(job).name!r} is gone.")
        values, run = checked(closure, args, stored=not job.page_only), job.run
        if job.page_only:
            job.closure_args, values = values, shown(values)
        elif run and activity.get() is run:
            self._keep_args(run)
            moved_on = action_of(job).args not in (run.args, run.args_left)
            if run.round and moved_on and job.last_run and job.last_run.id != run.id:
                return  # Other runs have had their say since.
            run.args_left = list(values)
        self._control.change(job, amended(job.definition, args=values))

    @thread_safe
    def set_owner(self, owner: str) -> None:
        if owner not in self._control.state.settings.keys:
            raise Refused(f"There is no key named {owner!r}.", "owner")
        self._control.change(self._job, amended(self._job.definition, owner=owner))

    @thread_safe
    def cancel(self) -> None:
        """Stop it, but keep it registered."""
        self._control.cancel(self._job)

    @thread_safe
    def delete(self) -> None:
        self._control.delete(self._job)

    @thread_safe
    def again_at(self, when: datetime | float) -> None:
        job, since, at = self._job, self._rearm_base("again_at"), to_instant(when)
        _check_gap(since, at)
        # Should the task miss its time, the rhythm that this implies is all that there is to catch up by.
        self._control.rearm(job, at, Steps.spanning(since, at, job.definition.trigger.timezone))

    @thread_safe
    def again_in(self, unit: str, amount: int) -> None:
        """Counted from this run's scheduled time, so lateness never adds up."""
        job, since = self._job, self._rearm_base("again_in")
        steps = Steps.following(since, unit, amount, job.definition.trigger.timezone, job.steps)
        at = steps.next_after(since)
        assert at is not None
        _check_gap(since, at)
        self._control.rearm(job, at, steps)

    @thread_safe
    def invoke(
        self, contract: str, function: str, args: Mapping[str, Any] | None = None, *, step: str | None = None
    ) -> Coroutine[Any, Any, Receipt]:
        """Call a contract, at most once, and wait until it is confirmed. Raises `CallFailed` otherwise."""
        run = self._own_run("invoke")
        if not isinstance(args or {}, Mapping):
            raise Refused("A contract's arguments are given by name, in a dict.", "args")
        _check_step(step)
        asked = Invoke(contract, function, _for_contract(dict(args or {})))
        self._keep_args(run)
        return self._link.threads.awaitable(self._connection.invoker.invoke(self._job, run, asked, step))

    @thread_safe
    def pay(
        self,
        token: str,
        to: str,
        amount: str | int | Decimal,
        *,
        step: str | None = None,
        name: str = "",
        reference: str = "",
    ) -> Coroutine[Any, Any, Receipt]:
        """Transfer whole tokens from the job's key, at most once. Raises `CallFailed` as `invoke` does."""
        run = self._own_run("pay")
        _check_step(step)
        if isinstance(amount, float):
            raise Refused(
                f'A float may have been rounded. Give the amount as text, as in "{amount}".', "amount"
            )
        names = names_in(to, self._control.state.settings, self._job.definition.payer.network)
        payee = read_payee(
            {"to": names.get(str(to), to), "amount": amount, "name": name, "reference": reference}
        )
        self._keep_args(run)
        paying = self._connection.payments.pay(self._job, run, check_contract(token), payee, step)
        return self._link.threads.awaitable(paying)

    @property
    def _job(self) -> LiveJob:
        if not self or self._record is None:
            raise Refused("This task has been deleted.")
        return self._record

    def _own_run(self, method: str) -> LiveRun:
        run = self._job.run
        if run is None or run.state != "running" or activity.get() is not run:
            raise Refused(f"{method}() works only inside the job's own run.")
        return run

    def _keep_args(self, run: LiveRun) -> None:
        """A replay must begin as this run did."""
        if run.args is None and not self._job.page_only:
            run.args = action_of(self._job).args
            self._control.save(self._job)

    def _rearm_base(self, method: str) -> int:
        """A failed task that is run by hand goes on from the time that it kept, and so keeps its phase."""
        job, run = self._job, self._own_run(method)
        return job.last_due if run.by_hand and job.state == "failed" else run.at


def handle_on(job: LiveJob, link: Link) -> Job:
    """Always the same object, so that an app can compare its jobs."""
    if job.handle is None:
        job.handle = Job(job, link)
    handle: Job = job.handle
    return handle


def _for_contract(args: dict[str, Any]) -> Any:
    """Python values in the spelling that a contract's arguments have: bytes as hex, keys as text."""
    try:
        return checked_args(json.loads(json.dumps(args, default=lambda value: memoryview(value).hex())))
    except (TypeError, RecursionError):
        raise Refused("A contract's arguments must be JSON values or bytes.", "args") from None


def _check_step(step: object) -> None:
    if step is not None and not (isinstance(step, str) and re.fullmatch(_STEP, step)):
        raise Refused("A step is a line of text, of up to 200 characters and not only digits.", "step")


def _check_gap(since: int, at: int) -> None:
    if at - since < MIN_REARM_MS:
        raise Refused("The next time must be at least a minute after this run's scheduled time.")
