from enum import unique

from starwheel.model.reasons.reason import Code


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
        "Raise that, or the contract will be archived at about {at:iso}."
    )
