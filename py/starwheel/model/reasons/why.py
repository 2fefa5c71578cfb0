from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Why(Code):
    """Why a job is held or has stopped, and why a run ended as it did."""

    TEXT = "{text}"  # With no code of its own: refused input, or a sentence that format 1 stored.

    # A job is active, but held back.
    ALL_PAUSED = "All jobs are paused."
    LEAVING = "The jobs are being moved to another Starwheel."
    HANDED_OVER = "The jobs have been handed over to another Starwheel."
    KEY_LOCKED = "The key {key!r} is locked."
    KEY_UNDECLARED = "The configuration gives no secret for the key {key!r}."
    NO_URL = "The network {network!r} has no RPC URL."
    NO_HANDLER = "The app {app!r} has no handler {handler!r}. Is it in the --handlers file?"

    # A job has stopped.
    IMPORTED = "Imported. Resume it once you have checked it."
    IMPORTED_TOO_LATE = "Its time had passed when it was imported."
    RESTORED = "Restored from a backup. Resume it once it runs nowhere else. {because}"
    RESTORED_AS_PAUSED = "Restored from a backup, in which it was paused."
    RESTORED_TOO_LATE = "Its last time came after the backup was taken, and is taken to have run."
    OTHER_MEANING = "A key or an alias that it names stands for another address here."
    FINISHED_HERE = "The start-up code had made it here as well, and that job has finished or been deleted."
    FINISHED_ELSEWHERE = "It had finished where a backup was taken."
    REPLACED = (
        "The start-up code now makes another job like it instead. Delete this one, or resume it to keep both."
    )
    LEFT_OUT = "The start-up code no longer makes it. Delete it, or resume it to keep it."
    UNDECLARED = "It was removed from the file of jobs."
    ONE_FAILURE = "Paused after a failure."
    FAILURES = "Paused after {count} failures in a row."
    STOPPED = "It has stopped. {because}"
    SHORTFALL = "Only {succeeded} of its {runs:count run} succeeded."
    CRASHED = "Its handler crashed the page, so it is held back. Mend the handler, then resume it."
    LAST_TIME_LOST = "Its last time did not run ({state})."

    # A time was skipped.
    OVERLAPPED = "The run before it had not finished."
    BACKLOG_FULL = "{waiting} runs were already waiting."
    SKIPPED_BY_HAND = "Skipped by the operator."
    STOPPED_BY_HAND = "The operator stopped the run."
    PAUSED = "The job was paused."
    PAUSED_WITH_ALL = "All jobs were paused."
    CANCELLED = "The job was cancelled."
    DELETED = "The job was deleted."
    MOVED = "It was moved to another time."
    TAKEN_AS_RUN = "It came after the backup was taken, and is taken to have run at the backup's source."
    REDECLARED = "The file of jobs changed its call before that was sent."

    # A time was missed, or waits for a decision.
    OVERDUE = "Starwheel could not run it at the time. {because}"
    CLAIMED_TOO_LATE = "Its start could not be saved in time."
    HAD_FAILED = "The job had stopped after a failure."
    PASSED_IN_PAUSE = "Its time, {at:iso}, passed while it was paused."
    DECLINED = "The operator chose not to run it."
    PERHAPS_RUN_ELSEWHERE = "It did not run here, but may have at the backup's source."
    UNDECIDED = "Nobody decided before later runs were missed too."

    # A run went wrong.
    RAISED = "{error}"
    TIMED_OUT = "Timed out after {seconds:g} s."
    CUT_OFF = "Starwheel stopped during the run."
    UNDER_WAY_IN_BACKUP = "A run was under way when the backup was taken."
    PARTLY_LANDED = "{because} {landed} of its {calls} calls landed."
    CUT_SHORT = "{because} {landed:count call} had landed by then, and it may have had more to make."
    KEEPS_FAILING = "Its calls keep failing. {because}"
    NOT_RETRIED = "{because} It did not go on, since that might pay twice. Retry it alone to see why."
    OTHER_JOB = "Its handler made a job with other arguments than the first time, and was stopped there."
    READS_NOT_KEPT = (
        "Its handler had read too much to be kept, so a replay could not follow it. "
        "So that nothing is paid twice, it was stopped there."
    )
    DIVERGED = (
        "Its handler asked for {asked} at step {step!r}, where it first asked for {recorded}. "
        "So that nothing is paid twice, it was stopped there."
    )
    FOUND_LANDED = "The operator found that it landed."
    FOUND_NOT_LANDED = "The operator found that it did not land."
