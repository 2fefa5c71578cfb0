"""`job.read`. A replay must take the same path as before, so it gets the answers that its calls rest on.

Once no call is left ahead of it that may have had an effect, it reads the network afresh.
"""

import json
from collections.abc import Coroutine
from hashlib import sha256
from typing import Any

from starwheel.errors import CallFailed, Refused
from starwheel.model.actions import Invoke
from starwheel.model.codec import dumps, from_data, to_data
from starwheel.model.reasons import Reason, Why, reason_of
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.reader import Reader
from starwheel.scheduler.replay import has_effects_ahead

MAX_KEPT = 65_536  # Characters of JSON, in one run. They are stored with its job.


class HandlerReads:
    def __init__(self, background: Background, reader: Reader) -> None:
        self._background = background
        self._reader = reader

    def read(self, job: LiveJob, run: LiveRun, call: Invoke) -> Coroutine[Any, Any, Any]:
        key = sha256(json.dumps(call.columns(), sort_keys=True).encode()).hexdigest()[:16]
        return self._hear(job, run, call, key, _recalled(run, key))

    async def _hear(self, job: LiveJob, run: LiveRun, call: Invoke, key: str, text: str | None) -> Any:
        if text is None:
            text = await self._ask(job, run, call)
            _keep(run, key, text)
        match json.loads(text):
            case [value]:
                return value
            case answer:
                cause = from_data(answer, Reason)
                raise CallFailed(cause, "failed", cause.data.get("number") or 1)

    async def _ask(self, job: LiveJob, run: LiveRun, call: Invoke) -> str:
        """As JSON: the value in a list, or why it was refused."""
        try:
            # In a task of the scheduler's own, since a service takes this coroutine's steps outside any.
            return dumps([(await self._background.spawn(self._reader.read(job, run, call))).value])
        except Refused as refusal:
            return dumps(to_data(reason_of(refusal)))
        finally:
            if not run.open_calls:  # Also if the handler goes on without it.
                run.waits_for = None


def _recalled(run: LiveRun, key: str) -> str | None:
    """None if it is to be read afresh."""
    if run.is_past_its_record:
        return None
    if not has_effects_ahead(run):
        # The rest led to nothing that stands.
        run.reads = {each: run.reads[each][:count] for each, count in run.reads_asked.items()}
        run.is_past_its_record, run.has_lost_reads = True, run.read_length > MAX_KEPT
        return None
    recorded, position = run.reads.get(key, []), run.reads_asked.get(key, 0)
    if position < len(recorded):
        _count(run, key, recorded[position])
        return recorded[position]
    if run.has_lost_reads:
        run.diverged = run.diverged or Why.READS_NOT_KEPT()
        raise Refused(run.diverged)
    return None


def _keep(run: LiveRun, key: str, text: str) -> None:
    if run.has_lost_reads:
        return
    _count(run, key, text)
    run.has_unsaved_reads, run.has_lost_reads = True, run.read_length > MAX_KEPT
    kept = run.reads.setdefault(key, [])
    if not run.has_lost_reads:
        kept.append(text)


def _count(run: LiveRun, key: str, text: str) -> None:
    run.reads_asked[key] = run.reads_asked.get(key, 0) + 1
    run.read_length += len(key) + len(text)
