"""Filters, conditions, events and results in words, with the amounts of known tokens in whole tokens."""

from dataclasses import replace
from typing import Any

from starwheel.model.arguments import whole_number_in
from starwheel.model.condition import Condition
from starwheel.model.definition import Definition
from starwheel.model.events import Emitted, EventFilter
from starwheel.model.job import JobRecord
from starwheel.model.payments import GIVE_AMOUNTS, takes_amount
from starwheel.model.settings import Settings
from starwheel.model.tokens import Token
from starwheel.model.words import counted, shortened
from starwheel.ui.model.words import as_json, rhythm, sentence

COMPARISON_WORDS = {
    "==": "is",
    "!=": "is not",
    ">=": "is at least",
    ">": "is more than",
    "<=": "is at most",
    "<": "is less than",
}


def token_at(contract: str, settings: Settings) -> Token | None:
    """A run does not name its network, but a contract's id belongs to only one."""
    return next((known[contract] for known in settings.tokens.values() if contract in known), None)


def amount_in(value: Any, token: Token | None) -> str:
    units = whole_number_in(value)
    return token.shown(units) if token and units is not None else ""


def result_in_words(function: str, value: Any, token: Token | None) -> str:
    """`token` is the contract, if that is one."""
    return amount_in(value, token if function in GIVE_AMOUNTS else None) or as_json(value)


def field_amount(event: str, name: str, value: Any, token: Token | None) -> str:
    """Nothing unless that field of that event is an amount of the token that emits it."""
    return amount_in(value, token) if name == "amount" and takes_amount(event) else ""


def event_in_words(event: Emitted, token: Token | None) -> str:
    fields = (
        f"{name} {field_amount(event.name, name, value, token) or _briefly(value)}"
        for name, value in event.fields.items()
    )
    return f"{event.name}: {', '.join(fields)}".removesuffix(": ")


def filter_in_words(on: EventFilter, token: Token | None) -> str:
    where = {
        name: field_amount(on.event, name, each, token) or _briefly(each) for name, each in on.where.items()
    }
    return replace(on, where=where).describe()


def comparison_in_words(condition: Condition, token: Token | None) -> str:
    """As in "is at least 100 XLM"."""
    amount = amount_in(condition.operand, token if condition.call.function in GIVE_AMOUNTS else None)
    return f"{COMPARISON_WORDS[condition.comparison]} {amount or _briefly(condition.operand)}"


def condition_in_words(condition: Condition, token: Token | None) -> str:
    args = ", ".join(f"{name}: {_briefly(value)}" for name, value in condition.call.args.items())
    path = f".{condition.path}" if condition.path else ""
    return f"{condition.call.summary()}({args}){path} {comparison_in_words(condition, token)}"


def proviso(job: Definition, settings: Settings) -> str:
    """Its condition, or nothing."""
    if job.only_if is None:
        return ""
    return condition_in_words(job.only_if, settings.token(job.payer.network, job.only_if.call.contract))


def occasion(job: Definition, settings: Settings) -> str:
    """Its schedule or its event."""
    on = job.trigger.on
    return (
        filter_in_words(on, settings.token(job.payer.network, on.contract)) if on else sentence(job.trigger)
    )


def when_it_runs(job: JobRecord, settings: Settings) -> str:
    return occasion(job.definition, settings) if job.definition.trigger.on else rhythm(job)


def waiting_in_words(job: JobRecord) -> str:
    """Nothing unless some are known of. A job that cannot run may not be looking."""
    waiting = 0 if job.listening is None or job.ended else job.listening.waiting
    return f"{counted(waiting, 'event')} waiting" if waiting else ""


def _briefly(value: Any) -> str:
    return shortened(value) if isinstance(value, str) and value else as_json(value)[:200]
