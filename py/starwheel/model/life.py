"""The life of a job and the life of a run. Every change of state is a row of one of these two tables."""

from enum import StrEnum
from typing import Literal

#: `failed` and `done` jobs have nothing more to come. A `deleted` one lingers until its run has ended.
JobState = Literal["active", "paused", "cancelled", "failed", "done", "deleted"]


class JobEvent(StrEnum):
    PAUSE = "the operator or a fault stops it for now"
    RESUME = "the operator lets it go on"
    REVIVE = "an edit or a re-arm gives it a time again"
    FINISH = "its last run has succeeded"
    FAIL = "its last run has not"
    CANCEL = "it is stopped, and stays listed"
    DELETE = "it is removed"


# A run by hand can finish or fail a job that has ended already.
_ENDINGS: dict[JobEvent, JobState] = {
    JobEvent.FINISH: "done",
    JobEvent.FAIL: "failed",
    JobEvent.CANCEL: "cancelled",
    JobEvent.DELETE: "deleted",
}

JOB_LIFE: dict[JobState, dict[JobEvent, JobState]] = {
    "active": {JobEvent.PAUSE: "paused", **_ENDINGS},
    "paused": {JobEvent.RESUME: "active", **_ENDINGS},
    "failed": {JobEvent.REVIVE: "active", **_ENDINGS},
    "done": {JobEvent.REVIVE: "active", **_ENDINGS},
    "cancelled": {JobEvent.RESUME: "active", JobEvent.CANCEL: "cancelled", JobEvent.DELETE: "deleted"},
    "deleted": {},
}

#: A run is `running` from its claim. One that never gets so far goes straight on to another state.
RunState = Literal[
    "running",
    "succeeded",
    "partial",
    "failed",
    "unknown",
    "interrupted",
    "missed",
    "skipped",
    "asking",
    "not_needed",
]

TROUBLE: frozenset[RunState] = frozenset({"partial", "failed", "unknown", "interrupted", "missed"})


class RunEvent(StrEnum):
    RETURN = "its action returns"
    RAISE = "its action raises, or times out"
    CUT_OFF = "the leader ends in the middle of its action"
    SKIP = "it is passed over on purpose"
    FIND_NEEDLESS = "its condition is false"
    MISS = "it is passed over, and the operator must hear of that"
    ASK = "it is left for the operator to decide"
    RETRY = "the operator has it go on"
    # Its calls have the last word, since they move the money.
    CALL_FAILED = "a call has failed, whatever the action made of that"
    CALL_UNKNOWN = "a call may or may not have landed"
    SOME_LANDED = "a call has landed, though the run did not succeed"
    ALL_LANDED = "the operator finds that every call has landed"


# With a call on the ledger it is never `failed`, `skipped` or `missed`, which would invite a second payment.
_UNSUCCESSFUL: dict[RunEvent, RunState] = {RunEvent.CALL_UNKNOWN: "unknown", RunEvent.SOME_LANDED: "partial"}
_RETRY: dict[RunEvent, RunState] = {RunEvent.RETRY: "running"}

RUN_LIFE: dict[RunState, dict[RunEvent, RunState]] = {
    "running": {
        RunEvent.RETURN: "succeeded",
        RunEvent.RAISE: "failed",
        RunEvent.CUT_OFF: "interrupted",
        RunEvent.SKIP: "skipped",
        RunEvent.FIND_NEEDLESS: "not_needed",
        RunEvent.MISS: "missed",
        RunEvent.ASK: "asking",
    },
    "asking": {RunEvent.MISS: "missed"},
    "succeeded": {RunEvent.CALL_FAILED: "failed", RunEvent.CALL_UNKNOWN: "unknown"},
    "not_needed": {RunEvent.CALL_UNKNOWN: "unknown"},
    "partial": _RETRY,
    "failed": _UNSUCCESSFUL | _RETRY,
    "missed": _UNSUCCESSFUL | _RETRY,
    "skipped": {RunEvent.MISS: "missed", **_UNSUCCESSFUL},
    "interrupted": {RunEvent.CALL_UNKNOWN: "unknown", RunEvent.SOME_LANDED: "interrupted", **_RETRY},
    "unknown": {
        RunEvent.CALL_UNKNOWN: "unknown",
        RunEvent.CALL_FAILED: "failed",
        RunEvent.ALL_LANDED: "succeeded",
    },
}
