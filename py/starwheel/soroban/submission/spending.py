"""Each key's fees on each network in this UTC day. A transaction in flight counts at its full fee."""

from dataclasses import dataclass

from starwheel.model.call import Order
from starwheel.model.codec import decode, encode
from starwheel.model.ids import CallId
from starwheel.model.tables import SPENT
from starwheel.ports import Change, Clock, Storage

_DAY_MS = 86_400_000


@dataclass(frozen=True, slots=True)
class DailyFees:
    day: int  # Since the epoch.
    fees: int


class Spending:
    def __init__(self, clock: Clock, days: dict[str, DailyFees]) -> None:
        self._clock = clock
        self._days = days
        self._in_flight: dict[CallId, tuple[str, int]] = {}

    @classmethod
    async def load(cls, storage: Storage, clock: Clock) -> "Spending":
        records = (await storage.read("accounts")).items()
        return cls(clock, {key: decode(text, DailyFees) for key, text in records if key.startswith(SPENT)})

    def today(self, passphrase: str, address: str) -> int:
        return self._today(_record_key(passphrase, address))

    def room(self, order: Order) -> int:
        payer = _payer(order)
        held = sum(fee for holder, fee in self._in_flight.values() if holder == payer)
        return order.daily_budget - self._today(payer) - held

    def hold(self, order: Order, fee: int) -> None:
        self._in_flight[order.id] = _payer(order), fee

    def release(self, order: Order) -> None:
        self._in_flight.pop(order.id, None)

    def charge(self, order: Order, fee: int) -> None:
        payer = _payer(order)
        self._days[payer] = DailyFees(self._day(), self._today(payer) + fee)

    def changes(self, order: Order) -> list[Change]:
        payer = _payer(order)
        return [Change("accounts", payer, encode(self._days[payer]))] if payer in self._days else []

    def _today(self, payer: str) -> int:
        record = self._days.get(payer)
        # A clock that is set back must not grant a fresh budget.
        return record.fees if record and record.day >= self._day() else 0

    def _day(self) -> int:
        return int(self._clock() // _DAY_MS)


def _payer(order: Order) -> str:
    return _record_key(order.network.passphrase, order.address)


def _record_key(passphrase: str, address: str) -> str:
    return f"{SPENT}{address}/{passphrase}"
