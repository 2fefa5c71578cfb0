"""Events and conditions under crashes, a faulty network and an operator, from one seed.

Each deposit has its own amount, which its run puts on the ledger. So the ledger says what has run, how
often, and in which order.
"""

import random
from collections import Counter
from dataclasses import replace

import pytest

from starwheel.scheduler import recovery
from starwheel.scheduler.events.book import EventBook
from starwheel.soroban.submission import builder
from support.keepers import CUSTOMER, KeeperService, KeeperWorld
from support.model_network import Faults
from support.virtual import run_virtual
from support.world import MINUTE, SECOND

ROUGH = Faults(
    lost_request=0.03, late_request=0.02, lost_reply=0.03, overload=0.03, lagging_node=0.15, left_out=0.05
)
HANDLER = {"kind": "handler", "app": "test", "contract": "", "args": []}
PATIENT = {"max_failures": 10**6}
QUOTA = 3
SPARE_REPLAYS = 3  # Beyond one for each call, as documented.


async def two_steps(job, event):
    for step in ("first", "second"):
        await job.invoke("meter", "snapshot", {"meter": step, "at": event["amount"]}, step=step)


class Simulation:
    def __init__(self, seed, home):
        self.chance = random.Random(seed)
        self.world = home()
        self.world.handlers = self.at_each_start
        self.world.model._random.seed(seed)
        self.amounts, self.starts = [], []

    def at_each_start(self, apps):
        self.starts.append(self.world.now())
        apps.app("test").handler(resume=True)(two_steps)

    async def run(self, rounds):
        world = self.world
        await world.on_deposit(name="sweep", **PATIENT)
        await world.on_deposit(name="steps", function="two_steps", **HANDLER, **PATIENT)
        for name in "ab":  # Rivals, of which one is enough.
            await world.upkeep("every 20s", QUOTA, name=name, **PATIENT)
        world.model.faults = replace(ROUGH)
        for _ in range(rounds):
            self.deposit()
            await self.misfortune()
            await self.live(self.chance.randint(1, 90 * SECOND))
        await self.calm_down()
        self.check()

    def deposit(self):
        for _ in range(self.chance.choice([0, 1, 1, 2, 5])):
            self.amounts.append(len(self.amounts) + 1)
            self.world.deposit(self.amounts[-1])
            self.world.deposit(10**6, **self.chance.choice([{"failed": True}, {"to": CUSTOMER}]))

    async def live(self, ms):
        await self.world.run(ms)
        while self.world.page.dead:
            await self.world.load()

    async def misfortune(self):
        chance, world = self.chance, self.world
        match chance.choice(["reload", "crash", "crash", "closed", "outage", "disk", "lock", "act", "act"]):
            case "reload":
                await world.load()
            case "crash":
                world.crash_at_write = world.writes + chance.randint(1, 30), chance.random() < 0.5
            case "closed":
                world.crash()
                self.deposit()
                await world.run(chance.randint(1, 10 * MINUTE))
                await world.load()
            case "outage":
                world.set_outage(True)
                await self.live(chance.randint(1, 3 * MINUTE))
                world.set_outage(False)
            case "disk":
                world.page.storage.failing = True
                await world.run(chance.randint(1, MINUTE))
                world.page.storage.failing = False
            case "lock":
                await world.load(unlocked=())
                await world.run(chance.randint(1, 2 * MINUTE))
                await world.load()
            case "act":
                for job in world.page.state.listed():
                    action = chance.choice(["pause", "resume", "resume", "run_now"])
                    world.begin("act", action=action, ids=[job.id])

    async def calm_down(self):
        world = self.world
        world.model.faults, world.crash_at_write = Faults(), None
        await world.load()
        await world.act("resume", *world.page.state.jobs)
        await world.run(3 * MINUTE)
        for _ in range(15):
            if any(job.listening and (job.run or job.waiting) for job in world.page.state.listed()):
                await world.run(MINUTE)
        for run in filter(self.has_used_up_its_replays, world.runs("steps")):
            await world.retry(run)
            await world.run(MINUTE)
        await world.act("pause", *world.page.state.jobs)
        await world.run(3 * MINUTE)

    def has_used_up_its_replays(self, run):
        """Its own count is believed only as far as there were restarts."""
        if run.state != "interrupted":
            return False
        restarts = sum(run.started <= at <= run.ended for at in self.starts)
        return restarts >= run.resumes > SPARE_REPLAYS + (run.tally.calls if run.tally else 0)

    def check(self):
        world = self.world
        assert world.swept() == self.amounts
        for step in ("first", "second"):
            assert sorted(world.swept(step)) == self.amounts
        for name in ("sweep", "steps"):
            runs = world.runs(name)
            assert [(run.event["amount"], run.state) for run in runs] == [
                (n, "succeeded") for n in self.amounts
            ]
            assert not any(run.cause for run in runs), "only the ledger's nonce has stopped a second try"
        assert len(world.swept("m")) == QUOTA
        states = Counter(run.state for name in "ab" for run in world.runs(name))
        assert states["succeeded"] == QUOTA and states.keys() <= {
            "succeeded",
            "not_needed",
            "missed",
            "skipped",
        }
        assert (world.tables["journal"], world.faults) == ({}, [])


def simulate(seed, home=KeeperWorld, rounds=12):
    """Returns how many runs it has checked."""

    async def run():
        await (simulation := Simulation(seed, home)).run(rounds)
        return len(simulation.world.records)

    return run_virtual(run())


@pytest.mark.parametrize("seed", range(4))
def test_each_event_runs_once_in_order_and_no_condition_is_overrun(seed):
    simulate(seed, KeeperService if seed % 3 == 0 else KeeperWorld)


@pytest.mark.parametrize("seed", [493875552, 636327498], ids=["a handler", "a call"])
def test_an_events_run_goes_on_after_a_pause_and_a_crash_together(seed):
    simulate(seed, KeeperService)


def test_a_call_that_goes_on_after_a_crash_sees_what_its_rival_did_meanwhile():
    simulate(557539183)


@pytest.mark.parametrize("seed", [557539155, 557539182], ids=["after both calls", "between them"])
def test_a_handler_that_has_used_up_its_replays_is_finished_by_a_retry(seed, monkeypatch):
    simulate(seed)
    monkeypatch.setattr(recovery, "_MAX_REPLAYS", SPARE_REPLAYS - 1)
    with pytest.raises(AssertionError):  # One that gives up sooner is not excused.
        simulate(seed)


def _cursor_stays_behind(monkeypatch):
    take = EventBook.take

    def take_and_stay(book, job):
        before, run = job.listening, take(book, job)
        job.listening = replace(job.listening, cursor=before.cursor)
        return run

    monkeypatch.setattr(EventBook, "take", take_and_stay)


async def _nothing(*_):
    return None


BREAKAGES = {
    "the cursor is not part of the claim": _cursor_stays_behind,
    "a run that is called back is dropped": lambda patch: patch.setattr(
        EventBook, "give_back", lambda *_: None
    ),
    "a call that has queued goes unchecked": lambda patch: patch.setattr(
        builder, "require_condition", _nothing
    ),
}


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_the_simulation_fails_without_a_safeguard(breakage, monkeypatch):
    BREAKAGES[breakage](monkeypatch)
    with pytest.raises(AssertionError):
        for seed in range(6):
            simulate(seed)
