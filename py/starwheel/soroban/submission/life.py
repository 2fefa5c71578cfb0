"""The life of one signed transaction. Every change of state is a row of `TABLE`.

Sending the same bytes again is always safe. Signing another transaction in its place is safe only from
VOID or FAILED, and no answer to a send leads there: a timeout, TRY_AGAIN_LATER and txBAD_SEQ can all follow
a success. VOID takes one of three proofs.

- The envelope never left this process.
- A ledger has closed after its time bound, and the account had still not reached its sequence number.
- It can no longer enter a ledger, and a node that holds every ledger it could be in does not have it.
  The node is asked twice, because it looks for the hash before it reads its own range of ledgers.
"""

from enum import Enum


class State(Enum):
    SIGNED = "It is in the journal, and has not been sent."
    OUT = "It may have been sent, and may still land."
    EXPIRED = "Its time bound has passed. It may have landed before that."
    SHUT_OUT = "Its sequence number is used up. It may have been the one to use it."
    ABSENT = "One complete search did not find it."
    SUCCEEDED = "It is in a ledger, and took effect."
    FAILED = "It is in a ledger, and paid its fee without effect."
    VOID = "It never landed, and never can."
    UNKNOWN = "The network can no longer say."


class Event(Enum):
    SEND = "the call is due"
    DISCARD = "the call is withdrawn"
    RELOAD = "it is read back from the journal"
    FOUND_SUCCESS = "getTransaction says SUCCESS"
    FOUND_FAILURE = "getTransaction says FAILED"
    TIME_UP = "a ledger closes after its time bound"
    SEQUENCE_UNUSED = "the account is still below its sequence number"
    SEQUENCE_USED = "the account has reached its sequence number, or is gone"
    NOT_IN_HISTORY = "NOT_FOUND, from a node with every ledger that it could be in"
    HISTORY_GONE = "NOT_FOUND, from a node that has dropped some of those ledgers"
    NETWORK_CHANGED = "the network was reset, or is another one"


_AT_ANY_TIME = {
    Event.FOUND_SUCCESS: State.SUCCEEDED,
    Event.FOUND_FAILURE: State.FAILED,
    Event.NETWORK_CHANGED: State.UNKNOWN,
}

#: A state with no row is final.
TABLE: dict[State, dict[Event, State]] = {
    State.SIGNED: {Event.SEND: State.OUT, Event.RELOAD: State.OUT, Event.DISCARD: State.VOID},
    State.OUT: {Event.TIME_UP: State.EXPIRED, Event.SEQUENCE_USED: State.SHUT_OUT, **_AT_ANY_TIME},
    State.EXPIRED: {
        Event.SEQUENCE_UNUSED: State.VOID,
        Event.SEQUENCE_USED: State.SHUT_OUT,
        Event.NETWORK_CHANGED: State.UNKNOWN,
    },
    State.SHUT_OUT: {Event.NOT_IN_HISTORY: State.ABSENT, Event.HISTORY_GONE: State.UNKNOWN, **_AT_ANY_TIME},
    State.ABSENT: {Event.NOT_IN_HISTORY: State.VOID, Event.HISTORY_GONE: State.UNKNOWN, **_AT_ANY_TIME},
}
