"""What a transaction may cost: the bid, the call's ceiling and the key's daily budget."""

from decimal import Decimal

from starwheel.calls import STROOPS_PER_XLM, Call
from starwheel.errors import Refused
from starwheel.ports import Change, Clock
from starwheel.soroban import records
from starwheel.soroban.envelopes import Contents

LOWEST_BID = 100
LARGEST_FEE = 2**32 - 1  # A transaction's fee field is 32 bits wide.

_DAY_MS = 86_400_000


def xlm(stroops: int) -> str:
    return f"{Decimal(stroops) / STROOPS_PER_XLM:f} XLM"


def wanted_bid(going_bid: int, misses: int) -> int:
    """The going rate, doubled for each of the call's transactions that was left out of the ledger."""
    return max(going_bid, LOWEST_BID) << misses


def affordable_bid(wanted: int, contents: Contents, bumped: bool, limits: dict[str, int]) -> int:
    """The highest bid up to `wanted` that fits every limit. Limits are keyed by their description."""
    limit, room = min([*limits.items(), ("the most a transaction can pay", LARGEST_FEE)], key=lambda x: x[1])
    bid = (room - contents.resource_fee) // contents.bids(bumped)
    if bid < LOWEST_BID:
        least = contents.fee(LOWEST_BID, bumped)
        raise Refused(f"The fee would be {xlm(least)}, which is over {limit} ({xlm(max(room, 0))}).")
    return min(wanted, bid)


class Spending:
    """Each key's fees on each network in this UTC day. A transaction in flight counts at its full fee."""

    def __init__(self, clock: Clock, accounts: dict[str, str]) -> None:
        self._clock = clock
        self._days = {key: records.decode(text) for key, text in accounts.items() if key.startswith("spent/")}
        self._in_flight: dict[str, tuple[str, int]] = {}

    def today(self, passphrase: str, signer: str) -> int:
        record = self._days.get(_key(passphrase, signer))
        # A clock that is set back must not grant a fresh budget.
        return int(record["fees"]) if record and record["day"] >= self._day() else 0

    def room(self, call: Call) -> int:
        key = _key(*_payer(call))
        held = sum(fee for payer, fee in self._in_flight.values() if payer == key)
        return call["daily_budget"] - self.today(*_payer(call)) - held

    def hold(self, call: Call, fee: int) -> None:
        self._in_flight[call["id"]] = _key(*_payer(call)), fee

    def release(self, call: Call) -> None:
        self._in_flight.pop(call["id"], None)

    def charge(self, call: Call, fee: int) -> None:
        self._days[_key(*_payer(call))] = {"day": self._day(), "fees": self.today(*_payer(call)) + fee}

    def changes(self, call: Call) -> list[Change]:
        key = _key(*_payer(call))
        return [("accounts", key, records.encode(**self._days[key]))] if key in self._days else []

    def _day(self) -> int:
        return int(self._clock() // _DAY_MS)


def _payer(call: Call) -> tuple[str, str]:
    return call["network"]["passphrase"], call["signer"]


def _key(passphrase: str, signer: str) -> str:
    return f"spent/{signer}/{passphrase}"
