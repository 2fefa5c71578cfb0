from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Stage(Code):
    """How far a call has come."""

    QUEUED = "queued behind {ahead:count call}"
    QUEUED_FAR_BACK = "queued behind {ahead}+ calls"
    SIMULATING = "simulating"
    AWAITING_LEDGER = "waiting for the first ledger after the due time"
    AWAITING_KEY = "waiting for its key, which is locked or missing"
    RETRYING = "will try again. {because}"
    RESUMING = "resuming from the journal"
    SENT = "sent"
    SENT_TO_BUSY_NETWORK = "sent; the network asks to try again later"
    REFUSED = "refused with {result}; making sure that it cannot land"
    FAILING = "making sure that it cannot land. {because}"
    CHECKING = "may be sent; still checking. {because}"
    OUTLASTING = "not made; waiting for its signature to expire unused"
    UNSAVED = "finished. {because}"
