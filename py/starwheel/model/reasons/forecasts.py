from enum import unique

from starwheel.model.reasons.faults import Fault
from starwheel.model.reasons.reason import Code, Reason


@unique
class Forecast(Code):
    """What a key's funds, or a job that is about to be saved, will come to."""

    # A key's funds, each with its advice.
    NO_ACCOUNT = "The key “{key}” has no account on {network}."
    FUND_IT = "Its calls wait until it is funded."
    LOW_FUNDS = "The key “{key}” is running low on {network}."
    CAN_SPEND = "It can spend {spendable:lumens}."
    CAN_RUN = "It can spend {spendable:lumens}, which is about {runs:count run}."
    BUDGET_USED = "The key “{key}” has used its daily budget on {network}."
    RAISE_BUDGET = "Its calls wait until midnight UTC, unless you raise it above {budget:lumens}."
    LOW_TOKEN = "{holder} is running low on {symbol} on {network}."
    LOW_ALLOWANCE = "The allowance of {symbol} from {holder} is running out on {network}."
    RUNS_OUT = "It has {left} left, which will not cover the run at {at:iso}."
    UNREAD = "The balance of {symbol} could not be read. {because}"

    # A job that is about to be saved.
    FEE_OVER_CEILING = (
        "The fee of {fee:lumens} is above this job's ceiling of {ceiling:lumens}, "
        "so its call would wait until the fee falls or you raise the ceiling."
    )
    DAY_OVER_BUDGET = (
        "A day of this costs {cost:lumens}, above the key's daily budget of {budget:lumens}. "
        "Once that is spent, its calls wait."
    )
    TOO_MANY_CALLS = (
        "The jobs on the key “{key}” need {calls:,} calls an hour, and it can make about {capacity:,}. "
        "Give it {channels} channel accounts in Settings."
    )
    TOO_MANY_AT_ONCE = (
        "{calls:,} calls on the key “{key}” are due at this instant, so the last waits about "
        "{wait:duration}. Channel accounts, in Settings, let them go side by side."
    )
    UNCHECKED = "The call could not be checked on {network}. {because}"


OUTAGES = [fault for fault in Fault if fault.name.startswith("RPC_")]


def is_outage(reason: Reason) -> bool:
    """Whether it is the server's trouble, and says nothing about a call or a key."""
    return reason.find(*OUTAGES) is not None
