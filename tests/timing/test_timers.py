"""The page's timers, the ring, the worker's loop and the watchdog together, in virtual time."""

import itertools
import math
import struct
from collections import deque

import pytest

from starwheel.timing.buffer import CAPACITY, SIZE, Op, SharedBuffer
from starwheel.timing.sleeper import Sleeper
from starwheel.timing.watchdog import GRACE_MS, TimerWatchdog

START = 1_798_761_600_037
HOUR = 3_600_000
DAY = 24 * HOUR


class Memory:
    """Int32 cells that refuse what would not fit. `wait` notes the sleep instead of blocking."""

    def __init__(self, page):
        self.bytes = bytearray(SIZE)
        self.page = page
        self.asleep_until = 0
        self.notifications = 0
        self.before_access = lambda: None

    def load(self, cell):
        self.before_access()
        return struct.unpack_from("<i", self.bytes, cell * 4)[0]

    def store(self, cell, value):
        self.before_access()
        struct.pack_into("<i", self.bytes, cell * 4, value)

    def notify(self, cell):
        self.notifications += 1
        self.asleep_until = 0

    def wait(self, cell, expected, timeout_ms):
        self.asleep_until = self.page.elapsed + timeout_ms if self.load(cell) == expected else 0

    def read(self, offset, size):
        return bytes(self.bytes[offset : offset + size])

    def write(self, offset, data):
        assert offset + len(data) <= SIZE
        self.bytes[offset : offset + len(data)] = data


class Page:
    def __init__(self, worker=True):
        self.elapsed = 0
        self.clock_error = 0
        self.fired = []
        self.tasks = deque()
        self.alarm_at = math.inf
        self.alarms = []
        self.sleeper = None
        self.watchdog = TimerWatchdog(self.now, self)
        self.timers = self.watchdog.timers
        if worker:
            self.start_worker()
            self.run(0)

    def now(self):
        return START + self.elapsed + self.clock_error

    def monotonic(self):
        return START + self.elapsed

    def soon(self, callback):
        self.tasks.append(callback)

    def set_alarm(self, delay_ms):
        self.alarm_at = self.elapsed + delay_ms

    def restart_worker(self):
        self.sleeper = None

    def start_worker(self):
        self.memory = Memory(self)
        self.buffer = SharedBuffer(self.memory)
        self.sleeper = Sleeper(
            self.buffer, self.now, lambda due: self.soon(lambda: self.watchdog.on_posted(due))
        )
        self.watchdog.attach(self.buffer)

    def schedule(self, delay, name="job"):
        return self.timers.schedule(
            self.now() + delay, lambda name: self.fired.append((name, self.now())), name
        )

    def run_tasks(self):
        while self.tasks:
            self.tasks.popleft()()

    def run(self, duration):
        end = self.elapsed + duration
        while True:
            self.run_tasks()
            worker_at = self.memory.asleep_until if self.sleeper else math.inf
            if min(worker_at, self.alarm_at) > end:
                self.elapsed = end
                return
            self.elapsed = max(self.elapsed, min(worker_at, self.alarm_at))
            if worker_at <= self.alarm_at:
                self.sleeper.turn()
            else:
                self.alarm_at = math.inf
                self.alarms.append(self.elapsed)
                self.watchdog.on_alarm()


@pytest.fixture(params=["worker", "fallback"])
def page(request):
    return Page(worker=request.param == "worker")


@pytest.mark.parametrize("delay", [0, 1, 99, 102_400, 204_800])
def test_a_timer_fires_on_its_millisecond(page, delay):
    page.schedule(delay)
    page.run(310_000)
    assert page.fired == [("job", START + delay)]


def test_a_timer_40_days_away_waits_40_days():
    page = Page()
    page.schedule(40 * DAY)
    page.run(HOUR)
    page.clock_error += 40 * DAY - 2 * HOUR  # A long suspend.
    page.run(2 * HOUR)
    assert page.fired == [("job", START + 40 * DAY)]


def test_1000_timers_set_in_one_go_all_fire_in_order(page):
    assert CAPACITY < 1_000
    for number in range(1_000):
        page.schedule(500, number)
    page.run(500)
    assert page.fired == [(number, START + 500) for number in range(1_000)]


@pytest.mark.parametrize("burst", [CAPACITY - 2, CAPACITY - 1, CAPACITY, CAPACITY + 1])
def test_cancels_that_fill_the_ring_do_not_hold_up_a_timer(burst):
    page = Page()
    tokens = [page.schedule(HOUR) for _ in range(burst)]
    page.run(1)
    for token in tokens:
        page.timers.cancel(token)
    page.run(1)
    page.schedule(10)
    page.run(2 * HOUR)
    assert page.fired == [("job", START + 12)]


def test_a_timer_cancelled_after_its_fire_was_posted_does_not_run():
    page = Page()
    token = page.schedule(0)
    page.tasks.popleft()()
    page.sleeper.turn()
    assert page.tasks, "the fire is on its way"
    page.timers.cancel(token)
    page.run(1_000)
    assert page.fired == []


def test_a_clock_set_back_after_the_post_does_not_fire_a_timer_early():
    page = Page()
    page.schedule(0)
    page.tasks.popleft()()
    page.sleeper.turn()
    page.clock_error = -5_000
    page.run(10_000)
    assert page.fired == [("job", START)]


@pytest.mark.parametrize("drift", [-3_000, -7, 7, 3_000])
def test_drift_makes_a_timer_neither_early_nor_late(page, drift):
    page.schedule(8_000)
    page.run(1_000)
    page.clock_error = drift
    page.watchdog.measure_drift()
    page.run(20_000)
    assert page.fired == [("job", START + 8_000)]


def test_a_drift_of_months_fits_the_buffer():
    page = Page()
    for drift in (90 * DAY, -90 * DAY):
        page.clock_error = drift
        page.watchdog.measure_drift()
        assert page.buffer.drift == drift


def test_a_suspend_is_noticed_within_ten_seconds_without_any_event(page):
    page.schedule(HOUR)
    page.run(1)
    page.clock_error = 2 * HOUR
    page.run(10_000)
    assert len(page.fired) == 1


def test_the_worker_wakes_six_times_a_minute_when_armed_and_never_when_not():
    page = Page()
    idle = page.buffer.heartbeat
    page.run(HOUR)
    assert (page.buffer.heartbeat, page.alarms) == (idle, [])
    page.schedule(5 * HOUR)
    page.run(1)
    armed = page.buffer.heartbeat
    page.run(HOUR)
    assert page.buffer.heartbeat - armed == 6 * 60


def test_a_page_that_answers_before_the_worker_sleeps_costs_no_wake_up():
    page = Page()

    def answer_at_once(due):
        page.watchdog.on_posted(due)
        page.run_tasks()

    def every_minute():
        page.timers.after(60_000, every_minute)

    page.sleeper = Sleeper(page.buffer, page.now, answer_at_once)
    page.schedule(5 * HOUR)
    every_minute()
    page.run(1)
    armed = page.buffer.heartbeat
    page.run(HOUR)
    assert page.buffer.heartbeat - armed == 6 * 60


@pytest.mark.parametrize("delay", [0, 2_000, 7_000, 30_000])
def test_a_timer_set_at_any_step_of_the_workers_turn_is_on_time(delay):
    def set_at(step):
        page, steps = Page(), itertools.count()
        page.schedule(HOUR, "far")
        planned_for = page.schedule(5_000, "cancelled")
        page.run(1_000)
        page.timers.cancel(planned_for)
        page.watchdog.recalibrate()
        page.run_tasks()

        def interrupt():
            if next(steps) == step:
                page.schedule(delay)
                page.run_tasks()

        page.memory.before_access = interrupt
        page.sleeper.turn()
        page.memory.before_access = lambda: None
        reached = next(steps) > step
        page.run(60_000)
        assert page.fired == [("job", START + 1_000 + delay)] * reached
        return reached

    assert next(step for step in itertools.count() if not set_at(step)) > 8


def test_a_thread_held_up_while_it_reads_the_clocks_sees_no_drift():
    page = Page()

    def held_up():
        page.elapsed += 30
        return START + page.elapsed

    page.monotonic = held_up
    page.watchdog.measure_drift()
    assert page.watchdog.drift == 0


def test_it_is_known_whether_a_timer_is_near(page):
    assert not page.watchdog.wakes_within(50)
    page.schedule(1_000)
    page.run(949)
    assert not page.watchdog.wakes_within(50)
    page.run(1)
    assert page.watchdog.wakes_within(50)


def test_the_worker_is_woken_only_for_a_timer_before_its_next_wake_up():
    page = Page()
    page.schedule(5_000)
    page.run(1)
    before = page.memory.notifications
    page.timers.cancel(page.schedule(6_000))
    page.schedule(7_000)
    page.run(1)
    assert page.memory.notifications == before
    page.schedule(1_000)
    page.run(10_000)
    assert page.memory.notifications == before + 1
    assert [at - START for _, at in page.fired] == [1_002, 5_000, 7_001]


def test_a_silent_worker_is_replaced_and_no_timer_is_lost_or_doubled():
    page = Page()
    for second in range(1, 21):
        page.schedule(second * 1_000, second)
    page.run(2_500)
    page.sleeper = None
    page.run(8_000)
    assert page.watchdog.replacements == 1
    page.start_worker()
    page.run(20_000)
    assert [name for name, _ in page.fired] == list(range(1, 21))
    lateness = [at - START - name * 1_000 for name, at in page.fired]
    assert max(lateness) == GRACE_MS
    assert lateness[10:] == [0] * 10


def test_a_stall_of_both_threads_does_not_cost_the_worker_its_place():
    page = Page()
    page.schedule(HOUR)
    page.run(15_000)
    page.elapsed += 600_000
    page.watchdog.on_alarm()
    page.watchdog.on_alarm()
    page.run(60_000)
    assert page.watchdog.replacements == 0


def test_the_fallback_polls_every_200_ms_with_one_extra_beat_for_a_due_timer():
    page = Page(worker=False)
    page.schedule(650)
    page.run(5_000)
    assert page.alarms == [200, 400, 600, 650]


def test_terminate_ends_the_loop():
    page = Page()
    page.buffer.push([(Op.TERMINATE, 0, 0)])
    assert page.sleeper.turn() is False


def test_a_callback_that_raises_does_not_lose_the_rest_of_its_batch(page):
    page.timers.after(5, lambda: 1 / 0)
    page.schedule(5)
    page.run(5)
    assert page.fired == [("job", START + 5)]


def test_a_batch_that_raises_does_not_stop_later_timers(page):
    page.timers.schedule(START + 5, page.timers.batching(lambda _: 1 / 0), None)
    page.schedule(500)
    page.run(500)
    assert page.fired == [("job", START + 500)]


def test_a_delay_is_elapsed_time_and_a_deadline_is_not_when_the_clock_goes_back(page):
    ended, warned = [], []
    page.timers.on_set_back.append(lambda: warned.append(page.elapsed))
    page.clock_error = 8 * HOUR
    page.timers.after(60_000, lambda: ended.append(page.elapsed))
    page.timers.cancel(page.timers.after(60_000, lambda: ended.append("cancelled")))
    page.schedule(60_000)
    page.run(1_000)
    page.clock_error = 0
    page.run(HOUR)
    assert (ended, page.fired) == ([60_000], [])
    assert len(warned) == 1 and warned[0] <= 10_000 + GRACE_MS
