from enum import unique

from starwheel.model.reasons.reason import Code

_UNPAID = (
    "{count:,} of the contract's data entries could not be paid for, the shortest with {days:g} days left. "
    "They need about {fee:lumens}, which "
)


@unique
class Upkeep(Code):
    """What the operator must know of a keep-alive run, although it has succeeded."""

    WAS_ARCHIVED = "The contract had been archived, and this run restored it. {because}"
    WILL_LAPSE = (
        "The contract will be archived at about {at:iso}, before this job's next run. "
        "Run the job more often, or raise its days if the network allows more. {because}"
    )
    OVER_CEILING = (
        "The next extension will cost about {fee:lumens}, above this job's fee ceiling of {limit:lumens}. "
        "Raise that, or the contract will be archived at about {at:iso}. {because}"
    )
    OVER_BUDGET = (
        "The next extension will cost about {fee:lumens}, above the key's daily budget of {limit:lumens}. "
        "Raise that, or the contract will be archived at about {at:iso}. {because}"
    )
    DATA_WAS_ARCHIVED = (
        "This run restored {count:,} of the contract's data entries from the archive. {because}"
    )
    DATA_OVER_CEILING = (
        _UNPAID + "this job's fee ceiling has no room for. Raise that, and run the job again. {because}"
    )
    DATA_OVER_BUDGET = (
        _UNPAID + "the key's budget for the day has no room for. Raise that, and run the job again. {because}"
    )
    DATA_OVER_FUNDS = _UNPAID + "the key does not have. Fund it, and run the job again. {because}"
    DATA_WILL_LAPSE = (
        "Some of the contract's data will lapse at about {at:iso}, before this job's next run. "
        "Run the job more often, or raise its days. {because}"
    )
    DATA_LEFT_OUT = (
        "Jobs touch more of the contract's data entries than the {covered} that are covered unasked, "
        "so at least {count:,} will lapse. Name those that matter, and set touched to false. {because}"
    )
    ENTRIES_MISSING = (
        "A named entry is not on the ledger: {first} ({count:,} in all). "
        "It is misspelled, has never been written, or was temporary and has expired."
    )


#: These tell of what is over. The others stand until something is changed.
LAPSES = (Upkeep.WAS_ARCHIVED, Upkeep.DATA_WAS_ARCHIVED)
