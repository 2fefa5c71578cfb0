from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Done(Code):
    """What a command has really changed."""

    PAUSED = "Paused “{name}”."
    RESUMED = "Resumed “{name}”."
    RESUMED_BUT_HELD = "Resumed “{name}”, but it cannot run yet. {because}"
    RESUMED_TO_ASK = "Resumed “{name}”. Its time passed during the pause, so decide whether it still runs."
    RESUMED_TO_END = "“{name}” had no time left to run at, and has ended."
    STARTED = "Started “{name}”."
    SKIPPED = "Skipped the run of “{name}” at {at:iso}."
    STOPPED = "Stopped the run of “{name}”. Retry goes on with it."
    CANCELLED = "Cancelled “{name}”."
    DELETED = "Deleted “{name}”."
    CALL_IS_OUT = "{because} A call of it is on its way, and may still land."
    ACKNOWLEDGED = "“{name}” stays as it is, and no longer counts against Starwheel's health."
    RETRYING = "Retrying {runs:count run} of “{name}”."
    APPROVED = "Approved {entries} for “{name}”. {because}"
    SAVED = "Saved “{name}”."
    SAVED_STOPPED = "Saved “{name}”. It is {state}, so no run is to come."
    DECIDED = "{runs:count run} of “{name}” will go now, and {missed:,} stay missed."
    DECIDED_BUT_HELD = "{runs:count run} of “{name}” will go once it is resumed and can run."
    DECLINED = "No missed time of “{name}” will run."
    MOVED = "Moved {jobs:count job} to the key {key!r}."
    MOVED_BUT_NAMED = "{because} The arguments of {jobs:count job} still name the old key's address."


@unique
class Elsewhere(Code):
    """Why a service refuses a change, with the place to make it instead."""

    IN_JOB_FILE = "“{name}” is declared in {file}. Change it there, and then run: starwheel apply"
    IN_CONFIGURATION = "That is set by {key} in {file}. Change it there, and restart the service."
    IN_A_CONFIGURATION = "A service takes that from {key} in a configuration. Start it with --config FILE."


@unique
class Doubt(Code):
    """Why a command is refused unless it is `confirmed`. Each is a question for the operator."""

    HAS_ENDED = "“{name}” has ended ({state}). A new run would make its calls once more."
    PARTLY_PAID = (
        "The last run of “{name}” stopped after {landed:count call} had landed. "
        "A new run would make those again; Retry makes only the rest."
    )
    STOPS_ALL = (
        "{file} has no jobs, so it would stop {stopped:count job}. If you mean that, "
        "run the service without --jobs, and use `starwheel apply --yes`."
    )
    RUNS_AGAIN = "“{name}” has run already, for {last:iso}. Saved like this, it runs again at {next:iso}."
    RUNS_SOONER = "“{name}” last ran for {last:iso}. It would run again at {next:iso}, not at {was:iso}."
    UNSKIPS = "“{name}” has its run at {at:iso} skipped. That skip would not hold for the one at {next:iso}."
    MADE_UP_IN_RUN = (
        "In the run of “{name}” for {at:iso}, {call} failed, and another call landed or a job was made. "
        "If the handler made up for the failure that way, a retry pays twice. {because}"
    )
    MADE_UP_SINCE = "“{name}” was run by hand at {last:iso}, which may have made up for its run for {at:iso}."
    ARGUMENTS_CHANGED = (
        "The arguments of “{name}” have changed since its run for {at:iso}, so another run may have made up "
        "for it. A retry uses those that it began with."
    )
    RESTORED = (
        "The run of “{name}” for {at:iso} is from a backup. If it has been run or retried at the backup's "
        "source since, a retry here may pay twice."
    )
    STILL_AT_WORK = (
        "Still at work: {jobs:count job}, such as “{name}”. Handed over now, they arrive paused, and you "
        "must find out what became of their calls."
    )
    HANDED_OVER = (
        "The jobs were handed over at {at:iso}. If that file has been restored, or ever is, they run in both "
        "places, and the times since may be paid twice."
    )
    LIST_CHANGED = (
        "Since its run for {at:iso}, the list of “{name}” has gained {added:count row}, and lost "
        "{gone:count row} still unpaid. A retry pays each new row, even one that replaces a paid one. "
        "{because}"
    )
    ROWS_SWAPPED = (
        "The list of “{name}” has {rows:count unpaid row} with the address and the amount of one that its "
        "run for {at:iso} has paid. If their references were swapped, a retry pays twice. {because}"
    )
    OTHER_TOKEN = (
        "The run of “{name}” for {at:iso} was in {was}. A retry pays in the job's new token. {because}"
    )
    PAYS_AT_ONCE = "A run of “{name}” is waiting, and may pay the new list at once."
    RUNS_ONCE = "“{name}” is meant to run once, and another run of it has gone or is still to come."
    BEYOND_MAX_RUNS = "With this retry, “{name}” would run more than its {limit:count time}."
    UNLOCKS = "“{name}” has {runs:count run} waiting for a locked key, which would go at once."
    RELEASES = "A call of “{name}” is waiting for a higher fee ceiling, and may go at once."
