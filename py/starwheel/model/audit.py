"""The audit trail: who changed what, and when."""

from dataclasses import dataclass

from starwheel.model.reasons import Reason


@dataclass(frozen=True, slots=True)
class Caller:
    """On whose behalf a request is made."""

    name: str  # Of a token. Empty in a tab, which has one operator.
    may_change: bool = True


IN_THE_TAB = Caller("")


@dataclass(frozen=True, slots=True)
class AuditEntry:
    key: str  # Newest first.
    at: int
    who: str
    did: Reason
