"""Why something happened, or cannot. `Why.KEY_LOCKED(key="payer")` is a reason, and `str` words it.

Programs look at a reason's code and data, never at its sentence.
"""

from starwheel.model.reasons.answers import Done, Doubt, Elsewhere
from starwheel.model.reasons.approving import Approving
from starwheel.model.reasons.deeds import Declared, Did
from starwheel.model.reasons.faults import Fault
from starwheel.model.reasons.forecasts import Forecast
from starwheel.model.reasons.keeping import Keeping
from starwheel.model.reasons.payouts import Paying
from starwheel.model.reasons.problems import Problem
from starwheel.model.reasons.reason import Code, Reason
from starwheel.model.reasons.restoring import Restoring
from starwheel.model.reasons.stages import Stage
from starwheel.model.reasons.upkeep import Upkeep
from starwheel.model.reasons.why import Why

__all__ = [
    "MAX_TEXT_LENGTH",
    "Approving",
    "Code",
    "Declared",
    "Did",
    "Done",
    "Doubt",
    "Elsewhere",
    "Fault",
    "Forecast",
    "Keeping",
    "Paying",
    "Problem",
    "Reason",
    "Restoring",
    "Stage",
    "Upkeep",
    "Why",
    "reason_of",
]

#: Of text that others wrote, such as a handler's error.
MAX_TEXT_LENGTH = 2_000


def reason_of(error: Exception) -> Reason:
    """The reason that one of our own errors carries, or else its text."""
    cause = getattr(error, "cause", None)
    return cause if isinstance(cause, Reason) else Why.TEXT(text=str(error)[:MAX_TEXT_LENGTH])
