"""The real `Submitter` under a model page, on the model network. One seed decides the calls and faults.

To replay a failure: `simulate(SEED)`.
"""

import asyncio
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace

from soroban.orders import call_id, snapshot, tariff
from starwheel.errors import StorageFailed
from starwheel.model.actions import CloseChannels, Invoke, OpenChannels
from starwheel.model.call import Order
from starwheel.model.codec import decode, encode
from starwheel.soroban.submission.submitter import Submitter
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions.channels import ChannelKeys
from support.model_network import API_KEY, NETWORK, PASSPHRASE, XLM, Faults, ModelKeys, ModelNetwork
from support.virtual import run_virtual

START_MS = 1_800_000_000_000
RUNS_PER_SEED = 25
PATIENCE_S = 48 * 3600


@dataclass
class Intent:
    """One due time, and what the operator does around it."""

    order: Order
    prepared_as: Order | None = None  # Differs from the order if the job is edited in between.
    cancelled: bool = False  # Before it is due, so it is never claimed.
    withdraw_after_s: float | None = None


@dataclass
class World:
    """Everything that outlives a crash."""

    seed: int
    hardship: bool = False  # No fault of chance, but a long outage, and perhaps too small a budget.
    now: float = START_MS
    tables: dict = field(default_factory=lambda: defaultdict(dict))
    claimed: set = field(default_factory=set)
    withdrawn: set = field(default_factory=set)
    history: dict = field(default_factory=dict)
    messages: list = field(default_factory=list)
    violations: list = field(default_factory=list)
    seen: Counter = field(default_factory=Counter)

    def __post_init__(self):
        self.random = dice = random.Random(self.seed)
        self.tab = None
        self.calm = self.seed % 10 == 0 or self.hardship
        chances = {name: dice.choice((0, 0, 0.03, 0.2)) for name in vars(Faults())}
        chances["lagging_node"] *= 3
        self.network = ModelNetwork(
            self.clock,
            seed=self.seed,
            faults=Faults() if self.calm else Faults(**chances),
            ledger_s=dice.choice((2, 5, 5, 5, 5, 5)),
            retention=dice.choice((30, 120_960)),
        )
        self.network.intercept = self.watch_send
        self.network.needs_auth = self.seed % 3 == 1  # A nonce would hide what the journal gets wrong.
        self.failed_writes = 0 if self.calm else dice.choice((0, 0.05, 0.3))
        self.mean_life = None if self.calm else dice.choice((None, 60, 200, 600))
        self.address = ModelKeys().add(b"operator")
        self.network.create_account(self.address)
        self.channels = dice.choice((0, 3, 8, 12))
        for channel in run_virtual(
            ChannelKeys(self.keys(), Tasks()).addresses(PASSPHRASE, self.address, self.channels)
        ):
            self.network.create_account(channel, XLM)
        self.budget, self.outage, self.fails_in_outage = 100 * XLM, range(0), ""
        if self.hardship:
            self.invent_hardship()
        self.intents = self.invent_intents()

    def invent_hardship(self):
        dice = self.random
        began = START_MS + dice.randint(0, 60_000)
        self.outage = range(began, began + dice.choice((6, 20, 120)) * 60_000)
        self.fails_in_outage = dice.choice(("", "sendTransaction", "simulateTransaction", "getTransaction"))
        self.budget = dice.choice((100 * XLM, 100 * XLM, 800_000))
        self.network.retention = 120_960
        self.mean_life = dice.choice((None, 200, 600))

    def is_cut_off(self, body):
        return int(self.clock()) in self.outage and self.fails_in_outage in body

    def clock(self):
        return self.now + (self.tab.loop.time() * 1000 if self.tab else 0)

    def keys(self):
        keys = ModelKeys()
        keys.add(b"operator")
        return keys

    def invent_intents(self):
        dice, due, intents = self.random, START_MS + 5_000, []
        for number in range(RUNS_PER_SEED):
            due += dice.choice((0, 0, 0, 0, 700, 2_000, 8_000))
            order = self.order(f"run-{number}", due, snapshot(number))
            if intents and dice.random() < 0.15:  # Two jobs that make the very same call.
                order = replace(intents[-1].order, id=order.id)
            elif dice.random() < 0.1:  # It opens when it is due, or never.
                order = replace(order, operation=tariff(number, due // 1000 + dice.choice((0, 0, 10**6))))
            edited = replace(order, operation=snapshot(number, meter="edited"))
            prepared_as = dice.choice((None, None, order, order, order, edited))
            withdraw_after_s = dice.choice((0, 0.15, 0.35, 3, 20)) if dice.random() < 0.1 else None
            intents.append(Intent(order, prepared_as, withdraw_after_s=withdraw_after_s))
        for number in range(2):
            never = snapshot(0, meter="cancelled")
            order = self.order(f"cancelled-{number}", dice.randint(START_MS + 5_000, due), never)
            intents.append(Intent(order, prepared_as=order, cancelled=True))
        if dice.random() < 0.1:
            intents.append(Intent(self.order("open", dice.randint(START_MS, due), OpenChannels(25))))
            intents.append(Intent(self.order("close", dice.randint(START_MS, due), CloseChannels())))
        return intents

    def order(self, name, due, operation):
        limits = {"max_fee": 200_000, "daily_budget": self.budget}
        return Order(call_id(name), operation, NETWORK, self.address, due, **limits, channels=self.channels)

    def watch_send(self, method, params):
        if method != "sendTransaction":
            return
        if not any(params["transaction"] in text for text in self.tables["journal"].values()):
            self.violations.append("an envelope was sent that is not in the journal")
        if not self.calm and self.random.random() < 0.02:
            self.seen["wallet"] += 1
            self.network.use_sequence(self.address)


class Tab:
    """One life of the page. It is all the submitter's ports, and can die before or after any use of one."""

    def __init__(self, world, steps):
        self.world = world
        self.loop = asyncio.get_running_loop()
        self.died = self.loop.create_future()
        self._steps = steps
        self._keys = world.keys()
        self._writes = deque()
        self.submitter = Submitter(self, self, self, world.clock)

    def alive(self):
        self._steps -= 1
        if self._steps < 0 and not self.died.done():
            self.died.set_result(None)
        return self._steps >= 0

    async def step(self):
        if not self.alive():
            await self.loop.create_future()

    async def post(self, url, body):
        await self.step()
        if self.world.is_cut_off(body):
            await asyncio.sleep(0.1)
            return 503, ""
        reply = await self.world.network.post(url, body)
        await self.step()
        return reply

    async def sign(self, address, payload):
        if len(payload) == 32:
            await self.step()
        return await self._keys.sign(address, payload)

    async def adopt(self, seed):
        return await self._keys.adopt(seed)

    async def read(self, table):
        await self.step()
        return dict(self.world.tables[table])

    def write(self, changes, then):
        self._writes.append((list(changes), then))
        self.loop.call_later(0.003, self._commit)

    def _commit(self):
        changes, then = self._writes.popleft()
        if not self.alive():
            return
        failed = self.world.random.random() < self.world.failed_writes
        self.world.seen["failed_write"] += failed
        for table, key, text, _ in () if failed else changes:
            self.world.tables[table][key] = text
            if text is None:
                del self.world.tables[table][key]
        if self.alive():
            then(StorageFailed("no room") if failed else None)

    async def run_page(self):
        world = self.world
        for found in await self.submitter.open(world.messages.append):
            id = found.order.id
            if id in world.history:
                await self.submitter.acknowledge(id)
            if id not in world.claimed:
                assert found.prepared, f"{id} was never claimed, yet is not marked as prepared"
            if id not in world.claimed or id in world.history:
                await self.submitter.discard(id)
        await asyncio.gather(
            *(self._see_to(each) for each in world.intents if each.order.id not in world.history)
        )

    async def _see_to(self, intent):
        world, submitter, order, id = self.world, self.submitter, intent.order, intent.order.id
        preparing = withdrawing = None
        if id not in world.claimed:
            if intent.prepared_as and world.clock() < order.due:
                await self._sleep_until(order.due - world.random.choice((3_000, 3_000, 250)))
                preparing = submitter.prepare(intent.prepared_as)
            await self._sleep_until(order.due - world.random.choice((0, 0, 0, 40)))
            if intent.cancelled:
                return await submitter.discard(id)
            await self.step()
            world.claimed.add(id)
        await self.step()
        if intent.withdraw_after_s is not None:
            withdrawing = asyncio.create_task(self._withdraw(id, intent.withdraw_after_s))
        outcome = await submitter.submit(decode(encode(order), Order), withdrawn=id in world.withdrawn)
        await self.step()
        world.history[id] = outcome
        await self.step()
        await submitter.acknowledge(id)
        return await asyncio.gather(*filter(None, (preparing, withdrawing)))

    async def _withdraw(self, id, after_s):
        await asyncio.sleep(after_s)
        await self.step()
        self.world.withdrawn.add(id)
        await self.step()
        self.submitter.withdraw(id)

    async def _sleep_until(self, instant):
        await asyncio.sleep(max(instant - self.world.clock(), 0) / 1000)


async def _live(world, steps):
    """Run a tab until its work is done, or it dies. Returns whether the work is done."""
    world.tab = tab = Tab(world, steps)
    tab.loop.set_exception_handler(
        lambda _, context: tab.died.done() or world.violations.append(repr(context))
    )
    page = asyncio.create_task(tab.run_page())
    ended, _ = await asyncio.wait([page, tab.died], timeout=PATIENCE_S, return_when=asyncio.FIRST_COMPLETED)
    world.now, world.tab = world.clock(), None
    assert ended, f"silent loss: {sorted(map(str, world.claimed - world.history.keys()))} never ended"
    if page.done():
        page.result()
    return not tab.died.done()


def simulate(seed, hardship=False):
    """Play one seed to its end, check it, and return a count of what happened in it."""
    world = World(seed, hardship)
    try:
        while True:
            mortal = world.mean_life and world.seen["crash"] < 12
            if run_virtual(_live(world, world.random.expovariate(1 / world.mean_life) if mortal else 1e18)):
                break
            world.seen["crash"] += 1
            world.now += world.random.choice((10, 10, 1_000, 8_000, 70_000, 400_000))
        world.failed_writes = 0
        run_virtual(_live(world, 1e18))
        world.now += 600_000  # Time for anything that is still out to land.
        world.network.advance()
        _check(world)
    except AssertionError as failure:
        raise AssertionError(f"seed {seed}: {failure}") from failure
    statuses = Counter(outcome.status for id, outcome in world.history.items() if id.step.startswith("run"))
    waited = Counter({each.waits_for.code for each in world.messages if each.waits_for})
    return world.seen + world.network.seen + statuses + waited


def _check(world):
    assert not world.violations, world.violations[0]
    assert not world.tables["journal"], "acknowledged calls are still in the journal"
    assert API_KEY not in repr([world.messages, world.history]), "the URL leaked"
    spent = Counter()
    for landing in world.network.landings:
        spent[world.network.close_time(landing.ledger) // 86_400] += landing.fee
    assert max(spent.values(), default=0) <= world.budget, f"over the budget: {spent}"
    alike = defaultdict(list)
    for intent in world.intents:
        order = intent.order
        if intent.cancelled:
            continue
        assert order.id in world.history, f"silent loss: {order.id} has no outcome"
        _check_outcome(world, order, world.history[order.id])
        if isinstance(operation := order.operation, Invoke):
            alike[operation.function, tuple(operation.args.values())].append(order)
    for sent_at, transaction in world.network.sends:
        if transaction.call:
            assert transaction.call in alike, f"{transaction.call} was sent, but is cancelled or edited"
            assert sent_at >= alike[transaction.call][0].due, f"{transaction.call} was sent early"
    for made, orders in alike.items():
        outcomes = [world.history[order.id] for order in orders]
        landings = [landing for landing in world.network.landings if landing.transaction.call == made]
        _check_effects(made, outcomes, landings)


def _check_effects(made, outcomes, landings):
    statuses = Counter(outcome.status for outcome in outcomes)
    effects = sum(landing.succeeded for landing in landings)
    assert effects <= len(outcomes), f"double: {made} took effect {effects} times"
    assert effects >= statuses["succeeded"], f"silent loss: {made} is reported, but did not take effect"
    assert effects <= statuses["succeeded"] + statuses["unknown"], f"untrue: {made} took effect: {outcomes}"
    if not statuses["unknown"]:
        paid = sum(landing.fee for landing in landings)
        assert paid == sum(outcome.fee for outcome in outcomes), f"untrue: {made} cost {paid}"


def _check_outcome(world, order, outcome):
    status, about = outcome.status, f"{order.id}: {outcome}"
    assert outcome.fee <= order.max_fee, f"over the ceiling: {about}"
    assert not outcome.wrong_network, f"a lagging node was taken for a reset: {about}"
    assert "unexpected" not in str(outcome.cause), about
    assert outcome.sent_at is None or outcome.sent_at >= order.due, about
    if status == "withdrawn":
        assert order.id in world.withdrawn, f"untrue: {about}"
    if status == "unknown":
        assert world.network.retention < 100, f"unknown, though history was kept: {about}"
    if order.operation.columns().args.get("opens_at", 0) * 1000 <= order.due:
        assert outcome.code is None, f"refused only because the ledger was old: {about}"
        assert not world.calm or status in ("succeeded", "withdrawn"), f"failed with no fault: {about}"
    if status == "succeeded" and isinstance(order.operation, Invoke):
        landing = next((each for each in world.network.landings if outcome.hash in each.hashes), None)
        assert landing and landing.succeeded and landing.ledger == outcome.ledger, f"untrue: {about}"
        assert not outcome.has_value or outcome.value == landing.value, f"untrue: {about}"
        assert not world.calm or world.hardship or outcome.has_value, about
