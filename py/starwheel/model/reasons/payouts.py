from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Paying(Code):
    """What stands in a payment's way, and how far a payout has come. Amounts are text, with their symbol."""

    # A payee cannot receive, and fails alone.
    NO_ACCOUNT = "There is no such account."
    NO_TRUSTLINE = "The account has no trustline for {symbol}."
    NOT_AUTHORIZED = "The issuer has not authorized it to hold {symbol}."
    OVER_LIMIT = "Its trustline has room for only {room}."
    NEEDS_MEMO = "The account requires a memo, which a contract call cannot carry. Ask for its M… address."
    IS_THE_TOKEN = "This is the token's own contract, where the payment would be lost."
    IS_THE_ISSUER = "This is the token's issuer, where the payment would be burnt."
    IS_THE_PAYER = "This is the account that pays."
    MUXED_FROM_ALLOWANCE = "A payment from an allowance cannot carry the id in an M… address."
    MUXED_UNSUPPORTED = "A transfer of {symbol} cannot carry the id in an M… address."
    NO_CONTRACT = "There is no such contract."
    IS_A_CONTRACT = "This is a contract, which may have no way to pass a payment on. Approve it, if it has."

    # Nobody is paid, and the run waits.
    FUNDS_SHORT = "It needs {needed}, and {holder} has {available}."
    FUNDS_SPOKEN_FOR = "It needs {needed}, and {holder} has {available}, of which other runs need {others}."
    FEES_SHORT = "Its fees come to about {needed:lumens}, and the key has {available:lumens} for them."
    ALLOWANCE_SHORT = "It needs {needed}, and the allowance from {holder} has {available} left for it."
    ALLOWANCE_ENDS = "The allowance from {holder} expires at about {at:iso}."
    OVER_CAP = "It needs {needed}, and the key's daily cap has {available} left."

    NOT_A_TOKEN = "The contract {contract} is no token: it does not say its decimals and its symbol."
    NO_AMOUNTS = "The contract {contract} is no token: it does not give amounts as SEP-41 says."
    NOT_DEPLOYED = (
        "The asset {asset} has no contract on {network}. Check its code and its issuer. If they are right, "
        "anyone can deploy it, with “stellar contract asset deploy”."
    )
    ARCHIVED = "The token {contract} is archived, and must be restored first."
    APPROVAL_ASKS_MORE = "The approval would also authorize {call}, so it was not written."
    CANNOT_RECEIVE = "{count:count payee} cannot receive it. {because}"
    AHEAD = "Its run at {at:iso} is in danger. {because}"

    # A payee's call, and its run.
    NOT_REACHED = "Its turn has not come."
    OFF_THE_LIST = "It was taken off the list before it was paid."
    PROGRESS = "paid {paid:,} of {payees:,}"
    PARTLY_PAID = "Paid {paid:,} of {payees:,}. {because}"
    NOT_AWAITED = "A payment was not made: its handler did not wait for job.pay(), or let its error pass."
