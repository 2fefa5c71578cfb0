"""Restoring and extending a contract's instance, code and data, and pricing the next time.

Each transaction is planned from the ledger as it is, so what has landed is never paid for again.
"""

from dataclasses import asdict, dataclass, field, replace

from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive
from starwheel.model.codec import from_data
from starwheel.model.coverage import MAX_NAMED, MAX_TOUCHED, check_args
from starwheel.model.lifetimes import days_for
from starwheel.model.reasons import Fault
from starwheel.model.upkeep import Finding, Lifetime, Shortage
from starwheel.schedules.instants import DAY
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import USUAL_LEDGER_S, Entries
from starwheel.soroban.transactions import fees
from starwheel.soroban.transactions.contracts import wasm_hash_of
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners import rent
from starwheel.soroban.transactions.planners.chores import Aims, Chore, chores_for, next_batch, within
from starwheel.soroban.transactions.planners.coverage import (
    Coverage,
    Kept,
    Wanted,
    find_coverage,
    kept_in,
    look_up,
)
from starwheel.soroban.transactions.planners.planner import Plan, Planner
from starwheel.soroban.transactions.planners.simulation import Simulator
from starwheel.soroban.transactions.terms import ARCHIVAL, LIMITS, TIMING, Terms, terms_in

_BID_ROOM = 2 * fees.LOWEST_BID * fees.GENEROSITY  # Data leaves this much for a transaction's bid.
_CLOSE_CALL = 100  # Ledgers. An entry with fewer may expire before its extension lands, which then skips it.


@dataclass(frozen=True, slots=True)
class _Done:
    """By the call's transactions so far."""

    found: dict[str, int] = field(default_factory=dict)  # The ledgers that each of their entries had left.
    restored: list[str] = field(default_factory=list)
    extended: list[str] = field(default_factory=list)

    def after(self, batch: list[Chore]) -> "_Done":
        lives = {each.entry.key: each.entry.left for each in batch}
        if batch[0].restores:
            extended = [key for key in self.extended if key not in lives]
            return _Done(lives | self.found, [*self.restored, *lives], extended)
        return _Done(lives | self.found, self.restored, [*self.extended, *lives])


@dataclass(frozen=True, slots=True)
class _Survey:
    coverage: Coverage
    entries: list[Kept]
    rents: dict[str, rent.Rent]
    aims: Aims
    per_day: float  # Ledgers.
    done: _Done


class KeepAlivePlanner(Planner[KeepAlive]):
    max_steps = 2 * (2 + MAX_NAMED + MAX_TOUCHED)  # At worst, a restore and an extension for each entry.

    _coverage: Coverage | None = None

    async def plan(self, node: Node) -> Plan:
        operation, address = self._operation, self._address
        check_args(operation.args)
        own = [Wanted(ledger.instance_key(operation.contract), "instance")]
        if wasm_hash := await wasm_hash_of(node, operation.contract):
            own.append(Wanted(ledger.code_key(wasm_hash), "code"))
        keys = [*(each.key for each in own), ledger.account_key(address), ARCHIVAL, TIMING, *LIMITS]
        found = await node.entries(keys)
        terms, entries = terms_in(found), kept_in(found, own)
        per_day = DAY / (terms.ledger_ms or USUAL_LEDGER_S * 1_000)
        aims = self._aims(terms, per_day)
        if len(entries) < len(own):
            raise TransientError(Fault.RPC_WITHHELD_CODE())

        if self._coverage is None or self.memo is None:  # Until it has begun, a call may wait for days.
            self._coverage = await find_coverage(node, self._specs, self._footprints, operation, self._order)
        entries += await look_up(node, self._coverage.data)
        simulator = Simulator(node, self._specs, address, operation.contract)
        rents = await rent.rents_of(
            simulator, address, entries, found.ledger, aims.restored_to, terms.max_life - 1
        )
        done = from_data(self.memo, _Done) if self.memo else _Done()
        survey = _Survey(self._coverage, entries, rents, aims, per_day, done)

        short_of, room = self._room(found)
        chores = within(chores_for(entries, aims, rents, set(done.extended)), room)
        while batch := next_batch(chores, terms):
            contents = await self._transaction(simulator, batch, aims)
            if batch[0].entry.is_own or contents.resource_fee <= room:
                return _plan(contents, batch, chores, done, _finding(survey, chores, short_of))
            dropped = {each.entry.key for each in batch[len(batch) // 2 :]}  # The estimates were too low.
            chores = [replace(each, paid=False) if each.entry.key in dropped else each for each in chores]
        return Plan(None, asdict(_finding(survey, chores, short_of)))

    def _aims(self, terms: Terms, per_day: float) -> Aims:
        """A default gives way to the network's limit."""
        given, gap_days, longest = self._operation.days, self._operation.gap_days, terms.max_life - 1
        threshold, extend_to = (round(each * per_day) for each in days_for(given, gap_days))
        if terms.max_life and extend_to > longest:
            if "extend_to_days" in given:
                message = f"This network extends entries to {longest // per_day:.0f} days at most."
                raise Refused(message, "extend_to_days")
            extend_to = longest
        return Aims(
            min(threshold, extend_to), extend_to, max(terms.min_persistent - 1, 0), gap_days * per_day
        )

    def _room(self, found: Entries) -> tuple[Shortage, int]:
        """The tightest limit. Data never makes the call wait, which would hold up the job's next runs."""
        limits: dict[Shortage, int] = {"ceiling": self.room.ceiling, "budget": self.room.budget}
        if account := ledger.account_in(found, self._address):
            limits["funds"] = account.spendable
        tightest = min(limits, key=limits.__getitem__)
        return tightest, limits[tightest] - _BID_ROOM

    async def _transaction(self, simulator: Simulator, batch: list[Chore], aims: Aims) -> Contents:
        keys = [each.entry.key for each in batch]
        if batch[0].restores:
            return await rent.restoration(simulator, self._address, keys)
        return (await rent.extension(simulator, self._address, keys, aims.extend_to))[0]


def _plan(contents: Contents, batch: list[Chore], chores: list[Chore], done: _Done, finding: Finding) -> Plan:
    paid = [each for each in chores if each.paid]
    rest = {each.entry.key: each.fee for each in paid} | {
        each.entry.key: each.fee - each.first_fee for each in batch
    }
    own_rest = sum(rest[each.entry.key] for each in paid if each.entry.is_own)
    return Plan(
        contents,
        asdict(finding),
        # What was left unpaid is looked at again, since less is charged than offered.
        final=len(batch) == len(chores) and all(each.entry.left > _CLOSE_CALL for each in batch),
        restores=any(each.restores for each in paid),
        later_fee=own_rest,
        optional_fee=sum(rest.values()) - own_rest,
        memo=asdict(done.after(batch)),
    )


def _finding(survey: _Survey, chores: list[Chore], short_of: Shortage) -> Finding:
    """As things will stand once the chores that can be paid for are done."""
    aims, rents, done, coverage = survey.aims, survey.rents, survey.done, survey.coverage
    by_key = {each.entry.key: each for each in chores}
    restored = set(done.restored)
    extended = set(done.extended)
    lifetimes, own_left = [], []
    for entry in survey.entries:
        key, part, spelled, named = entry.wanted
        chore = by_key.get(key)
        restores, extends = (chore.restores, chore.extends) if chore and chore.paid else (False, False)
        left = aims.extend_to if extends else aims.restored_to if restores else entry.left
        own_left += [left] if entry.is_own else []
        lifetimes.append(
            Lifetime(
                part,
                spelled,
                named,
                days_found=_days(done.found.get(key, entry.left), survey.per_day),
                days_left=_days(left, survey.per_day),
                restored=restores or key in restored,
                extended=extends or key in extended,
                unpaid=bool(chore and not chore.paid),
                yearly_rent=rents[key].charged(365 * survey.per_day) if key in rents else None,
            )
        )
    own = [rents[each.key] for each in survey.entries if each.is_own and each.key in rents]
    data = [each.key for each in survey.entries if not each.is_own and each.key in rents]
    is_priced, unpaid = len(own) == len(own_left), [each.fee for each in chores if not each.paid]
    # Temporary data that has expired while the call was at work.
    present = {each.key for each in survey.entries}
    gone = [
        Lifetime("missing", each.spelled, True)
        for each in coverage.data
        if each.named and each.key not in present
    ]
    return Finding(
        extended=any(each.extended for each in lifetimes),
        restored=any(each.restored for each in lifetimes[: len(own_left)]),
        days_left=min(each.days_left for each in lifetimes),
        own_seconds_left=round(min(own_left) / survey.per_day * 86_400),
        extension_fee=sum(map(aims.usual_fee, own)) if is_priced else None,
        restore_fee=sum(map(aims.restore_fee, own)) if is_priced else None,
        data_fee=sum(
            max(aims.usual_fee(rents[key]), by_key[key].fee if key in by_key else 0) for key in data
        ),
        unpaid_fee=sum(unpaid),
        short_of=short_of if unpaid else None,
        yearly_rent=sum(each.yearly_rent or 0 for each in lifetimes)
        if len(rents) == len(lifetimes)
        else None,
        left_out=coverage.left_out,
        unsimulated=coverage.unsimulated,
        entries=[*lifetimes, *coverage.absent, *gone],
    )


def _days(ledgers: int, per_day: float) -> float:
    """Only an archived entry has 0."""
    return max(round(ledgers / per_day, 1), 0.1) if ledgers else 0
