from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Approving(Code):
    """Why an approval of the same function does not cover a sub-call."""

    OVER_BOUND = "It asks for {asked}, and the bound is {bound}."
    OVER_BOUND_TOGETHER = "Its {count} such sub-calls ask for {asked} together, and the bound is {bound}."
    TOO_MANY = (
        "It makes {count} such sub-calls, and the approval is for {approved}. "
        "To approve them all, write #{count} after it."
    )
    UNUSABLE = "An approval of it cannot be used. {because}"
    UNKNOWN_NAME = "No alias on this network is named {name!r}."
    NO_SUCH_ARGUMENT = "The job's call has no argument {name!r}."
    NO_TOKEN = "The contract does not say its decimals, so give the amount in units, as in i128:125."
    OTHER_SYMBOL = "Its amount is in {written}, and the token is {symbol}."
    DECIMALS_LEFT_OUT = "Write its amount with exactly the token's {decimals:count decimal}."
