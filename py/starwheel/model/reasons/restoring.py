from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Restoring(Code):
    """What a restore does. Its notes are shown in this order."""

    # The summary.
    BACKUP = (
        "A backup from {at:iso}. Its source may have gone on running, so its jobs arrive paused. "
        "Stop the source before you resume them."
    )
    HANDOVER = "A handover from {at:iso}. Its active jobs go on here, and catch up by their missed policy."
    STALE_HANDOVER = (
        "A handover from {at:iso}. That is over a day ago, and the ledger would no longer refuse a call that "
        "was made elsewhere since. So its jobs arrive paused, and the times since are recorded as missed."
    )
    JOB_FILE = "A job file, with no history or settings. Its jobs arrive paused."
    JOBS = "Jobs: {new:,} new, {merged:,} joined with one that is here, {kept:,} here already."
    HISTORY = "History: {runs:count run} with {calls:count call}, and {audit:count audit record}."
    SETTINGS = "New settings: {networks:count network}, {keys:count key}, {aliases:count aliased contract}."
    TAKEN_AS_RUN = "Taken to have run since the backup: {times:count time} of {jobs:count job}."
    AT_ONCE = "Overdue, and going as soon as they can: {runs:count run} of {jobs:count job}."

    # The notes.
    LEFT_BEHIND = "“{name}” lived only in the page, so it is not in the backup. Its code must make it again."
    OTHER_KEY = "The key {key!r} stays {here}. In the backup it is {there}."
    OTHER_ALIAS = "The alias {alias!r} on {network} stays {here}. In the backup it is {there}."
    STOPS = "“{name}” stops here, since it had finished where the backup was taken."
    RAN_HERE_TOO = "“{name}” has run here as well, and goes on from where it is. Look at its history."
    UNDER_WAY = "“{name}” had a run under way. Find out what became of it."
    PAUSED = "“{name}” arrives paused. {because}"
    MISSED = "“{name}” has {times:count time} recorded as missed, which Retry can make up for."
    NO_TIME_LEFT = "“{name}” has no time left, since its last is taken to have run."
    WAITS = "“{name}” will wait. {because}"
    GOES = "“{name}” makes {runs:count run} at once."
    EVENTS_GO = "“{name}” will run for each event since {since:iso}."
