"""A backup's runs, calls, audit trail and spending as changes to storage, without what is there already."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from starwheel.model import tables
from starwheel.model.backup import Backup, Spent
from starwheel.model.call import Call
from starwheel.model.codec import decode, encode
from starwheel.model.definition import MAX_SERVICE_JOBS
from starwheel.model.ids import JobId, RunId
from starwheel.model.life import TROUBLE
from starwheel.model.run import Run
from starwheel.model.settings import Settings
from starwheel.model.tables import DailySpending
from starwheel.ports import Change, Storage
from starwheel.scheduler.live import LiveRun
from starwheel.scheduler.persistence.history import History
from starwheel.scheduler.restoring.records import knowledge, renumbered, with_calls
from starwheel.scheduler.slices import Slices
from starwheel.schedules.instants import DAY


@dataclass(slots=True)
class NewHistory:
    changes: list[Change] = field(default_factory=list)
    # Those of the runs that clients or retries need at once.
    announced: list[LiveRun] = field(default_factory=list)
    replaced: list[RunId] = field(default_factory=list)
    # Replaced by a run with another id, and perhaps flagged.
    moved: list[RunId] = field(default_factory=list)
    spent: dict[str, DailySpending] = field(default_factory=dict)  # The records that rise, by `spent_key`.
    unheard_of: list[Call] = field(default_factory=list)  # Of runs that were not here.
    runs: int = 0
    calls: int = 0
    audit: int = 0


class HistoryJoiner:
    def __init__(self, storage: Storage, history: History, slices: Slices) -> None:
        self._storage = storage
        self._history = history
        self._slices = slices

    async def earlier_ids(self, backup: Backup) -> dict[JobId, JobId]:
        """The ids under which jobs' runs are here already. Those jobs may have been renamed or deleted."""
        oldest: dict[JobId, Run] = {}
        newest: dict[JobId, Run] = {}
        async for run in self._slices.paced(backup.runs.values()):
            oldest[run.job] = min(oldest.get(run.job, run), run, key=lambda each: each.at)
            newest[run.job] = max(newest.get(run.job, run), run, key=lambda each: each.at)
        found: dict[JobId, JobId] = {}
        by_instant: dict[int, dict[object, JobId]] = {}
        async for run in self._slices.paced([*oldest.values(), *newest.values()]):
            if run.at not in by_instant:
                within = tables.runs_of(None, "", run.at, run.at, None)
                texts = await self._storage.scan("runs", within, 2 * MAX_SERVICE_JOBS)
                held = [decode(text, Run) async for text in self._slices.paced(texts)]
                by_instant[run.at] = {_likeness(each): each.job for each in held}
            if job := by_instant[run.at].get(_likeness(run)):
                found[run.job] = job
        return found

    async def join(
        self, backup: Backup, ids: Mapping[JobId, JobId], earlier: Mapping[JobId, JobId], now: int
    ) -> NewHistory:
        """`earlier` has the id of each job that may have runs here."""
        new = NewHistory()
        async for record in self._slices.paced(backup.runs.values()):
            job = backup.jobs.get(record.job)
            if not (job and job.run and job.run.id == record.id):  # Otherwise it was being retried.
                run = with_calls(renumbered(record, ids[record.job], ids), backup.calls_of(record))
                is_unseen = run.state in TROUBLE and (run.ended or 0) > backup.settings.dismissed_until
                is_needed = is_unseen or (job is not None and record.id in job.retries)
                await self._join_run(new, run, earlier.get(record.job), is_needed)
        async for entry in self._slices.paced(backup.audit.values()):
            if not await self._storage.get("audit", entry.key):
                new.changes.append(Change("audit", entry.key, encode(entry)))
                new.audit += 1
        for spent in backup.spent:
            if spent.day == now // DAY:
                await self._join_spending(new, spent, backup.settings)
        return new

    async def _join_spending(self, new: NewHistory, spent: Spent, settings: Settings) -> None:
        """The two records may count the same calls, so only those that are new here are added."""
        fees, tokens = 0, Counter[str]()
        async for call in self._slices.paced(new.unheard_of):
            if _counts_in(spent, call, settings):
                fees += call.fee
                if call.payment and not call.had_no_effect:
                    tokens[call.payment.token.contract] += call.payment.units
        key, nothing = tables.spent_key(spent.passphrase, spent.address), DailySpending(spent.day, 0)
        stored = await self._storage.get("accounts", key)
        held = nothing.at_least(decode(stored, DailySpending)) if stored else nothing
        added = held.plus(min(fees, spent.fees), tokens & Counter(spent.tokens))
        if (joined := added.at_least(DailySpending(spent.day, spent.fees, spent.tokens))) != held:
            new.spent[key] = joined
            new.changes.append(Change("accounts", key, encode(joined)))

    async def _join_run(self, new: NewHistory, run: LiveRun, earlier: JobId | None, is_needed: bool) -> None:
        held = await self._history.run(RunId(earlier, run.id.occasion)) if earlier else None
        if held and (held.state in ("running", "asking") or knowledge(held) >= knowledge(run.as_record())):
            if held.id == run.id:
                return
            calls = await self._history.calls(held.id, 0, held.tally.calls) if held.tally else []
            run = with_calls(renumbered(held, run.job, {}), calls)  # It follows its job to the new id.
        if held:
            new.replaced.append(held.id)
            new.changes += _removal(held)
        else:
            new.unheard_of += run.calls
        new.changes += _filing(run)
        new.runs, new.calls = new.runs + 1, new.calls + len(run.calls)
        was_trouble = held is not None and held.state in TROUBLE
        if held and was_trouble and held.id != run.id:
            new.moved.append(held.id)
        if is_needed or run.doubted or was_trouble or not new.announced:  # One tells them to read afresh.
            new.announced.append(run)


def _filing(run: LiveRun) -> list[Change]:
    calls = [tables.call_change(run.id, call.position, call) for call in run.calls]
    return [*calls, tables.run_change(run.id, run.as_record())]


def _removal(run: Run) -> list[Change]:
    calls = [tables.call_change(run.id, each, None) for each in range(run.tally.calls if run.tally else 0)]
    return [*calls, tables.run_change(run.id, None)]


def _likeness(run: Run) -> object:
    return run.app, run.name, run.id.occasion, run.ended


def _counts_in(spent: Spent, call: Call, settings: Settings) -> bool:
    sent_at = call.outcome.sent_at if call.outcome and call.outcome.sent_at else call.due
    key = settings.keys.get(call.payer.key)
    if key is None or sent_at // DAY != spent.day:
        return False
    return (key.address, settings.networks.get(call.payer.network)) == (spent.address, spent.passphrase)
