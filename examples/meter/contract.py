"""The sandbox's example contract. pysoroban compiles this file to WebAssembly; Python never runs it."""

from pysoroban import (
    Address,
    Symbol,
    Topic,
    contract,
    error,
    event,
    events,
    fail,
    ledger,
    public,
    storage,
    struct,
    u32,
    u64,
)


@error
class MeterError:
    """Why the meter refused a call."""

    TooEarly = 1


@struct
class Reading:
    """One meter at one instant."""

    meter: Symbol
    at: u64


@event
class Recorded:
    """A snapshot was taken."""

    meter: Topic[Symbol]
    at: Topic[u64]
    times: u32


@contract
class Meter:
    @public
    def __constructor(self, admin: Address) -> None:
        """Names the account that may take snapshots and set the tariff."""
        storage.instance.set(Symbol("admin"), admin)

    @public
    def snapshot(self, meter: Symbol, at: u64) -> u32:
        """Records a meter at an instant, in Unix seconds. Returns how often that pair has been recorded."""
        admin: Address = storage.instance.get_address(Symbol("admin"))
        admin.require_auth()
        # Deliberately not idempotent, so that a call that lands twice shows as a 2.
        reading: Reading = Reading(meter, at)
        times: u32 = u32(1)
        if storage.persistent.has(reading):
            times = storage.persistent.get_u32(reading) + u32(1)
        storage.persistent.set(reading, times)
        events.publish(Recorded(meter, at, times))
        return times

    @public
    def count(self, meter: Symbol, at: u64) -> u32:
        """Returns how often a meter has been recorded at an instant."""
        reading: Reading = Reading(meter, at)
        if storage.persistent.has(reading):
            return storage.persistent.get_u32(reading)
        return u32(0)

    @public
    def recalculate_tariff(self, rate: u32, opens_at: u64) -> u32:
        """Sets the tariff and returns it. Refuses with TooEarly before opens_at, in Unix seconds."""
        admin: Address = storage.instance.get_address(Symbol("admin"))
        admin.require_auth()
        if ledger.timestamp() < opens_at:
            fail(MeterError.TooEarly)
        storage.instance.set(Symbol("tariff"), rate)
        return rate
