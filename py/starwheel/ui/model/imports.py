"""What importing a job would come to: how it differs from its namesake, or how it would arrive."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from starwheel.model.amount import xlm
from starwheel.model.definition import Definition
from starwheel.model.fields import FIELDS, flattened
from starwheel.model.job import JobRecord
from starwheel.model.life import JobState
from starwheel.model.words import counted
from starwheel.ui.model.words import as_json, moment


class Difference(NamedTuple):
    field: str
    here: str
    in_file: str


def in_full(filed: Definition) -> Definition:
    """An export holds what remained of `max_runs`."""
    return replace(filed, trigger=filed.bookmark.in_full(filed.trigger)) if filed.bookmark else filed


def differences(filed: Definition, job: JobRecord) -> list[Difference]:
    names = list(FIELDS)
    if filed.bookmark and job.is_task and not filed.trigger.times.recurring:
        names.remove("schedule")  # An export holds the time that the task had come to.
    old, new, zone = flattened(job.definition), flattened(in_full(filed)), filed.trigger.timezone
    return [
        Difference(name, _shown(name, old[name], zone), _shown(name, new[name], zone))
        for name in names
        if _exactly(old[name]) != _exactly(new[name])
    ]


def why_fixed(filed: Definition, job: JobRecord) -> str:
    """Why the job cannot be updated to what the file says, or nothing."""
    if job.page_only:
        return "It belongs to code in the handlers file, and can only be changed there."
    if job.declared_elsewhere:
        return str(job.declared_elsewhere)
    if filed.action.kind != job.definition.action.kind:
        return "A job cannot change its kind. Delete it or rename it first."
    return ""


def arrival(filed: Definition, now: int) -> str:
    """What the operator would not expect of a new job, or nothing."""
    trigger, bookmark = filed.trigger, filed.bookmark
    if bookmark is None:
        return "" if trigger.times.next_after(now) else "It arrives cancelled: its time has passed."
    coming, passed = bookmark.resumed(trigger, now)
    since = f"{counted(passed, 'time')} since the export {'counts' if passed == 1 else 'count'} as run."
    return " ".join(filter(None, ["It has no time left." if coming is None else "", since if passed else ""]))


def outcome(offered: int, arrived: list[JobState], updated: int, refusals: list[str]) -> str:
    """`arrived` has the state of each job that was added, of the new ones that were offered."""
    paused, taken = arrived.count("paused"), offered - len(arrived)
    ended, them = len(arrived) - paused, "it" if paused == 1 else "them"
    sentences = {
        f"Imported {counted(paused, 'job')}, paused until you resume {them}.": paused,
        f"Imported {counted(ended, 'job')} with no time left to run at.": ended,
        f"Left out {counted(taken, 'job')} whose name was taken meanwhile.": taken,
        f"Updated {counted(updated, 'job')}.": updated,
        "".join(refusals[:1]): len(refusals),
        f"{counted(len(refusals[1:]), 'other job')} did not change either.": len(refusals[1:]),
    }
    return " ".join(sentence for sentence, count in sentences.items() if count)


def call_of(job: Definition) -> str:
    """The same for jobs whose dry runs would be."""
    return _exactly([job.payer.network, job.payer.key, job.action.kind, job.action.columns()])


def worth_trying(jobs: Iterable[Definition]) -> list[Definition]:
    """One for each call. Each way of spelling a function and its arguments comes before any comes twice."""
    calls = {call_of(job): job for job in jobs}
    spellings: dict[object, str] = {}
    for call, job in calls.items():
        contract, function, args = job.action.columns()
        spellings.setdefault((job.payer.network, contract, function, frozenset(args)), call)
    return [calls[call] for call in dict.fromkeys([*spellings.values(), *calls])]


def _exactly(value: Any) -> str:
    """To Python, true equals 1. To a contract it does not."""
    return json.dumps(value, sort_keys=True, default=repr, skipkeys=True)


def _shown(name: str, value: Any, zone: str) -> str:
    if value is None or value in ("", ()):
        return "none"
    if name in ("start", "end"):
        return moment(value, zone)
    if name == "max_fee":
        return f"{xlm(value)} XLM"
    return value if isinstance(value, str) else as_json(value)
