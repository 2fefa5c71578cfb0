"""Everything that a client can have done."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from starwheel import strkeys
from starwheel.api.requests import Command, LocalCommand, check_range
from starwheel.errors import Refused
from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.approvals import MAX_APPROVED
from starwheel.model.backup import Restoration
from starwheel.model.checks import check_contract_id
from starwheel.model.codec import dumps
from starwheel.model.declaration import Difference
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.model.foresight import Choice
from starwheel.model.ids import CallId, JobId, RunId
from starwheel.model.reasons import Reason
from starwheel.model.settings import Payer, Scope
from starwheel.schedules.instants import LAST_INSTANT

Act = Literal["pause", "resume", "run_now", "stop", "skip_next", "cancel", "delete", "acknowledge"]

# Jobs


class CreateJob(Command[JobId], name="create"):
    job: Definition


class EditJob(Command[Reason], name="edit"):
    id: JobId
    fields: Fields  # As in a job file. Those that are left out stay as they are.
    seen: Fields | None = None  # The job as the editor found it. Refused if it has changed since.
    confirmed: bool = False  # Without it, an edit that would pay again or sooner is refused with a `Doubt`.


class ImportJobs(Command[list[JobId]], name="import"):
    """Adds those whose names are new, paused: all of them, or none."""

    jobs: list[Definition]
    to_follow: int = 0  # Of a list that is sent in parts. Refused unless there is room for those too.


class ApplyJobs(Command[list[Difference]], name="apply"):
    """Makes these the declared jobs, in place of those that were: all of them, or none."""

    file: str  # Where they are to be changed.
    jobs: list[Definition]
    dry_run: bool = False
    seen: str | None = None  # `digest_of` what a dry run answered. Refused if it would now do otherwise.
    read_at: int | None = None  # If not just now. A standby whose file was read later follows that one.
    confirmed: bool = False  # That a file with no jobs is to stop them all.

    def __post_init__(self) -> None:
        check_range("The length of file", len(self.file), 1, 1_000)


def digest_of(differences: list[Difference]) -> str:
    """Without their doubts, whose times move on by themselves."""
    return sha256(
        dumps([[each.app, str(each.said), each.fields] for each in differences]).encode()
    ).hexdigest()


@dataclass(frozen=True, slots=True)
class Report:
    """What a command did to one job: a `Done` if it has changed, and otherwise why it has not."""

    job: JobId
    changed: bool
    said: Reason


class ActOnJobs(Command[list[Report]], name="act"):
    """A job that refuses does not hold up the others."""

    action: Act
    ids: list[JobId]
    confirmed: bool = False  # The operator was shown the job's `Doubt`. Never for several at once.
    asked_at: int | None = None  # When the question was put. A job that has run since then refuses.

    def __post_init__(self) -> None:
        if self.confirmed and len(self.ids) > 1:
            raise Refused("A doubt is confirmed for one job at a time.", "confirmed")


class Retry(Command[list[Report]], name="retry"):
    """Goes on with each run under its own identity and time. No call that has landed is made again."""

    runs: list[RunId]
    confirmed: bool = False  # As in `ActOnJobs`.


class Approve(Command[Reason], name="approve"):
    """Adds to the approvals of a run's job, and retries the run: both, or neither."""

    run: RunId
    entries: list[str]  # As in a job file's `approved`.
    confirmed: bool = False  # As in `Retry`.

    def __post_init__(self) -> None:
        check_range("The number of entries", len(self.entries), 1, MAX_APPROVED)


class Decide(Command[Reason], name="decide"):
    """Answers a job's question about the missed times that begin `at`."""

    id: JobId
    at: int
    choice: Choice


class Resolve(Command[None], name="resolve"):
    """Records what the operator found out about a call whose outcome was unknown."""

    call_id: CallId
    landed: bool


class PauseAll(Command[bool], name="pause_all"):
    """Answers whether that changed anything."""

    paused: bool


class Dismiss(Command[None], name="dismiss"):
    """The operator has seen the trouble that was recorded up to this instant."""

    until: int

    def __post_init__(self) -> None:
        check_range("until", self.until, 0, LAST_INSTANT)


# Backups and moving out. `api.backups` sends these in their order.


class Restore(Command[Restoration], name="restore"):
    """Restores an upload: all of it, or none."""

    id: str


class BeginMove(Command[bool], name="begin_move"):
    """No job starts from now on, and their times stay owed. Answers whether that changed anything."""


class HandOver(Command[bool], name="hand_over"):
    """From now on the jobs may be running elsewhere."""

    confirmed: bool = False  # Without it, it is refused with a `Doubt` while a job is at work.


class GiveUpMove(Command[bool], name="give_up_move"):
    """The jobs go on here, and catch up by their missed policy."""

    confirmed: bool = False  # Without it, it is refused with a `Doubt` once they have been handed over.


# Networks and aliases


class SetNetwork(Command[None], name="set_network"):
    """A network keeps its passphrase for good, so that its jobs can never run on another."""

    name: str
    url: str
    passphrase: str
    fallback_url: str = ""  # Without one, the network has none from now on.


class RemoveNetwork(Command[None], name="remove_network"):
    name: str


class AcceptReset(Command[None], name="accept_reset"):
    network: str


class SetAlias(Command[None], name="set_alias"):
    network: str
    alias: str
    contract: str

    def __post_init__(self) -> None:
        check_contract_id(self.contract)


class RemoveAlias(Command[None], name="remove_alias"):
    network: str
    alias: str


# Keys


class RegisterKey(Command[None], name="register_key"):
    """The public half of `AddKey`."""

    key: str
    address: str
    scope: Scope

    def __post_init__(self) -> None:
        if strkeys.decode("G", self.address) is None:
            raise Refused("An address is 56 capitals and digits, starting with G.", "address")


class UnregisterKey(Command[None], name="unregister_key"):
    """The public half of `RemoveKey`."""

    key: str


class MoveJobs(Command[Reason], name="move_jobs"):
    """Has another key sign for every job of this one that has not ended: for all of them, or none."""

    key: str
    to: str


class SetBudget(Command[None], name="set_budget"):
    key: str
    stroops: int

    def __post_init__(self) -> None:
        if self.stroops <= 0:
            raise Refused("A daily budget must be more than zero.", "daily_budget")


class SetCap(Command[None], name="set_cap"):
    """The most of a token that a key may transfer, approve or burn in a UTC day."""

    payer: Payer
    token: str  # An id, an alias or CODE:ISSUER.
    amount: str | None  # In whole tokens. None removes the cap.


class Fund(Command[None], name="fund"):
    """Asks the network's friendbot for lumens."""

    payer: Payer


class ResizeChannels(Command[JobId], name="resize_channels"):
    """Grows a key's pool of channel accounts, or closes it with 0. It is a job, so it has a journal."""

    payer: Payer
    count: int

    def __post_init__(self) -> None:
        check_range("count", self.count, 0, MAX_CHANNELS)


class SetChannels(Command[None], name="set_channels"):
    """Uses channel accounts that were found on the network."""

    payer: Payer
    count: int

    def __post_init__(self) -> None:
        check_range("count", self.count, 0, MAX_CHANNELS)


class AddKey(LocalCommand[None]):
    key: str
    secret: str
    scope: Scope
    passphrase: str | None


class RemoveKey(LocalCommand[None]):
    key: str


class ReplaceSecret(LocalCommand[None]):
    """Stores a key again from its backed-up secret, as when its passphrase is forgotten."""

    key: str
    secret: str
    passphrase: str | None


class UnlockKey(LocalCommand[None]):
    key: str
    passphrase: str


class LockKey(LocalCommand[None]):
    key: str


# Alerts


class SetAlerts(Command[None], name="set_alerts"):
    heartbeat_url: str
    webhook_url: str


class SendTestAlert(Command[list[Reason]], name="test_alerts"):
    """Answers with what became of it, on each way out."""


class AllowNotifications(LocalCommand[None]):
    pass
