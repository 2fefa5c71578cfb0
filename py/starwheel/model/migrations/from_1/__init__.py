"""From format 1 to 2. The tables `claims` and `accounts` are the same in both.

Nothing here applies the rules for new input: what format 1 accepted must still open.
"""

import json

from starwheel.model import tables
from starwheel.model.call import Call
from starwheel.model.codec import decode, dumps
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.migrations.draft import Draft, reading
from starwheel.model.migrations.from_1.jobs import find_last_run, read_job
from starwheel.model.migrations.from_1.journal import read_entry
from starwheel.model.migrations.from_1.runs import read_calls, read_run
from starwheel.model.migrations.from_1.settings import upgrade_settings
from starwheel.model.migrations.from_1.skips import separate_skips
from starwheel.model.run import Run, Tally
from starwheel.ports import Change


async def upgrade(draft: Draft) -> None:
    settings = await upgrade_settings(draft)
    jobs = await _upgrade_jobs(draft)
    for key, text in (await draft.read("journal")).items():
        with reading("journal", key):
            draft.add(Change("journal", key, dumps(read_entry(json.loads(text), settings, jobs))))


async def _upgrade_jobs(draft: Draft) -> dict[JobId, JobRecord]:
    """With the history, whose calls need their job's kind, and which holds each job's last run."""
    jobs = []
    for key, text in (await draft.read("jobs")).items():
        with reading("jobs", key):
            old = json.loads(text)
            jobs.append((key, old, read_job(old)))
    history = await _upgrade_history(draft, {job.id: job.definition.action.kind for _, _, job in jobs})
    for key, old, job in jobs:
        with reading("jobs", key):
            job.last_run = old["last_run"] and find_last_run(job, history.get(job.id, []), *old["last_run"])
            separate_skips(job, history.get(job.id, []))
            draft.add(_readable(tables.job_change(job.id, job), JobRecord))
            if job.run:
                _add_calls(draft, job.run.id, read_calls(old["run"], job.definition.action.kind))
    return {job.id: job for _, _, job in jobs}


async def _upgrade_history(draft: Draft, kinds: dict[JobId, str]) -> dict[JobId, list[Run]]:
    history: dict[JobId, list[Run]] = {}
    for key, text in (await draft.read("history")).items():
        with reading("history", key):
            old = json.loads(text)
            run = read_run(old)
            calls = read_calls(old, kinds.get(run.job))
            run.tally = Tally.of(calls)
            draft.add(_readable(tables.run_change(run.id, run), Run), Change("history", key, None))
            _add_calls(draft, run.id, calls)
            history.setdefault(run.job, []).append(run)
    return history


def _add_calls(draft: Draft, run_id: RunId, calls: list[Call]) -> None:
    draft.add(*(_readable(tables.call_change(run_id, call.position, call), Call) for call in calls))


def _readable(change: Change, kind: type) -> Change:
    """Writing checks nothing, and a damaged record must be found while the old one still exists."""
    assert change.text
    decode(change.text, kind)
    return change
