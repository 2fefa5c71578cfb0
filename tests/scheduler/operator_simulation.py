"""A hurried operator among the faults, on the real scheduler and submitter. One seed drives both.

Each call is a snapshot whose arguments are its job, its step and its run's time, so the model ledger alone
says what has been paid.
"""

import asyncio
import random
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from starwheel import CallFailed, Refused
from starwheel.api import commands
from starwheel.api.queries import Foresee
from starwheel.model.codec import encode
from starwheel.model.foresight import doubt_about_running
from starwheel.model.ids import RunId
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Done, Doubt, reason_of
from starwheel.schedules import to_iso
from support.model_network import XLM
from support.networked import NetworkedWorld
from support.virtual import run_virtual
from support.world import MINUTE, SECOND, START

KINDS = ["contract", "limited", "once", "payroll", "resuming", "task"]
ACTS = ["pause", "resume", "resume", "resume", "run_now", "skip_next", "cancel", "acknowledge"]
STATE_AFTER = {
    Done.PAUSED: {"paused"},
    Done.RESUMED: {"active"},
    Done.RESUMED_BUT_HELD: {"active"},
    Done.RESUMED_TO_ASK: {"active"},
    Done.RESUMED_TO_END: {"done", "failed", "deleted"},
    Done.CANCELLED: {"cancelled"},
    Done.DELETED: {"deleted"},
}
#: The only words that a time may be passed over with, in silence.
SKIPS = ("operator", "paused", "cancelled", "deleted", "moved", "had not finished")


@dataclass
class Plan:
    """The checker's own account of a job: what its schedule and the operator have named."""

    name: str
    kind: str
    first: int
    period: int
    named: set = field(default_factory=set)  # Besides its schedule: by Run now, or by a new time.
    skipped: set = field(default_factory=set)
    made_up: int = 0  # Times that the operator has agreed to retry despite a doubt.
    repeats: int = 0  # How often the operator has agreed to pay a one-off again.
    by_hand: set = field(default_factory=set)

    @property
    def meters(self):
        return [f"{self.name}_{step}" for step in "abc"] if self.kind in KINDS[3:] else [self.name]

    def is_scheduled(self, at):
        return (
            at == self.first
            if self.kind == "once"
            else at >= self.first and (at - self.first) % self.period == 0
        )

    def fields(self, chance):
        fields = {"name": self.name, "app": "sim", "schedule": f"every {self.period}ms", "start": self.first}
        fields["missed"] = chance.choice(["latest", "skip", "all", "ask"])
        if self.kind in ("once", "task"):
            fields |= {"schedule": to_iso(self.first), "start": None}
        if self.kind in KINDS[3:]:
            return fields | {"kind": "handler", "function": self.kind, "args": [self.name, self.period]}
        call = {"contract": "meter", "function": "snapshot", "args": {"meter": self.name, "at": "{{at_ms}}"}}
        return fields | call | {"max_runs": 3 if self.kind == "limited" else None}


async def payroll(job, name, period):
    for step in "abc":
        with suppress(*[CallFailed] * (step == "b")):
            at = round(job.at().timestamp() * SECOND)
            await job.invoke("meter", "snapshot", {"meter": f"{name}_{step}", "at": at})


async def resuming(job, name, period):
    await payroll(job, name, period)


async def task(job, name, period):
    job.again_in("seconds", period // SECOND)
    await payroll(job, name, period)


def register(apps):
    for handler in (payroll, resuming, task):
        apps.app("sim").handler(resume=handler is resuming)(handler)


class Simulation:
    def __init__(self, seed, home):
        self.chance = chance = random.Random(seed)
        self.world = home(ledger_s=1, beats=True)
        self.world.model.needs_auth = seed % 4 == 3  # A nonce would hide what the scheduler gets wrong.
        self.world.handlers = register
        self.seen = Counter()
        self.came_unpaused = set()  # Names and times that were overdue while their job was not paused.
        self.plans = {}
        for number, kind in enumerate([*KINDS, "once", "contract"]):
            first = START + chance.randrange(60, 2_400 if kind == "once" else 300) * SECOND
            self.plans[f"j{number}"] = Plan(f"j{number}", kind, first, chance.choice([4, 7, 15]) * MINUTE)

    @property
    def state(self):
        return self.world.page.state

    @property
    def in_service(self):
        return self.state.settings.declared is not None

    async def live(self, rounds):
        world, chance = self.world, self.chance
        await world.load()
        urls = {"heartbeat_url": "https://ping.invalid", "webhook_url": "https://hook.invalid"}
        await (world.set_alerts(**urls) if self.in_service else world.command("set_alerts", **urls))
        for plan in self.plans.values():
            await world.command("create", job=plan.fields(chance))
        for _ in range(rounds):
            await self.go_to_a_bad_moment()
            await chance.choice([self.crash, self.hinder, self.meddle, self.meddle, self.meddle])()
        await self.calm()
        self.check_accounts()
        self.seen["runs"] = len(world.records)
        await self.restore()
        world.crash()
        self.check_ledger()
        assert not world.faults

    async def go_to_a_bad_moment(self):
        now = self.world.now()
        coming = [at for job in self.state.active() if (at := job.coming) and at > now] or [now + MINUTE]
        await self.world.run(
            max(min(coming) - now + self.chance.choice([-2_000, -1, 0, 5, 700, 1_500, 3_000]), 0)
        )

    # Faults

    async def crash(self):
        world = self.world
        if self.in_service and self.chance.random() < 0.5:
            await world.stop()
        world.crash_at_write = (world.writes + self.chance.randint(1, 6), self.chance.random() < 0.5)
        await world.run(5 * SECOND)
        world.crash_at_write = None
        world.crash()
        await world.run(self.chance.choice([0, 40 * SECOND, 20 * MINUTE]))
        await world.load()

    async def hinder(self):
        world, chance = self.world, self.chance
        fault = chance.choice(["outage", "lock", "budget", "refusals"])
        began, posts = world.now(), len(world.outside.posts)
        # An alert whose end has not been told yet stands for the same trouble come again.
        was_well = not (self.is_hindered() or world.page.leader._conditions.unsettled)
        await self.set_fault(fault, True)
        for _ in range(chance.choice([0, 2])):
            await world.run(chance.randrange(4 * MINUTE))
            await self.meddle()
        await world.run(chance.choice([30 * SECOND, 6 * MINUTE, 20 * MINUTE]))
        await self.check_health(fault, began, posts if was_well else 0)
        await self.set_fault(fault, False)

    async def set_fault(self, fault, on):
        world = self.world
        match fault:
            case "outage":
                world.set_outage(on)
            case "budget":
                await world.command("set_budget", key="operator", stroops=1 if on else 1_000 * XLM)
            case "refusals":
                world.model.faults.stale_simulation = 0.8 * on
            case "lock":
                prospects = None if on else await world.send(Foresee("lock", key="operator"))
                world.keys.locked = on
                world.page.leader.set_unlocked(frozenset() if on else frozenset({world.operator}))
                if not (on or self.in_service):  # There a key comes back only with a start.
                    await self.check_released(prospects)

    def is_hindered(self):
        """By what can be seen from outside a job: a run that has been at work for minutes, or none at all."""
        now, jobs = self.world.now(), self.state.listed()
        stuck = [job for job in jobs if job.run and now - (job.run.started or now) > 3 * MINUTE]
        overdue = [
            job for job in self.state.active() if not job.run and now - (job.next_at or now) > 3 * MINUTE
        ]
        stopped = [
            job for job in jobs if (job.state == "failed" or job.stopped_by_fault) and not job.acknowledged
        ]
        return stuck + overdue + stopped

    async def check_health(self, fault, began, posts):
        world = self.world
        if not (hindered := self.is_hindered()):
            return
        await world.run(MINUTE)
        pings = world.outside.pings
        await world.run(3 * MINUTE)
        if set(hindered) & set(self.is_hindered()):
            self.seen["unhealthy"] += 1
            assert world.outside.pings == pings, f"the heartbeat went on during {fault} since {began}"
            assert await world.command("health"), f"healthy during {fault}"
            assert len(world.outside.posts) > posts, f"no alert of {fault}"

    # The operator

    async def meddle(self):
        ways = [
            self.act,
            self.act,
            self.act_in_bulk,
            self.retry,
            self.retry,
            self.decide,
            self.edit,
            self.pause_all,
        ]
        for _ in range(self.chance.randint(1, 3)):
            now = self.world.now()
            self.came_unpaused |= {
                (job.definition.name, job.coming) for job in self.state.active() if (job.coming or now) < now
            }
            if self.state.listed():
                await self.chance.choice(ways)()

    async def act(self):
        job = self.chance.choice(self.state.listed())
        action = "delete" if self.chance.random() < 0.02 else self.chance.choice(ACTS)
        # One who has read the question agrees to pay an ended job again only now and then.
        confirmed = self.chance.random() < 0.3 and (
            action == "resume" or doubt_about_running(job) is not None
        )
        for _ in range(self.chance.choice([1, 2])):  # A double click.
            await self.carry_out(action, [job], confirmed)

    async def act_in_bulk(self):
        action = self.chance.choice([each for each in ACTS if each != "cancel" or self.chance.random() < 0.1])
        await self.carry_out(action, self.state.listed(), False)

    async def carry_out(self, action, jobs, confirmed):
        world, ids = self.world, [job.id for job in jobs]
        prospects = await world.send(Foresee("pause", ids)) if action == "resume" else None
        before = {job.id: (encode(job, JobRecord), job.ended, job.last_run) for job in jobs}
        reports = world.begin("act", action=action, ids=ids, confirmed=confirmed)
        for job, report in zip(jobs, reports, strict=True):
            self.check_report(job, report, *before[job.id], confirmed)
        if prospects is not None:
            await self.check_released(prospects, {report.job for report in reports if report.changed})
        await world.run(1)

    def check_report(self, job, report, text, had_ended, last_run, confirmed):
        plan, said = self.plans[job.definition.name], report.said.because or report.said
        code = said.code if report.said.code is Done.CALL_IS_OUT else report.said.code
        self.seen[code if report.changed else "refused"] += 1
        assert report.changed == (encode(job, JobRecord) != text), f"{report} of {job}"
        assert not report.changed or job.state in STATE_AFTER.get(code, {job.state}), f"{report} of {job}"
        if code is Done.STARTED:
            part_paid = (
                last_run and last_run.state != "succeeded" and last_run.tally and last_run.tally.landed
            )
            assert confirmed or not (had_ended or part_paid), f"{job} is paid again unasked"
            plan.by_hand.add(job.run.at)
        elif code is Done.SKIPPED:
            plan.skipped.add(report.said.data["at"])

    async def check_released(self, prospects, among=None):
        """Whatever starts at once for a time gone by was named first."""
        named, now = {each.job: each.times for each in prospects}, self.world.now()
        busy = {job.id for job in self.state.listed() if job.run and job.run.started is not None}
        await self.world.run(0)
        for job in self.state.listed():
            if job.id not in busy and (among is None or job.id in among):
                started = [job.run.at] if job.run and not job.run.round and not job.run.by_hand else []
                going = [at for at in started + job.backlog * bool(started) if at < now - SECOND]
                self.seen["released"] += bool(going)
                assert set(going) <= set(named.get(job.id, [])), f"{going} of {job} went unsaid"

    async def retry(self):
        """Any run at all, whatever became of it."""
        runs = list(self.world.records.values())
        troubled = [run for run in runs if run["state"] not in ("succeeded", "skipped")]
        await self.retry_runs(
            self.chance.sample(runs, min(len(runs), 2)) + troubled[-self.chance.randint(1, 3) :]
        )

    async def retry_runs(self, runs):
        reports = await self.world.send(commands.Retry([RunId.parse(run["id"]) for run in runs]))
        for run, report in zip(runs, reports, strict=True):
            self.seen["retried"] += report.changed
            if isinstance(report.said.code, Doubt) and self.chance.random() < 0.5:
                [again] = await self.world.send(commands.Retry([RunId.parse(run["id"])], confirmed=True))
                self.plans[run["name"]].made_up += run["count"] * again.changed

    async def decide(self):
        for job in self.state.listed():
            if job.questions:
                choice = self.chance.choice(["skip", "latest", "all"])
                await self.world.command("decide", id=job.id, at=job.questions[0].at, choice=choice)

    async def edit(self):
        """Saves a later time for a one-off, whether or not it has fired meanwhile."""
        for job in self.state.listed():
            plan, at = self.plans[job.definition.name], self.world.now() // SECOND * SECOND + 5 * MINUTE
            if plan.kind == "once" and self.chance.random() < 0.5:
                try:
                    self.world.begin("edit", id=job.id, fields={"schedule": to_iso(at)})
                except Refused as refusal:
                    self.seen["doubted"] += isinstance(reason_of(refusal).code, Doubt)
                    if not isinstance(reason_of(refusal).code, Doubt) or self.chance.random() < 0.6:
                        continue
                    with suppress(Refused):
                        self.world.begin("edit", id=job.id, fields={"schedule": to_iso(at)}, confirmed=True)
                    plan.repeats += 1
                plan.named.add(at)
        await self.world.run(0)

    async def pause_all(self):
        await self.world.command("pause_all", paused=True)
        await self.world.run(self.chance.choice([0, 2 * SECOND, 10 * MINUTE]))
        prospects = await self.world.send(Foresee("pause_all"))
        self.world.begin("pause_all", paused=False)
        await self.check_released(prospects)

    # The end

    async def calm(self):
        await self.world.act("resume", *(job.id for job in self.state.listed()))
        await self.world.run(20 * MINUTE)
        await self.decide()
        await self.world.run(20 * MINUTE + 30_500)
        while any(job.run or job.backlog or job.retries for job in self.state.active()):
            await self.world.run(7 * SECOND)

    def check_accounts(self):
        """Every time that was due has landed whole, or is on record. None has failed for a passing cause."""
        runs = defaultdict(list)
        for run in self.world.records.values():
            runs[run["name"]].append(run)
        jobs = {job.definition.name: job for job in self.state.listed()}
        for name, plan in self.plans.items():
            landed = [set(self.world.landed_for(meter)) for meter in plan.meters]
            times, job = Counter(), jobs.get(name)
            for run in runs[name]:
                self.check_run(run, [run["at"] in each for each in landed], runs[name])
                span = range(run["at"], run.get("until", run["at"]) + 1, plan.period)
                times.update(
                    set(span) - (plan.skipped if run["count"] > 1 else set()) if not run["manual"] else []
                )
            for run in job.questions if job else []:
                times.update(set(range(run.at, run.last_at + 1, plan.period)) - plan.skipped)
            assert max(times.values(), default=1) == 1, f"{name} has a time twice: {times.most_common(1)}"
            goes_on = job and job.state == "active" and job.next_at and plan.kind != "once"
            if goes_on and not self.seen[Done.CANCELLED] + self.seen[Done.DELETED] and plan.kind != "limited":
                assert set(range(plan.first, self.world.now(), plan.period)) <= set(times), (
                    f"{name} lost a time"
                )

    def check_run(self, run, landed, others):
        at, state = run["at"], run["state"]
        shares_its_time = sum(other["at"] == at for other in others) > 1
        assert state != "succeeded" or all(landed), f"{run} did not land"
        assert state not in ("failed", "missed", "skipped") or not any(landed) or shares_its_time, (
            f"{run} landed"
        )
        assert state != "skipped" or any(words in run["cause"] for words in SKIPS), run
        blames_pause = state == "skipped" and "paused" in run["cause"]
        assert not (blames_pause and (run["name"], at) in self.came_unpaused), f"{run} came before the pause"
        assert state != "failed" or "failed in ledger" in run["cause"], f"{run} was dropped"

    async def restore(self):
        """A backup is restored in a new profile, after the old one has gone on running."""
        world = self.world
        await self.carry_out("skip_next", self.state.active()[:2], False)
        backup = await world.command("export")
        await world.run(self.chance.choice([SECOND, 10 * MINUTE, 50 * MINUTE]))
        world.crash()
        await world.run(2 * MINUTE)
        world.tables.clear()
        await world.load()
        await world.act("resume", *await world.command("import", jobs=backup))
        await world.run(50 * MINUTE)

    def check_ledger(self):
        for plan in self.plans.values():
            for meter in plan.meters:
                landed = Counter(self.world.landed_for(meter))
                self.seen["landed"] += landed.total()
                for at, count in landed.items():
                    is_due = (plan.is_scheduled(at) or at in plan.named) and at not in plan.skipped
                    assert count <= is_due + (at in plan.by_hand), f"{meter} landed {count} times for {at}"
                limit = {"limited": 3 + plan.made_up, "once": 1 + plan.repeats + plan.made_up}.get(plan.kind)
                assert limit is None or landed.total() <= limit + len(plan.by_hand), (
                    f"{meter} was paid too often"
                )


def simulate(seed, rounds=40, home=NetworkedWorld):
    async def main():
        simulation = Simulation(seed, home)
        await asyncio.wait_for(simulation.live(rounds), 10**6)
        return simulation.seen

    try:
        return run_virtual(main())
    except Exception as error:
        error.add_note(f"Simulation seed: {seed}")
        raise
