from enum import unique

from starwheel.model.reasons.reason import Code


def is_of_telling(source: str) -> bool:
    """Whether problems from this source keep the operator from being told, and no job from running."""
    return source.partition(" ")[0] in ("alerts", "heartbeat")


@unique
class Problem(Code):
    """What is wrong with more than one run: the scheduler, a network, the alerts."""

    STORAGE = "Nothing can be saved, so no stored job will start: {error}"
    DATABASE_DOWN = "The database cannot be used, so no job runs: {error}"
    DATABASE_SILENT = "The database does not answer, so no job starts."
    NO_LEADER = "No service leads at this moment. Try again."
    LEADER_UNREACHABLE = "This standby cannot reach the leader, on {machine}. Nothing was sent."
    NO_WAY_TO_LEADER = (
        "This standby has no encrypted way to the leader, on {machine}. That needs --listen, --tls-cert, "
        "and a --database that is not on its loopback. Nothing was sent."
    )
    LEADER_SILENT = "The leader gave no answer. Check whether this took effect before you try again."
    JOB_FILE_REFUSED = "This service took over without its file of jobs. Mend that, and apply it. {because}"
    NOT_STARTED = "The scheduler could not start, so nothing runs: {error}"
    HANDLERS_RAISED = "The handlers file raised {error}"
    START_UP_RAISED = "The start-up code of {app!r} raised {error}"
    START_UP_UNFINISHED = (
        "The start-up code is still running, and holds back {jobs:count job} not yet declared."
    )
    WORKER_STOPPED = "Contract calls are waiting: the Soroban worker stopped ({error}). Starting another."
    CLOCK_WENT_BACK = (
        "The clock has gone back. Some jobs have run up to {until:iso}, and wait until then. "
        "To go on sooner, duplicate them and delete the originals."
    )
    SERVER_ELSEWHERE = "The RPC server of {network} is on another network."
    NETWORK_UNUSABLE = "Jobs cannot reach the network {network}. {because}"
    AWAITS_DECISION = "Its time was missed, and it waits for your decision."
    DATA_CLEARED = (
        "This site's data was cleared, and with it the record of what has been paid, so all jobs are paused. "
        "The start-up code has made its jobs afresh: delete those that have run already, "
        "import your backup, and then resume."
    )
    ONLY_A_VIEWER = "You are signed in as a viewer, who can change nothing and sees no URL."
    ID_REUSED = "This id or Idempotency-Key was used with other parameters. Give each change its own."
    OTHER_PROTOCOL = "The jobs are run by another version of Starwheel. Reload the older page."

    # What became of an alert. `target` is "webhook" or "heartbeat URL".
    NOTIFIED = "A desktop notification was shown."
    NOT_NOTIFIED = "Desktop notifications are not allowed."
    ANSWERED = "The {target} answered with HTTP {status}."
    UNREACHABLE = "The {target} could not be reached."
    UNREAD = (
        "The {target} was reached, but the browser may not read its answer (it sends no CORS headers). "
        "Check at the other end that it was accepted."
    )
    UNANSWERED = (
        "The {target} gave no answer that the browser may read: it is down, or it sends no CORS headers. "
        "Check at the other end whether it arrived."
    )
    DELIVERED = "The alert to {name} was delivered."
    NOT_DELIVERED = "The alert to {name} could not be delivered, and the service's log says why."
    NOBODY_TO_TELL = "There is nobody to tell. Add [alerts] to the service's configuration."
    ALERTS_KEPT = "{because} Its alerts are kept, and tried again each minute."
    ALERTS_IN_DOUBT = "{because} To be safe, each alert is sent {tries} times."
    HEARTBEAT_WITHHELD = "The heartbeat is withheld. {because}"
