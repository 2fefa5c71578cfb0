# Inspired by TigerBeetle's simulator: one seed drives every fault, and a calm ending demands progress.
"""The real scheduler through virtual months. Every due time must be accounted for exactly once."""

import asyncio
import random
from collections import Counter, defaultdict

import pytest

from starwheel.errors import Refused
from starwheel.model.codec import decode
from starwheel.model.job import JobRecord
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.persistence.claimer import Claimer
from starwheel.scheduler.recovery import Recovery
from starwheel.schedules import to_iso
from starwheel.timing.timers import Timers
from support.records import flat_run
from support.virtual import run_virtual
from support.world import DAY, HOUR, MINUTE, SECOND, START, World

KINDS = ["plain", "slow", "flaky", "caller", "task", "contract", "cron", "once"]


class Simulation:
    def __init__(self, seed, jobs, periods, home=World):
        self.chance = random.Random(seed)
        self.world = home(self.register)
        self.starts = []  # (job, scheduled time, wall time)
        self.claimed = set()  # When the clock was set back. Their time had come, so they may start.
        self.timetables = {}  # By name: first time and period. The checker's own model.
        self.fields = [self.invent(f"job {number}", self.chance.choice(periods)) for number in range(jobs)]

    def invent(self, name, period):
        chance, kind = self.chance, self.chance.choice(KINDS)
        first = START + chance.choice([period, chance.randint(MINUTE, period + MINUTE)])
        fields = {"name": name, "app": "sim", "kind": "handler", "function": kind, "args": [period]}
        fields |= {"schedule": f"every {period}ms", "start": first, "max_failures": 10**6}
        fields |= {
            "missed": chance.choice(["latest", "skip", "all", "ask"]),
            "overlap": chance.choice(["skip", "queue"]),
        }
        if kind == "contract":
            fields |= {
                "kind": "contract",
                "contract": "meter",
                "function": "snapshot",
                "args": {"at": "{{at}}"},
            }
        elif kind == "cron":
            hour, period = chance.randint(1, 23), DAY
            first = START + hour * HOUR
            fields |= {"function": "plain", "schedule": f"0 {hour} * * *", "start": None}
        elif kind == "task":
            fields |= {"schedule": to_iso(first), "start": None}
        elif kind == "once":
            fields |= {"function": "plain", "schedule": to_iso(first), "start": None}
            period = 10**13
        self.timetables[name] = (first, period)
        return fields

    def register(self, apps):
        app, page = apps.app("sim"), self.world.page

        @app.handler
        def plain(job, period):
            if not page.dead:
                self.starts.append((job.id(), round(job.at().timestamp() * 1_000), self.world.now()))

        @app.handler
        async def slow(job, period):
            plain(job, period)
            await asyncio.sleep(self.chance.choice([0.01, 30, 150, 700]))

        @app.handler
        def flaky(job, period):
            plain(job, period)
            if self.chance.random() < 0.3:
                raise Refused("no")

        @app.handler
        async def caller(job, period):
            plain(job, period)
            await job.invoke("meter", "snapshot", {})

        @app.handler
        async def task(job, period):
            job.again_in("seconds", period // SECOND)
            await slow(job, period)

    async def begin(self):
        await self.world.load()
        for fields in self.fields:
            self.world.begin("create", job=fields)
        await self.world.run(0)

    async def live(self, ms):
        """Whenever the page dies, another tab takes over."""
        for _ in range(4):
            await self.world.run(ms // 4)
            while self.world.page.dead:
                await self.world.load()

    async def misfortune(self, scale):
        chance, world = self.chance, self.world
        match chance.choice(
            ["reload", "crash", "crash", "suspend", "back", "closed", "disk", "lock", "act", "act"]
        ):
            case "reload":
                await world.load()
            case "crash":
                world.crash_at_write = (world.writes + chance.randint(1, 30), chance.random() < 0.5)
            case "suspend":
                await world.jump(chance.randint(1, 3 * scale))
            case "back":
                self.claimed |= {(job.id, job.run.at) for job in world.page.state.jobs.values() if job.run}
                await world.jump(-chance.randint(1, scale))
            case "closed":
                world.crash()
                await world.run(chance.randint(1, 3 * scale))
                await world.load()
            case "disk":
                world.page.storage.failing = True
                await world.run(chance.randint(1, 5 * MINUTE))
                if chance.random() < 0.5:
                    await world.load()
                world.page.storage.failing = False
            case "lock":
                await world.load(unlocked=())
                await world.run(chance.randint(1, scale))
                await world.load()
            case "act":
                self.meddle()

    def meddle(self):
        chance, begin = self.chance, self.world.begin
        jobs = self.world.page.state.listed()
        for job in chance.sample(jobs, min(len(jobs), 10)):
            begin(
                "act",
                action=chance.choice(["pause", "resume", "resume", "skip_next", "run_now"]),
                ids=[job.id],
            )
            if job.state != "deleted":
                begin("edit", id=job.id, fields={"overlap": chance.choice(["skip", "queue"])})
            if job.questions:
                begin(
                    "decide",
                    id=job.id,
                    at=job.questions[0].at,
                    choice=chance.choice(["skip", "latest", "all"]),
                )
        if chance.random() < 0.2:
            begin("pause_all", paused=not self.world.page.state.settings.paused_all)

    async def calm(self):
        self.world.crash_at_write = None
        await self.world.load()
        await self.world.command("pause_all", paused=False)
        await self.world.act(
            "resume", *(job.id for job in self.world.page.state.listed() if job.state == "paused")
        )
        await self.world.run(HOUR + 17 * SECOND)

    def check(self):
        world, now = self.world, self.world.now()
        assert not world.faults
        stored = {int(key): decode(text, JobRecord) for key, text in world.tables["jobs"].items()}
        runs = defaultdict(list)
        for run in world.records.values():
            runs[run["job"]].append(run)
        for number, fields in enumerate(self.fields, 1):
            self.check_job(stored.get(number), runs[number], *self.timetables[fields["name"]], now)

        open_runs = {str(job.run.id) for job in stored.values() if job.run}
        for (job, at), times in Counter((job, at) for job, at, _ in self.starts).items():
            ids = [
                run_id
                for run_id in (f"{job}@{at}", f"{job}@{at}m")
                if run_id in world.records or run_id in open_runs
            ]
            ran = [
                i
                for i in ids
                if i in open_runs or "started" in world.records[i] or world.records[i]["state"] != "missed"
            ]
            assert times <= len(ran), f"job {job} ran {times} times at {at}, with {len(ran)} records"
        assert all(wall >= at or (job, at) in self.claimed for job, at, wall in self.starts), (
            "a run was early"
        )
        started = {(job, at) for job, at, _ in self.starts}
        for run_id, run in world.records.items():
            if run["state"] == "succeeded":
                assert (run["job"], run["at"]) in started or world.landed[f"{run_id}#0"], (
                    f"{run_id} never ran"
                )
        for call_id, times in world.landed.items():
            run_id = call_id.partition("#")[0]
            assert times == 1, f"{call_id} landed {times} times"
            if run_id not in open_runs and call_id not in world.journal:
                assert world.records[run_id]["calls"][0]["status"] == "succeeded", (
                    f"{call_id} landed unrecorded"
                )

    def check_job(self, job, runs, first, period, now):
        accounted = Counter(job.backlog if job else [])
        for run in [*runs, *map(flat_run, filter(None, [*job.questions, job.run] if job else []))]:
            if not run["manual"]:
                times = range(run["at"], run.get("until", run["at"]) + 1, period)
                assert len(times) == run["count"], f"a wrong count in {run}"
                accounted.update(times)
        goes_on = job and job.state == "active" and job.next_at is not None
        waits_for_itself = goes_on and job.run and (job.is_task or job.run.catch_up or job.run.by_hand)
        last = (
            max([first, *accounted, now if goes_on and not waits_for_itself else 0])
            if accounted or not goes_on
            else now
        )
        assert accounted == Counter(range(first, last + 1, period)), f"due times of {job or runs}"


def simulate(seed, jobs, periods, scale, rounds, home=World):
    async def main():
        simulation = Simulation(seed, jobs, periods, home)
        await simulation.begin()
        for _ in range(rounds):
            await simulation.live(simulation.chance.randint(1, scale))
            await simulation.misfortune(scale)
        await simulation.calm()
        simulation.world.crash()  # Or it would start runs while the loop is closing.
        simulation.check()
        return simulation

    try:
        return run_virtual(main())
    except Exception as error:
        error.add_note(f"Simulation seed: {seed}")
        raise


def busy_hours(seed, home=World):
    return simulate(seed, 16, [MINUTE, 2 * MINUTE, 10 * MINUTE], scale=8 * MINUTE, rounds=40, home=home)


def test_1000_jobs_through_months():
    simulation = simulate(2027, jobs=1_000, periods=[2 * DAY, 7 * DAY, 7 * DAY], scale=2 * DAY, rounds=45)
    assert max(wall for _, _, wall in simulation.starts) - START > 60 * DAY
    states = Counter(run["state"] for run in simulation.world.records.values())
    assert states.keys() >= {"succeeded", "failed", "missed", "skipped", "interrupted"}


@pytest.mark.parametrize("seed", range(12))
def test_busy_jobs_through_hours(seed):
    busy_hours(seed)


@pytest.mark.parametrize("commits", [False, True])
def test_a_crash_at_every_write(commits):
    async def crash_at(write):
        simulation = Simulation(5, jobs=12, periods=[MINUTE])
        await simulation.begin()
        simulation.world.crash_at_write = (simulation.world.writes + write, commits)
        first_page = simulation.world.page
        await simulation.live(3 * MINUTE)
        crashed = first_page.dead
        simulation.world.crash_at_write = None
        await simulation.live(2 * MINUTE + 17 * SECOND)
        simulation.world.crash()  # Or it would start runs while the loop is closing.
        simulation.check()
        return crashed

    writes = 1
    while run_virtual(crash_at(writes)):
        writes += 1
    assert writes > 20


async def _no_claims(recovery, storage):
    pass


def _fire_early(schedule):
    return lambda timers, at, *rest: schedule(timers, at - (at > timers.clock() + 1), *rest)


def _acknowledge_at_once(follow):
    async def broken(invoker, job, run, call, order):
        submitting = asyncio.ensure_future(follow(invoker, job, run, call, order))
        await asyncio.sleep(3)
        invoker._submitter.acknowledge(call.id)
        return await submitting

    return broken


@pytest.mark.parametrize(
    ("owner", "method", "broken"),
    [
        (Recovery, "_apply_claims", _no_claims),
        (Claimer, "claim", lambda claimer, jobs, start, early=None: claimer.revoke(early) or start(jobs)),
        (Accounting, "set_aside", lambda accounting, job: job.backlog.clear()),
        (Timers, "schedule", _fire_early(Timers.schedule)),
        (Invoker, "_follow", _acknowledge_at_once(Invoker._follow)),
    ],
)
def test_the_checker_fails_when_the_scheduler_is_broken(monkeypatch, owner, method, broken):
    monkeypatch.setattr(owner, method, broken)
    with pytest.raises(AssertionError) as failure:
        for seed in range(30):
            test_busy_jobs_through_hours(seed)
    assert failure.value.__notes__[-1].startswith("Simulation seed: ")
