"""Each key's fees and tokens on each network in this UTC day. What is in flight counts in full."""

from dataclasses import replace

from starwheel.model.call import Order
from starwheel.model.codec import decode, encode
from starwheel.model.ids import CallId
from starwheel.model.tables import SPENT, DailySpending, spent_key
from starwheel.ports import Change, Clock, Storage
from starwheel.schedules.instants import DAY


class Spending:
    def __init__(self, clock: Clock, days: dict[str, DailySpending]) -> None:
        self._clock = clock
        self._days = days
        self._in_flight: dict[CallId, tuple[str, int]] = {}
        self._tokens_in_flight: dict[CallId, tuple[str, dict[str, int]]] = {}

    @classmethod
    async def load(cls, storage: Storage, clock: Clock) -> "Spending":
        records = (await storage.read("accounts")).items()
        return cls(
            clock, {key: decode(text, DailySpending) for key, text in records if key.startswith(SPENT)}
        )

    def today(self, passphrase: str, address: str) -> int:
        return self._today(spent_key(passphrase, address)).fees

    def room(self, order: Order) -> int:
        payer = _payer(order)
        held = sum(fee for holder, fee in self._in_flight.values() if holder == payer)
        return order.daily_budget - self._today(payer).fees - held

    def hold(self, order: Order, fee: int) -> None:
        self._in_flight[order.id] = _payer(order), fee

    def release(self, order: Order) -> None:
        self._in_flight.pop(order.id, None)

    def tokens_used(self, passphrase: str, address: str, contract: str) -> int:
        payer = spent_key(passphrase, address)
        held = (tokens for holder, tokens in self._tokens_in_flight.values() if holder == payer)
        return sum(tokens.get(contract, 0) for tokens in (self._today(payer).tokens, *held))

    def tokens_used_besides(self, order: Order, contract: str) -> int:
        _, own = self._tokens_in_flight.get(order.id, ("", {}))
        return self.tokens_used(order.network.passphrase, order.address, contract) - own.get(contract, 0)

    def hold_tokens(self, order: Order, tokens: dict[str, int]) -> None:
        if tokens:
            self._tokens_in_flight[order.id] = _payer(order), tokens

    def release_tokens(self, order: Order) -> None:
        self._tokens_in_flight.pop(order.id, None)

    def charge(self, order: Order, fee: int = 0, tokens: dict[str, int] | None = None) -> None:
        if fee or tokens:
            so_far = self._today(payer := _payer(order))
            self._days[payer] = replace(so_far.plus(fee, tokens), day=self._day())

    def raise_to(self, days: dict[str, DailySpending]) -> None:
        for payer, day in days.items():
            self._days[payer] = day.at_least(self._days.get(payer, day))

    def changes(self, order: Order) -> list[Change]:
        payer = _payer(order)
        return [Change("accounts", payer, encode(self._days[payer]))] if payer in self._days else []

    def _today(self, payer: str) -> DailySpending:
        record = self._days.get(payer)
        # A clock that is set back must not grant a fresh budget.
        return record if record and record.day >= self._day() else DailySpending(self._day(), 0)

    def _day(self) -> int:
        return int(self._clock() // DAY)


def _payer(order: Order) -> str:
    return spent_key(order.network.passphrase, order.address)
