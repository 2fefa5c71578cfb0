"""Checks a full backup's records. Once stored they are trusted, so one that is wrong must never get there."""

import re
from collections.abc import Callable
from typing import Any

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.actions import MAX_CHANNELS, KeepAlive, OpenChannels, Operation
from starwheel.model.audit import AuditEntry
from starwheel.model.backup import About, Backup, Spent
from starwheel.model.bookmark import Bookmark
from starwheel.model.call import Call
from starwheel.model.checks import check_name
from starwheel.model.codec import from_data
from starwheel.model.events import PLACE
from starwheel.model.fields import FIELDS, Reading, write_definition
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.settings import MAINNET, Settings
from starwheel.model.tokens import plain_amount
from starwheel.model.upkeep import Finding
from starwheel.schedules.instants import LAST_INSTANT
from starwheel.schedules.wording import quoted

_AUDIT_KEY = re.compile(r"[0-9]{14}/[0-9]{14}/[0-9a-f]{1,32}")


def take_record(backup: Backup, line: Any) -> None:
    _require(isinstance(line, dict) and len(line) == 1 and line.keys() <= _KINDS.keys(), "It is no record.")
    [(name, data)] = line.items()
    kind, take = _KINDS[name]
    try:
        take(backup, from_data(data, kind))
    except Refused:
        raise
    except Exception as error:  # The codec trusts its input, and so fails in any way.
        raise Refused(f"This {name} cannot be read ({type(error).__name__}).") from None


def check_whole(backup: Backup) -> None:
    _require(backup.about.taken_at > 0, "It does not say when it was taken.")
    jobs = [job for job in backup.jobs.values() if job.state != "deleted"]
    keys = [job.startup_key for job in jobs if job.startup_key]
    names = {(job.definition.app, job.definition.name) for job in jobs}
    _require(len(names) == len(jobs) and len(set(keys)) == len(keys), "It has the same job twice.")


def _about(backup: Backup, about: About) -> None:
    _times(about.taken_at)
    if about.move:
        _require(about.move.handed_over is not None and len(about.move.id) <= 64, "This is no handover.")
        _times(about.move.began, about.move.handed_over)
    backup.about = about


def _settings(backup: Backup, settings: Settings) -> None:
    _times(settings.dismissed_until)
    _require(settings.passphrases.get("sandbox") != MAINNET, "Its sandbox is mainnet.")
    for name in (*settings.passphrases, *settings.keys):
        check_name(name)
    for name, key in settings.keys.items():
        has_channels = all(0 <= count <= MAX_CHANNELS for count in key.channels.values())
        is_key = strkeys.decode("G", key.address) and key.daily_budget > 0 and has_channels
        _require(is_key, f"The key {quoted(name)} is wrong.")
        for contract, cap in (each for caps in key.daily_caps.values() for each in caps.items()):
            is_cap = strkeys.decode("C", contract) and plain_amount(cap) == cap
            _require(is_cap, f"A daily cap of the key {quoted(name)} is wrong.")
    for network, aliases in settings.aliases.items():
        check_name(network)
        for alias, contract in aliases.items():
            check_name(alias)
            _require(strkeys.decode("C", contract), f"The alias {alias!r} is no contract's id.")
    backup.settings = settings


def _spent(backup: Backup, spent: Spent) -> None:
    _require(strkeys.decode("G", spent.address) and spent.fees >= 0, "These are no fees.")
    _require(min(spent.tokens.values(), default=0) >= 0, "These are no amounts.")
    backup.spent.append(spent)


def _job(backup: Backup, job: JobRecord) -> None:
    definition = job.definition
    refusals = Reading(write_definition(definition), exported=True).refusals
    if isinstance(definition.action, KeepAlive | OpenChannels):
        refusals.pop("args", None)  # A job from 0.1.0 may hold these. Its runs refuse them.
    for refusal in refusals.values():
        raise Refused(f"The job {quoted(definition.name)}: {refusal}")
    _times(job.next_at, job.first_at, job.last_due, job.catch_up_until, job.ran_by_hand, job.restored_at)
    _times(job.succeeded_at, job.seen.at)
    _require(
        (job.listening is None) == (definition.trigger.on is None), "It has lost its place among events."
    )
    if heard := job.listening:
        _times(heard.since, heard.owed.at if heard.owed else None)
        places = [heard.cursor, *([heard.owed.id] if heard.owed else [])]
        _require(all(map(PLACE.fullmatch, filter(None, places))), "Its place among events is wrong.")
        _require(heard.cursor or not heard.began_in, "Its place among events is missing.")
    _times(*job.skipped, *job.backlog)
    Bookmark.read(Bookmark(0, rhythm=job.steps).write())
    job.timetable.next_after(max(job.last_due, 0))
    _reasons(job.note, job.held, job.result.cause if job.result else None)
    for run in filter(None, (job.run, job.last_run, *job.questions)):
        _check_run(run)
        _require(run.job == job.id, "It holds another job's run.")
    _require(job.run is None or job.run.ended is None, "Its run under way has ended.")
    _require(all(each.state == "asking" and each.choices for each in job.questions), "A question is wrong.")
    owed = [*job.backlog, *(at for each in job.questions for at in each.choices)]
    _require(len(set(job.backlog)) == len(job.backlog), "It owes a time twice.")
    _require(max(owed, default=job.last_due) <= job.last_due, "It owes a time that it has not come to.")
    _require(not job.came_from_file or job.declared.keys() == set(FIELDS), "Its declaration is incomplete.")
    _require(not (job.page_only or definition.bookmark or job.id in backup.jobs), "This is no stored job.")
    backup.jobs[job.id] = job


def _run(backup: Backup, run: Run) -> None:
    _check_run(run)
    _require(run.state not in ("running", "asking") and run.ended is not None, "This run has not ended.")
    backup.runs[run.id] = run


def _call(backup: Backup, call: Call) -> None:
    _require(isinstance(call.operation, Operation) and call.position >= 0, "This is no call.")
    outcome = call.outcome
    _times(call.due, call.stale_at, outcome.sent_at if outcome else None)
    _reasons(call.stage, call.waits_for, outcome.cause if outcome else None)
    _reasons(*(each.refusal for each in (outcome.asked if outcome else ())))
    Finding.of(call)  # Raises if its entries are not what the run's dialog reads.
    backup.calls[call.id.run, call.position] = call


def _audit(backup: Backup, entry: AuditEntry) -> None:
    _require(_AUDIT_KEY.fullmatch(entry.key), "This is no entry of the audit trail.")
    _times(entry.at)
    _reasons(entry.did)
    backup.audit[entry.key] = entry


def _check_run(run: Run) -> None:
    _times(run.at, run.started, run.ended, run.until, *run.choices)
    _reasons(run.cause, run.stopped, run.waits_for)
    _require(run.count == 1 or (run.count > 1 and run.until is not None), "A span of times has no end.")


def _times(*instants: int | None) -> None:
    _require(all(abs(at or 0) <= LAST_INSTANT for at in instants), "A time is out of range.")


def _reasons(*reasons: Reason | None) -> None:
    for reason in reasons:
        str(reason)  # Raises if its data does not fit its sentence.


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Refused(otherwise)


_KINDS: dict[str, tuple[Any, Callable[[Backup, Any], None]]] = {
    "about": (About, _about),
    "settings": (Settings, _settings),
    "finished": (str, lambda backup, key: backup.finished.append(key)),
    "spent": (Spent, _spent),
    "job": (JobRecord, _job),
    "run": (Run, _run),
    "call": (Call, _call),
    "audit": (AuditEntry, _audit),
}
