from enum import unique

from starwheel.model.reasons.reason import Code


@unique
class Fault(Code):
    """Why a call cannot go yet, or did not succeed."""

    # The server is down, lagging or confused. None of these says anything about the call.
    RPC_SILENT = "The RPC server did not answer."
    RPC_SILENT_OR_CLOSED = "The RPC server did not answer, or it refuses cross-origin requests (CORS)."
    RPC_CLOSED_TO_PAGE = (
        "The RPC server is there, but it refuses cross-origin requests (CORS) from this page."
    )
    RPC_UNSET = "The configuration gives no URL for the network."
    RPC_HTTP_ERROR = "The RPC server answered with HTTP {status}."
    RPC_RATE_LIMITED = "The RPC server has asked for a pause in requests."
    RPC_SWITCHED = "Another RPC server of the network has just taken over."
    RPC_COMPLAINED = "The RPC server could not answer {method}: {complaint}"
    RPC_CANNOT_SIMULATE = "The RPC server could not simulate the call: {complaint}"
    RPC_LAGGING = "The RPC server is behind the network."
    RPC_UNREADABLE_ANSWER = "The RPC server's answer to {method} could not be read."
    RPC_UNREADABLE_ENTRY = "A ledger entry from the RPC server could not be read."
    RPC_WITHHELD_CODE = "The RPC server did not return the contract's code."
    RPC_FOUND_IMPOSSIBLE = "The RPC server found a transaction that cannot exist."

    # It is not the job's network.
    WRONG_NETWORK = (
        "The RPC server of {network} serves another network: its passphrase is not “{passphrase}”."
    )
    NETWORK_RESET = "The network {network} was reset after ledger {after}. Its new chain is at ledger {tip}."

    # The key. A call waits for a locked one; only a look at its channels is refused.
    KEY_UNAVAILABLE = "The key is locked or missing."
    KEY_LOCKED = "Unlock the key first: its channel accounts are derived from it."
    RANDOM_SIGNATURES = (
        "This browser randomizes Ed25519 signatures, so channel accounts made here "
        "could never be found again. Use Chromium or Firefox for them."
    )
    NO_ACCOUNT = "The account {address} does not exist on {network}. Fund it first."
    FUNDS_SHORT = "This needs {needed:xlm} XLM, and the key can spend {spendable:xlm} XLM."

    # The lowest fee does not fit a limit, and so was not signed.
    FEE_OVER_CEILING = (
        "The fee would be {fee:xlm} XLM, which is over what is left of the job's fee ceiling "
        "({room:xlm} XLM)."
    )
    FEE_OVER_BUDGET = (
        "The fee would be {fee:xlm} XLM, which is over what is left of the key's daily budget "
        "({room:xlm} XLM)."
    )
    FEE_OVER_FUNDS = (
        "The fee would be {fee:xlm} XLM, which is over what the key's account can spend ({room:xlm} XLM)."
    )
    FEE_OVER_MAXIMUM = (
        "The fee would be {fee:xlm} XLM, which is over the most a transaction can pay ({room:xlm} XLM)."
    )

    # The key has a daily cap for a token, and so nothing was signed.
    OVER_CAP = "It would spend {amount}, which is over what is left of the key's daily cap ({room})."
    CAP_CANNOT_COUNT = (
        "The key has a daily cap for that token, and there is no telling what {call} would spend."
    )
    CAP_WITHOUT_DECIMALS = "The key has a daily cap for {contract}, which does not say its decimals."

    # The contract cannot be called.
    NO_CONTRACT = "There is no contract {contract} on {network}."
    CODE_UNLISTED = "The contract {contract} refers to code that its owner does not list."
    NO_SPEC = "The contract was built without a spec, so its functions are unknown."
    SPEC_UNREADABLE = "The contract's spec cannot be read. {error}"
    SPEC_TOO_DEEP = "The contract's spec nests a type more than {levels} levels deep."

    # The host refused the call in a simulation, which is free.
    CONTRACT_REFUSED = "The contract refused with error {number}."
    CONTRACT_REFUSED_BY_NAME = "The contract refused with error {number}: {name}."
    SUB_CALL_REFUSED = "A sub-call to {contract} refused with error {number}."
    SUB_CALL_REFUSED_BY_NAME = "A sub-call to {contract} refused with error {number}: {name}."
    SIMULATION_FAILED = "The call failed in simulation: {error}"

    # The call asks for more than the key may authorize.
    NEEDS_OTHER_SIGNATURE = "The call needs the signature of {needed}, and this job signs as {address}."
    NOT_APPROVED = (
        "The call would also authorize {call}, which is not approved with these arguments. {because}"
    )

    # Transactions were sent, and never landed.
    SIGNATURE_TOO_WEAK = "The network refused: the key lacks the weight to sign for its account ({result})."
    OUTBID = (
        "The network is busy and wants a fee of {fee:xlm} XLM. The job's limits leave no room to outbid that."
    )
    CANNOT_PAY = "The network refused: the key's account cannot pay the fee ({result})."
    MALFORMED = "The network refused: the transaction is malformed ({result})."
    ENTRY_FROZEN = "The network refused: the call touches a frozen ledger entry ({result})."
    NEVER_TAKEN = "The network took none of {count} transactions in time. {because}"
    LAST_REFUSED = "The last was refused with {result}."

    # A transaction landed and cost its fee, but the call took no effect.
    FAILED_IN_LEDGER = "The transaction failed in ledger {ledger} with {result}."
    TOO_MANY_STEPS = "The call still needed preparing after {count} transactions."

    # The outcome is unknown.
    MAY_HAVE_LANDED = "The transaction may have landed. {because}"
    NONCE_FORGOTTEN = "Its signature was out, and the ledger no longer remembers whether anyone used it."
    DONE_ELSEWHERE = (
        "The ledger shows that this call was made already, so it was not made again. "
        "Another Starwheel seems to hold this job."
    )
    VALUE_UNKNOWN = "This call was made elsewhere, so what it returned is not known here."
    HISTORY_GONE = "The RPC server no longer keeps the ledgers that it could be in."

    # Starwheel itself.
    TOO_LATE = "It could not be sent in time, and its job does not run late. {because}"
    JOURNAL_UNWRITABLE = "The journal could not be written: {error}"
    JOURNAL_UNREADABLE = "The journal could not be read. {error}"
    STORAGE_UNREADABLE = "The storage could not be read: {error}"
    UNEXPECTED = "Starwheel met an unexpected {error}."
