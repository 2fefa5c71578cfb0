"""The ways in which a step can go wrong, sorted by what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager

from starwheel.errors import Refused, StorageFailed
from starwheel.model.readings import Authorization
from starwheel.model.reasons import Fault, Reason


class TransientError(Refused):
    """Says nothing about the call, and may clear by itself: no reply, overload, a lagging node."""


class WrongNetwork(Refused):
    """The URL serves another network than the job's, or the network was reset."""


class NotApproved(Refused):
    """The key would have to authorize these sub-calls too."""

    def __init__(self, asked: list[Authorization]) -> None:
        super().__init__(asked[0].refusal)
        self.asked = asked


class ContractRefused(Refused):
    """The host rejected the call in a simulation of `ledger`."""

    def __init__(self, cause: Reason, code: int | None, ledger: int) -> None:
        super().__init__(cause)
        self.code = code
        self.ledger = ledger


@contextmanager
def reading_storage() -> Iterator[None]:
    """Storage that cannot be read says nothing about a call either."""
    try:
        yield
    except StorageFailed as error:
        raise TransientError(Fault.STORAGE_UNREADABLE(error=str(error))) from None
