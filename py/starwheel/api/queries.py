"""Everything that a client can ask, and the answers that are not types of the model."""

from dataclasses import dataclass, field
from typing import Any

from starwheel.api.requests import OperatorQuery, Query, check_range
from starwheel.model.audit import AuditEntry
from starwheel.model.backup import PIECE_LENGTH, BackupPage, Restoration
from starwheel.model.call import Call
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.model.foresight import Lifting
from starwheel.model.history import EVERY_RUN, RunFilter, RunPage
from starwheel.model.ids import JobId, RunId
from starwheel.model.life import JobState
from starwheel.model.payees import MAX_PAYEES
from starwheel.model.readings import Approval, Assessment, Channels, Funds, Server, Timing, Trial
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.settings import Payer, Urls
from starwheel.model.tokens import Token
from starwheel.model.trigger import Trigger
from starwheel.schedules.instants import LAST_INSTANT

#: A page is read and sent in one piece, on the thread that starts jobs.
MAX_PAGE = 200

# Jobs


@dataclass(frozen=True, slots=True)
class JobSummary:
    id: JobId
    app: str
    name: str
    state: JobState
    held: Reason | None
    next_at: int | None
    runs: int
    missed: int


class ListJobs(Query[list[JobSummary]], name="list"):
    pass


class ExportJobs(Query[list[Fields]], name="export"):
    """What remains of each stored job, so that restoring a backup does not repeat runs."""


@dataclass(frozen=True, slots=True)
class HandlerInfo:
    app: str
    name: str
    signature: str  # As in "(job, meter)".


class ListHandlers(Query[list[HandlerInfo]], name="handlers"):
    pass


@dataclass(frozen=True, slots=True)
class Prospect:
    job: JobId
    times: list[int]  # Of its runs that would go at once.
    events_since: int | None = None  # Each event from then on has its run as well.


class Foresee(Query[list[Prospect]], name="foresee"):
    """Which runs would go at once if something were lifted. Jobs with none are left out."""

    lifting: Lifting
    jobs: list[JobId] = field(default_factory=list)  # Whose pause is lifted.
    key: str = ""  # That is unlocked or added, or whose budget or cap is raised.


# History


class ListRuns(Query[RunPage], name="runs"):
    """Newest first, those under way included."""

    filter: RunFilter = EVERY_RUN
    after: RunId | None = None  # The `next` of the page before.
    limit: int = 50

    def __post_init__(self) -> None:
        check_range("limit", self.limit, 1, MAX_PAGE)


class GetRun(Query[Run | None], name="run"):
    id: RunId


class ListCalls(Query[list[Call]], name="calls"):
    """In the order in which they were made. The run's tally says how many there are."""

    run: RunId
    first: int = 0
    limit: int = 50

    def __post_init__(self) -> None:
        check_range("first", self.first, 0, 10**7)
        check_range("limit", self.limit, 1, MAX_PAGE)


class ListAudit(Query[list[AuditEntry]], name="audit"):
    """Who changed what, newest first."""

    after: str = ""  # The `key` of the last entry of the page before.
    limit: int = 50

    def __post_init__(self) -> None:
        check_range("limit", self.limit, 1, MAX_PAGE)


# Backups and moving out. `api.backups` sends these in their order.


class BeginBackup(OperatorQuery[str], name="begin_backup"):
    """Answers with an id for its pages."""

    handover: bool = False


class ReadBackup(OperatorQuery[BackupPage], name="read_backup"):
    id: str
    number: int  # From 0, in turn. The latest can be asked for again.


class BeginUpload(OperatorQuery[str], name="begin_upload"):
    """Answers with an id for the pieces of a backup, which is held in memory until it is restored."""


class Upload(OperatorQuery[None], name="upload"):
    id: str
    number: int  # As in `ReadBackup`.
    text: str

    def __post_init__(self) -> None:
        check_range("The length of text", len(self.text), 1, PIECE_LENGTH)


class PreviewRestore(OperatorQuery[Restoration], name="preview_restore"):
    id: str


class ListAtWork(Query[list[str]], name="at_work"):
    """The names of the jobs that a move waits for. If there are any, the answer takes a second."""


# Before a job is saved


class DryRun(Query[Trial], name="dry_run"):
    """Refused for a mistake in the job. What the network would refuse is in the answer."""

    job: Definition


class CheckPayout(Query[Assessment], name="check_payout"):
    """Whether it could pay everyone at its next time. Refused for a mistake, or if its network is down."""

    job: Definition
    replacing: JobId | None = None


class ListUnpaid(Query[list[dict[str, str]]], name="unpaid"):
    """The payees whom a retry of that run of a payout would pay, as its list is now."""

    run: RunId


class ListPayments(Query[list[Call]], name="payments"):
    """As `ListCalls`, but a transfer has its `payment` even if its token was not known when it was made."""

    run: RunId
    first: int = 0
    limit: int = 50

    def __post_init__(self) -> None:
        ListCalls(self.run, self.first, self.limit)  # Checks them.


class GetToken(Query[Token | None], name="token"):
    """None if that contract is no token. From then on, it is in the settings too."""

    network: str
    contract: str  # An id, an alias or CODE:ISSUER.


class WriteApproval(Query[Approval], name="approval"):
    """The unsigned transaction with which a holder lets the payer's key spend its tokens."""

    payer: Payer
    token: str  # An id, an alias or CODE:ISSUER.
    holder: str
    amount: str  # In whole tokens. "0" ends the allowance.
    until: int  # Beyond the network's longest lifetime, the allowance gets that.

    def __post_init__(self) -> None:
        check_range("until", self.until, 0, LAST_INSTANT)


class CheckLoad(Query[Reason | None], name="check_load"):
    """Why the key could not keep up, if it also made its calls at each of these times."""

    trigger: Trigger
    payer: Payer
    replacing: JobId | None = None
    calls: int = 1  # In each run.

    def __post_init__(self) -> None:
        check_range("calls", self.calls, 1, MAX_PAYEES)


class CheckJobs(Query[list[Reason | None]], name="check_jobs"):
    """For each job, why its action would be refused now."""

    jobs: list[Definition]


class DescribeContract(Query[dict[str, Any]], name="describe"):
    """Its functions, with a widget and an example for each input."""

    network: str
    contract: str  # An id or an alias.


# Networks, keys and the scheduler itself


class GetFunds(Query[Funds], name="funds"):
    payer: Payer


class GetChannels(Query[Channels], name="channels"):
    payer: Payer


class CheckNetwork(Query[Server], name="check_network"):
    """Refused if its RPC server does not answer, or is on another network."""

    network: str


class ProbeServer(OperatorQuery[Server], name="probe"):
    url: str


class GetUrls(OperatorQuery[Urls], name="urls"):
    pass


class GetHealth(Query[Reason | None], name="health"):
    """Why the scheduler could not run its jobs now, or nothing."""


class GetTiming(Query[Timing], name="timing"):
    pass
