"""Looks at each payout before its time: when it is saved, each day, and each hour of its last day."""

import asyncio
from collections.abc import Callable

from starwheel.errors import Refused
from starwheel.model.actions import Payout
from starwheel.model.definition import Definition
from starwheel.model.ids import JobId
from starwheel.model.payments import Payment, outlay_of
from starwheel.model.readings import Assessment
from starwheel.model.reasons import Paying, Reason, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.words import shortened
from starwheel.monitoring.digests import News, brief
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.payouts.assessor import Assessor
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.scheduler.tokens import Tokens
from starwheel.schedules import to_iso
from starwheel.schedules.instants import DAY, HOUR, MINUTE

#: A treasury may need several people's signatures for a new allowance.
ALLOWANCE_NOTICE_MS = 14 * DAY

_AFTER_OUTAGE_MS = 5 * MINUTE
_SETTLE_MS = 1_000


class Lookahead:
    def __init__(
        self,
        state: SchedulerState,
        writer: Writer,
        slices: Slices,
        background: Background,
        tokens: Tokens,
        assessor: Assessor,
        tell: Callable[[News], None],
    ) -> None:
        self._state = state
        self._writer = writer
        self._slices = slices
        self._background = background
        self._tokens = tokens
        self._assessor = assessor
        self._tell = tell
        self._watched: dict[JobId, tuple[Definition, int]] = {}  # As it was, and for which time.
        self._looked: dict[JobId, int] = {}  # When.
        self._one_at_a_time = asyncio.Lock()

    def follow(self, job: LiveJob) -> None:
        """It may have changed."""
        if not isinstance(job.definition.action, Payout) or job.run:
            return
        coming = job.coming if job.state == "active" and not job.held else None
        before = self._watched.get(job.id)
        if coming is None:
            self._watched.pop(job.id, None)
            self._warn(job, None)
        elif before is None or before[0] is not job.definition or before[1] != coming:
            watched = self._watched[job.id] = job.definition, coming
            # One that runs often has just been looked at by its own run, but for its allowance's end.
            is_frequent = before and before[0] is job.definition and coming - before[1] <= HOUR
            is_fresh = is_frequent and self._background.clock() - self._looked.get(job.id, 0) < DAY
            self._look_after(HOUR if is_fresh else 0, job, watched)
            outlasts_the_run = job.forewarning and job.forewarning.code is Paying.ALLOWANCE_ENDS
            if before and before[1] != coming and not outlasts_the_run:
                self._warn(job, None)

    def reconsider(self, job_id: JobId | None = None) -> None:
        """Something has happened that may have ended a danger, for one job or for any."""
        for each in self._watched.keys() & [job_id] if job_id else list(self._watched):
            job, (definition, coming) = self._state.jobs.get(each), self._watched[each]
            if job and job.forewarning:
                watched = self._watched[each] = definition, coming
                self._look_after(_SETTLE_MS, job, watched)

    async def check(self, definition: Definition, replacing: JobId | None) -> Assessment:
        """On demand. If that is a job as it stands, its warning is brought up to date."""
        job, now = self._state.jobs.get(replacing) if replacing else None, self._background.clock()
        is_saved = job is not None and job.definition == definition
        coming = job.coming if job and is_saved else definition.trigger.times.next_after(now)
        found, holder = await self._assess(definition, replacing, coming or now)
        if job and is_saved and coming and self._watched.get(job.id) == (definition, coming):
            self._warn(job, self._danger(found, holder, coming))
        return found

    def _look_after(self, delay_ms: int, job: LiveJob, watched: tuple[Definition, int]) -> None:
        self._background.after(delay_ms, lambda: self._background.spawn(self._look(job, watched)))

    async def _look(self, job: LiveJob, watched: tuple[Definition, int]) -> None:
        definition, coming = watched
        async with self._one_at_a_time:
            if not self._is_current(job, watched):
                return
            try:
                danger = self._danger(*await self._assess(definition, job.id, coming), coming)
            except Refused as refusal:
                danger = Paying.AHEAD(reason_of(refusal), at=coming)
        if not self._is_current(job, watched):
            return
        left, is_down = coming - self._background.clock(), danger is not None and is_outage(danger)
        if left > 0 and not is_down:
            self._looked[job.id] = self._background.clock()
            self._warn(job, danger)
        if left > 0:
            again = _AFTER_OUTAGE_MS if is_down else HOUR if left <= DAY else min(left - DAY, DAY)
            self._look_after(again, job, watched)

    def _is_current(self, job: LiveJob, watched: tuple[Definition, int]) -> bool:
        if job.ended:  # Nothing tells of one that has been deleted.
            self._watched.pop(job.id, None)
            self._looked.pop(job.id, None)
        return self._watched.get(job.id) is watched

    async def _assess(self, definition: Definition, job: JobId | None, at: int) -> tuple[Assessment, str]:
        action = definition.action
        assert isinstance(action, Payout)
        token = await self._tokens.require(definition.payer.network, action.token)
        payments = await self._assessor.payments(definition, token, action.payees)
        others = await self._due_by(at, definition.payer.network, payments[0], job)
        return await self._assessor.assess(definition, payments, others, at), payments[0].holder

    async def _due_by(self, at: int, network: str, like: Payment, own: JobId | None) -> int:
        """What other jobs will have taken of the same holder's tokens."""
        due, settings = 0, self._state.settings
        async for job in self._slices.paced(self._state.active()):
            is_other = job.id != own and job.definition.payer.network == network
            outlay = outlay_of(job.definition, settings) if is_other else None
            if outlay and (outlay.token.contract, outlay.holder) == (like.token.contract, like.holder):
                first, until = job.coming, job.within_end(at)
                coming = 1 + job.timetable.count(first, until) if first is not None and first <= until else 0
                due += outlay.units * (min(coming, job.runs_to_fund) + len(job.backlog))
        return due

    def _danger(self, found: Assessment, holder: str, coming: int) -> Reason | None:
        expires, now = found.holding.expires, self._background.clock()
        ends = Paying.ALLOWANCE_ENDS(holder=shortened(holder), at=expires) if expires else None
        # An allowance that ends too soon goes first, since it needs the longer notice.
        if cause := ends if expires and expires <= coming else found.shortage:
            return Paying.AHEAD(cause, at=coming)
        if found.obstacles:
            first = next(iter(found.obstacles.values()))
            return Paying.AHEAD(Paying.CANNOT_RECEIVE(first, count=len(found.obstacles)), at=coming)
        return ends if expires and expires - now <= ALLOWANCE_NOTICE_MS else None

    def _warn(self, job: LiveJob, danger: Reason | None) -> None:
        """The page shows it at once. It is an alert once it is near, since the funds may be on their way."""
        now, told = self._background.clock(), job.told_ahead
        kind = _kind_of(danger) if danger and _is_near(danger, now) else ""
        if kind and kind != told:
            self._tell(News(to_iso(now), False, brief(danger), [job.definition.name], 1, ahead=True))
        if (_steady(danger), kind) != (_steady(job.forewarning), told):
            job.forewarning, job.told_ahead = danger, kind
            self._writer.save(job)


def _is_near(danger: Reason, now: int) -> bool:
    ends = danger.find(Paying.ALLOWANCE_ENDS)
    if ends and ends.data["at"] - now <= ALLOWANCE_NOTICE_MS:
        return True
    notice = ALLOWANCE_NOTICE_MS if danger.find(Paying.ALLOWANCE_SHORT) else DAY
    return bool(danger.data["at"] - now <= notice)


def _kind_of(danger: Reason) -> str:
    cause = danger.because or danger
    return f"{cause.code.name} {cause.data.get('count', '')}".strip()  # One more such payee is news.


def _steady(danger: Reason | None) -> object:
    """The time at which an allowance ends is an estimate, which moves a little at each look."""
    return danger and (danger.code if danger.find(Paying.ALLOWANCE_ENDS) else danger)
