"""What importing a job would come to: how it differs from its namesake, or how it would arrive."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from starwheel.model.actions import Action, Payout
from starwheel.model.amount import xlm
from starwheel.model.definition import Definition
from starwheel.model.fields import FIELDS, flattened
from starwheel.model.job import JobRecord
from starwheel.model.life import JobState
from starwheel.model.payees import Payee
from starwheel.model.payments import token_named_by
from starwheel.model.settings import Settings
from starwheel.model.spending import comes_to, token_of
from starwheel.model.tokens import Token
from starwheel.model.words import counted, shortened
from starwheel.ui.model.words import as_json, moment

_MOST_NAMED = 5  # Payees.


class Difference(NamedTuple):
    field: str
    here: str
    in_file: str


def differences(filed: Definition, job: JobRecord, settings: Settings) -> list[Difference]:
    names = list(FIELDS)
    if filed.bookmark and job.is_task and not filed.trigger.times.recurring:
        names.remove("schedule")  # An export holds the time that the task had come to.
    old, new, zone = flattened(job.definition), flattened(filed.in_full), filed.trigger.timezone
    was, will_be, of_list = job.definition.action, filed.action, []
    if isinstance(was, Payout) or isinstance(will_be, Payout):
        names.remove("args")
    if isinstance(was, Payout) and isinstance(will_be, Payout):
        of_list = list(
            _of_payouts(was, will_be, token_of(job.definition, settings), token_of(filed, settings))
        )
    return of_list + [
        Difference(name, _shown(name, old[name], zone), _shown(name, new[name], zone))
        for name in names
        if _exactly(old[name]) != _exactly(new[name])
    ]


def _of_payouts(here: Payout, filed: Payout, old: Token | None, new: Token | None) -> Iterator[Difference]:
    if here.source != filed.source:
        yield Difference("from", here.source or "none", filed.source or "none")
    if here.lines != filed.lines:
        yield Difference("payees", _only_in(here, filed, old), _only_in(filed, here, new))


def _only_in(payout: Payout, other: Payout, token: Token | None) -> str:
    shared, count = set(other.payees), counted(payout.count, "payee")
    own = [payee for payee in payout.payees if payee not in shared]
    more = f"; and {len(own) - _MOST_NAMED:,} more" if len(own) > _MOST_NAMED else ""
    return (
        f"{count}, with {'; '.join(_payee(each, token) for each in own[:_MOST_NAMED])}{more}"
        if own
        else count
    )


def _payee(payee: Payee, token: Token | None) -> str:
    whom = " ".join(filter(None, [payee.name, payee.reference, shortened(payee.to)]))
    return f"{payee.amount} {token.symbol if token else 'tokens'} to {whom}"


def amount_of(action: Action, token: Token | None) -> str:
    """What its `args` or its list come to, or else how to read them."""
    if isinstance(action, Payout):
        return comes_to(action, token) or f"{action.total} whole tokens"
    has_amount = token_named_by(action) and "amount" in action.columns().args
    return comes_to(action, token) or ("in the contract's smallest unit" if has_amount else "")


def why_fixed(filed: Definition, job: JobRecord) -> str:
    """Why the job cannot be updated to what the file says, or nothing."""
    if job.page_only:
        return "It belongs to code in the handlers file, and can only be changed there."
    if job.declared_elsewhere:
        return str(job.declared_elsewhere)
    if filed.action.kind != job.definition.action.kind:
        return "A job cannot change its kind. Delete it or rename it first."
    if bool(filed.trigger.on) != bool(job.definition.trigger.on):
        return "A job cannot change between a schedule and an event. Delete it or rename it first."
    return ""


def arrival(filed: Definition, now: int) -> str:
    """What the operator would not expect of a new job, or nothing."""
    trigger, bookmark = filed.trigger, filed.bookmark
    if trigger.on:
        return "" if trigger.goes_on_after(now) else "It arrives cancelled: its end has passed."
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
    return _exactly(
        [job.payer.network, job.payer.key, job.action.kind, job.action.columns(), job.trigger.on, job.only_if]
    )


def worth_trying(calls: Mapping[str, Definition]) -> list[Definition]:
    """Of jobs by `call_of`. Each spelling of a function and its arguments comes before any comes twice."""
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
