"""`Caller`: all that code needs of its job to use contracts. A cron entry has just this."""

import json
import re
from collections.abc import Coroutine, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from starwheel.apps.link import Link, thread_safe
from starwheel.errors import Refused
from starwheel.model.actions import Invoke
from starwheel.model.arguments import checked_args, names_in
from starwheel.model.checks import check_contract
from starwheel.model.payees import read_payee
from starwheel.scheduler.invoker import Receipt
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.runner import activity
from starwheel.schedules import to_datetime

_STEP = r"(?!\d+\Z)[^\x00-\x1f\ud800-\udfff]{1,200}"  # Digits alone are the positions of unnamed steps.


class Caller:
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
    def address(self) -> str:
        """Of that key."""
        return self._control.state.settings.key_of(self._job.definition.payer).address

    @thread_safe
    def read(
        self, contract: str, function: str, args: Mapping[str, Any] | None = None
    ) -> Coroutine[Any, Any, Any]:
        """What the function would return, for no fee. Raises `CallFailed` if the contract refuses."""
        run = self._own_run("read")
        asked = Invoke(str(contract), str(function), _for_contract(args))
        return self._link.threads.awaitable(self._connection.reads.read(self._job, run, asked))

    @thread_safe
    def invoke(
        self, contract: str, function: str, args: Mapping[str, Any] | None = None, *, step: str | None = None
    ) -> Coroutine[Any, Any, Receipt]:
        """Call a contract, at most once, and wait until it is confirmed. Raises `CallFailed` otherwise."""
        run = self._own_run("invoke")
        _check_step(step)
        asked = Invoke(contract, function, _for_contract(args))
        self._keep_for_replay(run)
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
        self._keep_for_replay(run)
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

    def _keep_for_replay(self, run: LiveRun) -> None:
        """The run is about to have an effect, which rests on what it has read."""
        if run.has_unsaved_reads:
            run.has_unsaved_reads = False
            self._control.save(self._job)


def _for_contract(args: Mapping[str, Any] | None) -> Any:
    """Python values in the spelling that a contract's arguments have: bytes as hex, keys as text."""
    if not isinstance(args or {}, Mapping):
        raise Refused("A contract's arguments are given by name, in a dict.", "args")
    try:
        return checked_args(
            json.loads(json.dumps(dict(args or {}), default=lambda value: memoryview(value).hex()))
        )
    except (TypeError, RecursionError):
        raise Refused("A contract's arguments must be JSON values or bytes.", "args") from None


def _check_step(step: object) -> None:
    if step is not None and not (isinstance(step, str) and re.fullmatch(_STEP, step)):
        raise Refused("A step is a line of text, of up to 200 characters and not only digits.", "step")
