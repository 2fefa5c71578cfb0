"""`@app.on_event`, with the real inspector on a model network."""

import pytest

from starwheel import Refused, strkeys
from starwheel.soroban.inspector import Inspector
from support.model_network import TOKEN
from support.networked import NetworkedWorld, Wire
from support.world import MINUTE, virtual

ALICE, BOB = (strkeys.encode("G", bytes([number]) * 32) for number in (1, 2))


class Listening(NetworkedWorld):
    """`code(app)` is its handlers file."""

    def __init__(self, code):
        super().__init__()
        self.code, self.heard = code, []
        self.handlers = lambda apps: self.code(apps.app("a"))
        self.aliases |= {"native": TOKEN}

    def submitter_for(self, page):
        inspector = Inspector(Wire(page), self.keys, page.storage, self.now)
        for name in ("read", "ledgers", "events", "check_events"):
            setattr(self.outside, name, getattr(inspector, name))
        return super().submitter_for(page)

    async def pay(self, *payments):
        for to, amount in payments:
            self.model.pay(self.operator, to, amount)
        await self.run(MINUTE)

    @property
    def problems(self):
        return " ".join(map(str, self.page.state.problems.values()))


@virtual
async def test_one_stored_job_hears_each_event_once_and_follows_its_filter():
    def watching(to):
        def code(app):
            @app.on_event("native", "transfer", where={"to": to}, args=["tag"], max_fee=5)
            async def deposit(job, event, tag):
                assert event.id and event.ledger and len(event.hash) == 64
                world.heard.append((event["to"], event["amount"], job.args(), tag))

        return code

    world = Listening(watching(ALICE))
    await world.load()
    await world.pay((ALICE, 2**100), (BOB, 2))
    world.crash()
    await world.pay((ALICE, 3))
    await world.load()
    await world.run(MINUTE)
    world.code = watching(BOB)
    await world.load()
    await world.pay((ALICE, 4), (BOB, 5))
    assert world.heard == [(*each, ["tag"], "tag") for each in [(ALICE, 2**100), (ALICE, 3), (BOB, 5)]]
    [job] = world.page.state.live()
    assert (job.id, job.definition.name, job.definition.policy.max_fee) == (1, "deposit", 5)
    assert world.states() == {"succeeded": 3}


@virtual
async def test_one_function_can_have_two_filters_and_be_registered_at_start_up():
    def deposit(job, event):
        world.heard.append(event["amount"])

    def start(app):
        for name, to in {"alice": ALICE, "bob": BOB}.items():
            app.on_event("native", "transfer", {"to": to}, name=name)(deposit)

    world = Listening(lambda app: app.on_start(lambda: start(app)))
    for _ in range(2):
        await world.load()
    await world.pay((ALICE, 1), (BOB, 2))
    assert sorted(world.heard) == [1, 2]
    with pytest.raises(Refused, match="top of the handlers file"):
        world.page.apps.app("a").on_event("native", "transfer")(deposit)


@virtual
async def test_a_plain_handler_can_be_given_an_event_in_the_dashboard():
    def deposit(job, event, extra):
        job.set_args([extra + 1])
        world.heard.append((event["amount"], extra))

    world = Listening(lambda app: app.handler(deposit))
    await world.load()
    on = {"contract": "native", "event": "transfer"}
    fields = {"name": "n", "app": "a", "kind": "handler", "function": "deposit", "args": [0], "on": on}
    await world.command("create", job=fields)
    await world.pay((ALICE, 7), (BOB, 8))
    assert world.heard == [(7, 0), (8, 1)]


def takes_no_event(job): ...
def listens(job, event): ...


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (takes_no_event, {}, "must take the event"),
        (listens, {"where": {"amount": 1.5}}, "only whole numbers"),
        (listens, {"missed": "skip"}, "leave out missed"),
        (listens, {"name": "timed"}, "runs on a schedule"),
    ],
)
@virtual
async def test_a_wrong_declaration_is_a_problem_that_spares_the_other_jobs(function, options, cause):
    def code(app):
        app.on_start(lambda: app.schedule(app.handler(takes_no_event), "every 1h", name="timed"))
        app.on_event("native", "transfer", **options)(function)

    world = Listening(code)
    await world.load()
    assert cause in world.problems
    assert [job.definition.name for job in world.page.state.live()] == ["timed"]


@virtual
async def test_two_filters_under_one_name_are_refused():
    def code(app):
        app.on_event("native", "transfer")(listens)
        with pytest.raises(Refused, match="another name"):
            app.on_event("native", "mint")(listens)

    world = Listening(code)
    await world.load()
    assert world.job(1).definition.trigger.on.event == "transfer"


@pytest.mark.parametrize(
    ("on", "cause"),
    [(("natiev", "transfer"), "natiev"), (("native", "tranfser"), "has no event 'tranfser'")],
)
@virtual
async def test_a_misspelt_contract_or_event_shows_on_the_job(on, cause):
    world = Listening(lambda app: app.on_event(*on)(listens))
    await world.load()
    await world.run(MINUTE)
    assert cause in str(world.job(1).obstacle)


@virtual
async def test_a_scheduled_handler_runs_only_if_its_condition_holds():
    def start(app):
        for test in ("== 1", "> 1"):
            only_if = {
                "contract": "meter",
                "function": "count",
                "args": {"meter": "m", "at": 1},
                "test": test,
            }
            app.schedule(lambda job, test: world.heard.append(test), "every 1m", args=[test], only_if=only_if)

    world = Listening(lambda app: app.on_start(lambda: start(app)))
    world.model.counts["m", 1] = 1
    await world.load()
    await world.run(2.5 * MINUTE)
    assert world.heard == ["== 1"] * 2
