import pytest

from starwheel.api.commands import SendTestAlert
from starwheel.model.reasons import Problem
from support.world import HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual

URLS = {"heartbeat_url": "https://ping.invalid/1", "webhook_url": "https://hook.invalid/2"}
TICK = {"name": "tick", "app": "a", "kind": "handler", "function": "nothing", "schedule": "every 10s"}


def nothing(job):
    pass


def failing(job):
    job.again_in("eons", 1)


@virtual
async def test_1000_failures_are_one_alert_and_later_ones_wait_a_minute():
    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    for _ in range(999):
        page.apps.app("a").task(START + SECOND, failing)
    page.apps.app("a").task(START + 10 * SECOND, failing)
    await world.run(HOUR)
    assert [(at, post["text"].splitlines()[0], len(post["runs"])) for at, post in world.outside.posts] == [
        (3 * SECOND, "Starwheel runs: 999 failed", 10),
        (63 * SECOND, "Starwheel runs: 1 failed", 1),
    ]
    assert [at for at, _, _ in world.outside.notifications] == [3 * SECOND, 63 * SECOND]


@virtual
async def test_a_webhook_that_is_overloaded_is_tried_again_and_shown_meanwhile():
    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    world.outside.status = 503
    page.apps.app("a").task(START + SECOND, failing)
    await world.run(90 * SECOND)
    assert str(page.state.problems["alerts"]).startswith("The webhook answered with HTTP 503.")
    world.outside.status = 200
    await world.run(HOUR)
    assert ([at // SECOND for at, _ in world.outside.posts], page.state.problems) == ([3, 63, 123], {})


@virtual
async def test_a_test_alert_says_what_became_of_each_way_out():
    world = World()
    await world.load()
    await world.create("every 1 day")
    await world.command("set_alerts", **URLS)
    world.outside.status, world.outside.reachable = None, False
    assert list(map(str, await world.send(SendTestAlert()))) == [
        "A desktop notification was shown.",
        "The webhook could not be reached.",
        "The heartbeat is withheld. Jobs cannot reach the network sandbox. No answer.",
    ]


@virtual
async def test_the_heartbeat_stops_whenever_jobs_could_not_run():
    world = World(beats=True)
    page = await world.load()
    await world.create("every 1 day")
    await world.command("set_alerts", **URLS)
    await world.run(SECOND)
    faults = [
        lambda on: setattr(world.outside, "reachable", not on),
        lambda on: setattr(page.storage, "failing", on),
        lambda on: page.leader.set_unlocked(frozenset() if on else frozenset({OPERATOR})),
        lambda on: world.begin("pause_all", paused=on),
    ]
    for fault in faults:
        for on in (False, True):
            world.outside.pings = 0
            fault(on)
            await world.run(3 * MINUTE)
            assert world.outside.pings == (0 if on else 3)
        fault(False)


@virtual
async def test_a_gap_is_measured_only_while_there_were_jobs():
    world = World(beats=True)
    page = await world.load()
    await world.run(MINUTE)
    assert page.timers.next_deadline() is None
    await world.jump(HOUR)
    await world.create("every 1 day")
    await world.run(2 * MINUTE + SECOND)
    assert page.state.settings.gap is None
    world.crash()
    await world.run(5 * HOUR)
    page = await world.load()
    assert page.state.settings.gap == (START + HOUR + 3 * MINUTE, world.now())


@virtual
async def test_jobs_that_a_corrected_clock_has_silenced_are_reported():
    world = World(beats=True)
    await world.load()
    await world.create("every 1h")
    await world.jump(1_000 * HOUR)
    await world.run(MINUTE)
    world.clock_error = 0
    page = await world.load()
    assert "have run up to 2027-02-11T16:00:00Z" in str(page.state.problems["clock"])


@virtual
async def test_a_clock_that_goes_ahead_and_back_is_reported_at_once_and_stops_no_timer():
    world = World(beats=True)
    page = await world.load()
    await world.create("every 1m")
    await world.command("set_alerts", **URLS)
    await world.jump(8 * HOUR)
    await world.run(30 * SECOND)
    page.storage.failing = True
    world.begin("dismiss", until=1)
    await world.run(100)
    await world.jump(-8 * HOUR)
    assert page.state.problems.keys() == {"storage", "clock"}
    page.storage.failing, world.outside.posts = False, []
    await world.run(2 * SECOND)
    assert (list(page.state.problems), page.state.settings.gap) == (["clock"], None)
    await world.run(2 * MINUTE)
    assert "The clock has gone back" in world.outside.posts[-1][1]["text"]


@pytest.mark.parametrize("how", ["closed", "suspended"])
@virtual
async def test_a_gap_is_the_latest_one_and_starts_with_the_last_sign_of_work(how):
    world = World(lambda apps: apps.app("a").handler(nothing), beats=True)
    await world.load()
    await world.command("create", job=TICK)
    for _ in range(2):
        await world.run(105 * SECOND)
        last_run = world.job(1).last_run.ended
        assert last_run > world.page.state.alive
        if how == "closed":
            world.crash()
            await world.run(HOUR)
            await world.load()
        else:
            await world.jump(HOUR)
        assert world.page.state.settings.gap == (last_run, pytest.approx(world.now(), abs=1))


@virtual
async def test_no_crash_leaves_a_failure_on_record_without_its_alert():
    told = 0
    for write in range(1, 12):
        for commits in (False, True):
            world = World(lambda apps: apps.app("a").handler(failing))
            page = await world.load()
            await world.command("set_alerts", **URLS)
            page.apps.app("a").task(world.now() + SECOND, failing)
            world.crash_at_write, world.outside.status = (world.writes + write, commits), None
            await world.run(10 * SECOND)
            world.crash_at_write, world.outside.status, world.outside.posts = None, 200, []
            await world.load()
            await world.run(HOUR)
            states = [run["state"] for _, post in world.outside.posts for run in post["runs"]]
            assert states == [state for _, state, _ in world.history()]
            told += len(states)
    assert told > 15


@virtual
async def test_a_reload_neither_loses_an_alert_nor_sends_it_sooner():
    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    for due in (1, 10):
        page.apps.app("a").task(START + due * SECOND, failing, name=f"at {due}")
    await world.run(20 * SECOND)
    await world.load()
    await world.run(HOUR)
    assert [(at, [run["job"] for run in post["runs"]]) for at, post in world.outside.posts] == [
        (3 * SECOND, ["at 1"]),
        (63 * SECOND, ["at 10"]),
    ]


@virtual
async def test_hours_of_failures_wait_for_the_webhook_in_one_small_record_that_names_the_rare_one():
    def noisy(job):
        job.again_in("minutes", 1)
        raise ValueError("again")

    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    world.outside.status = None
    page.apps.app("a").task(START + SECOND, noisy, name="noisy")
    page.apps.app("a").task(START + HOUR, failing, name="rent")
    await world.run(2 * HOUR)
    assert sum(map(len, world.tables["alerts"].values())) < 4_000
    world.outside.status, world.outside.posts = 200, []
    await world.load()
    await world.run(HOUR)
    [(_, post)] = world.outside.posts
    assert post["text"].startswith("Starwheel runs: 121 failed")
    assert [run["job"] for run in post["runs"]] == ["noisy"] * 9 + ["rent"]


@pytest.mark.parametrize(
    ("before", "answer", "minutes", "problem"),
    [
        (None, "unread", [0], None),
        (None, "unknown", [0, 10, 70], Problem.ALERTS_IN_DOUBT),
        (200, "unread", [0, 10, 70], Problem.ALERTS_IN_DOUBT),
        (200, "unknown", range(180), Problem.ALERTS_KEPT),
        (None, None, range(180), Problem.ALERTS_KEPT),
        (None, 404, range(180), Problem.ALERTS_KEPT),
    ],
)
@virtual
async def test_how_often_an_alert_goes_depends_on_what_can_be_known(before, answer, minutes, problem):
    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    world.outside.status = before
    await world.send(SendTestAlert())
    world.outside.status, world.outside.posts = answer, []
    page.apps.app("a").task(START + SECOND, failing)
    await world.run(3 * HOUR)
    assert [at // MINUTE for at, _ in world.outside.posts] == list(minutes)
    assert [each.code for each in page.state.problems.values()] == [problem] * bool(problem)


@pytest.mark.parametrize("url", ["", "https://other.invalid/"])
@virtual
async def test_the_banners_go_with_the_urls_and_a_new_webhook_gets_what_is_owed(url):
    world = World(beats=True)
    page = await world.load()
    world.outside.status = 404
    await world.command("set_alerts", **URLS)
    page.apps.app("a").task(START + SECOND, failing)
    await world.run(10 * SECOND)
    assert page.state.problems.keys() == {"alerts", "heartbeat"}
    await world.act("delete", 1)
    await world.command("set_alerts", heartbeat_url=url, webhook_url=url)
    assert page.state.problems == {}
    world.outside.status, world.outside.posts = 200, []
    await world.run(HOUR)
    assert len(world.outside.posts) == bool(url)


@virtual
async def test_a_heartbeat_that_answers_404_is_shown_and_goes_on():
    world = World(beats=True)
    page = await world.load()
    world.outside.status = 404
    await world.command("set_alerts", **URLS)
    await world.run(150 * SECOND)
    assert str(page.state.problems["heartbeat"]) == "The heartbeat URL answered with HTTP 404."
    assert (world.outside.pings, world.outside.posts) == (3, [])
    world.outside.status = 200
    await world.run(MINUTE)
    assert page.state.problems == {}
