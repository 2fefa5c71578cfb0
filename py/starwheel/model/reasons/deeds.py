from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Did(Code):
    """An entry of the audit trail, for a command whose answer does not say what it has changed."""

    CREATED = "Created “{name}”."
    IMPORTED = "Imported “{name}”."
    RESOLVED_LANDED = "Recorded that the call {call} landed."
    RESOLVED_NOT_LANDED = "Recorded that the call {call} did not land."
    PAUSED_ALL = "Paused all jobs."
    RESUMED_ALL = "Resumed all jobs."
    DISMISSED = "Dismissed the trouble up to {until:iso}."
    SET_NETWORK = "Set the URL of the network {name}."
    REMOVED_NETWORK = "Removed the network {name}."
    ACCEPTED_RESET = "Accepted the reset of {network}."
    SET_ALIAS = "Set the alias {alias!r} on {network} to {contract}."
    REMOVED_ALIAS = "Removed the alias {alias!r} on {network}."
    ADDED_KEY = "Added the key {key!r}, {address}."
    REMOVED_KEY = "Removed the key {key!r}."
    SET_BUDGET = "Set the daily budget of {key!r} to {stroops:xlm} XLM."
    SET_CAP = "Set the daily cap of {key!r} for {token} on {network} to {amount}."
    REMOVED_CAP = "Removed the daily cap of {key!r} for {token} on {network}."
    FUNDED = "Had friendbot fund {key!r} on {network}."
    SET_CHANNELS = "Had {key!r} use {count:count channel account} on {network}."
    SET_ALERTS = "Set the URLs for alerts."
    TESTED_ALERTS = "Sent a test alert."
    RESTORED = "Restored a backup from {at:iso}. {because}"
    BEGAN_MOVE = "Stopped the jobs, to move them."
    HANDED_OVER = "Handed the jobs over."
    GAVE_UP_MOVE = "Gave up the move, so that the jobs run here again."
    DECLARED = "Created “{name}” from its file."
    REDECLARED = "Changed “{name}” as its file says. {fields}"
    UNDECLARED = "Stopped “{name}”, which had left its file."
    ADDED_TOKEN = "Added the {role} token {name!r}."
    REVOKED_TOKEN = "Revoked the token {name!r}."


@unique
class Declared(Code):
    """What applying a file of jobs does to one of them."""

    CREATED = "Create “{name}”."
    TOO_LATE = "List “{name}” as cancelled, since its time has passed."
    ADOPTED = "Take over “{name}”, which was not from a file."
    CHANGED = "Change “{name}”."
    RENAMED = "Rename “{was}” to “{name}”. It keeps its count of runs: a new job needs another start too."
    BROUGHT_BACK = "Resume “{name}”, which is in the file again."
    REMOVED = "Stop “{name}”, which is no longer in the file."
    FINISHED = "Leave “{name}” finished. To run it anew, give it another name."
    NOT_TWICE = "It has run for {last:iso}, so it goes on at {first:iso}, and not at {next:iso} as well."
    PUT_OFF = "Leave “{name}” as it is until its run has ended. Apply the file again then."
