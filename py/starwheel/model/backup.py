"""A full backup once it has been read, and what a client is told about one."""

from dataclasses import dataclass, field

from starwheel.model.audit import AuditEntry
from starwheel.model.call import Call
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.settings import Move, Settings

#: A restore is one transaction, and so is held in memory.
MAX_BACKUP_BYTES = 1_000_000_000
#: Characters that travel in one request. A page may go beyond it by one record.
PIECE_LENGTH = 100_000


@dataclass(frozen=True, slots=True)
class About:
    taken_at: int
    move: Move | None = None  # It is a handover: its source has stopped.
    left_behind: list[str] = field(default_factory=list)  # The names of jobs that live only in the page.


@dataclass(frozen=True, slots=True)
class Spent:
    """A key's fees and tokens on one network in one UTC day."""

    address: str
    passphrase: str
    day: int
    fees: int
    tokens: dict[str, int] = field(default_factory=dict)  # Units by contract.


@dataclass(slots=True)
class Backup:
    about: About = field(default_factory=lambda: About(0))
    settings: Settings = field(default_factory=Settings)
    finished: list[str] = field(default_factory=list)
    spent: list[Spent] = field(default_factory=list)
    jobs: dict[JobId, JobRecord] = field(default_factory=dict)
    runs: dict[RunId, Run] = field(default_factory=dict)
    calls: dict[tuple[RunId, int], Call] = field(default_factory=dict)
    audit: dict[str, AuditEntry] = field(default_factory=dict)

    def calls_of(self, run: Run) -> list[Call]:
        """A run under way has no tally yet."""
        calls: list[Call] = []
        while call := self.calls.get((run.id, len(calls))):
            calls.append(call)
        return calls if run.ended is None else calls[: run.tally.calls if run.tally else 0]


@dataclass(frozen=True, slots=True)
class BackupPage:
    text: str
    records: int  # So far,
    expected: int  # of about this many.
    is_last: bool


@dataclass(frozen=True, slots=True)
class Restoration:
    """What restoring a backup would do, or has done."""

    summary: list[Reason]
    notes: list[Reason]  # About single jobs and settings, the gravest first.
    more_notes: int = 0  # That were left out.
    changes: bool = True  # Otherwise all of it is here already.
