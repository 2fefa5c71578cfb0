"""A treasury's allowance: what is left of it, and what to approve next."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

from starwheel.api import Client
from starwheel.api.queries import CheckPayout
from starwheel.model.actions import Payout
from starwheel.model.definition import Definition
from starwheel.model.payees import Payee, as_lines
from starwheel.model.readings import Holding
from starwheel.model.tokens import Token
from starwheel.model.trigger import Trigger
from starwheel.schedules.instants import DAY
from starwheel.ui.model.words import moment

_QUARTER_MS = 93 * DAY
_MOST_RUNS = 13
_SPARE_DAYS = 7  # For a retry, and because a ledger's time is only an estimate.


class Proposal(NamedTuple):
    runs: int
    days: int


def proposal_for(trigger: Trigger, now: int) -> Proposal:
    """A quarter's runs, and at least one. The allowance is what a stolen key could take."""
    runs, last = 0, now
    while runs < min(_MOST_RUNS, trigger.max_runs or _MOST_RUNS):
        at = trigger.times.next_after(last)
        if at is None or (runs and at > now + _QUARTER_MS):
            break
        runs, last = runs + 1, at
    return Proposal(max(runs, 1), ceil((last - now) / DAY) + _SPARE_DAYS)


async def holding_for(client: Client, job: Definition) -> Holding:
    """The check of a list of one, since the payees do not matter here."""
    assert isinstance(job.action, Payout)
    action = replace(job.action, lines=as_lines([Payee(job.action.source, "1")]))
    return (await client.send(CheckPayout(replace(job, action=action)))).holding


def minute(at: int, zone: str) -> str:
    """An estimate needs no seconds."""
    return moment(at, zone).rpartition(":")[0]


def allowance_left(holding: Holding, token: Token, zone: str) -> str:
    if not holding.allowance:
        return "None, or it has expired"
    until = f", until about {minute(holding.expires, zone)}" if holding.expires else ""
    return f"{token.shown(holding.allowance)} left{until}"
