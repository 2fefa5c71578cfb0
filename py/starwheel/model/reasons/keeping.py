from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Keeping(Code):
    """What comes of a job's condition, and of listening for its events."""

    # A condition.
    NOT_NEEDED = "Its condition was false: it read {value}, and the test is {test}."
    UNREADABLE = "Its condition could not be read. {because}"
    NO_SUCH_PATH = "There is nothing at {path!r} in the result, {result}."
    CANNOT_COMPARE = "The value, {value}, cannot be tested with {test}."

    # An event that a job names.
    NO_SUCH_EVENT = "The contract has no event {event!r}. It has: {events}."
    NO_SUCH_FIELD = "The event has no field {field!r}. It has: {fields}."
    NEVER_MATCHES = "No event could match: {field} is wrong. {objection}"
    NO_RECENT_EVENT = "No such event has come lately, so there is none to try the call with."

    # A job that listens.
    DEAF = "Its events cannot be read. They will run once they can. {because}"
    GAP = (
        "The server no longer holds ledgers {first:,} to {last:,}. "
        "Any events in them have not run, and cannot be found here."
    )
    GAP_AT_START = (
        "The server holds no ledger from before {until:iso}. "
        "Any events since the job was made have not run, and cannot be found here."
    )
    FLOOD = (
        "Over {count:,} events came within an hour, and are waiting. "
        "Resume it to run them all, or first narrow its filter or skip them."
    )
    LOOP = (
        "Its own calls keep making the event that it waits for. "
        "Narrow its filter, or skip the events that are waiting, before you resume it."
    )
    LEFT_OUT = "Any events from {since:iso} to {until:iso} did not run. {because}"
    OTHER_EVENT = "The job was changed to wait for other events."
    COPY = "The job came from a file or a backup, and they may have run where that was made."
    WIPED = "The network was reset, and they are gone with it."
    REPLACED = "The start-up code had made another job for them."
    HAD_ENDED = "The job had ended."
    SKIPPED = "“{name}” skips the events that were waiting."
