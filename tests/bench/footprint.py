"""What Starwheel costs: wake-ups and CPU when idle, memory over time, and the wheel's operations."""

import time

from bench.calls import create_snapshots, page_with_channels, wait_until_done
from bench.lab import settled
from support.memory import measure
from support.waiting import until

TIME_WHEEL = """
import random
from time import perf_counter
from starwheel.timing.wheel import Wheel

def costs(size):
    chance, wheel, spent = random.Random(1), Wheel(), {}
    deadlines = [chance.randrange(86_400_000) for _ in range(size + 1_000)]
    for token in range(size):
        wheel.add(token, deadlines[token])
    extra, soonest = range(size, size + 1_000), sorted(deadlines[:size])[:500]
    fire = lambda now: (wheel.pop_due(now), wheel.next_deadline())
    for name, calls in {
        "add": [(wheel.add, token, deadlines[token]) for token in extra],
        "remove": [(wheel.remove, token) for token in extra],
        "fire and re-plan": [(fire, now) for now in soonest],
    }.items():
        began = perf_counter()
        for function, *arguments in calls:
            function(*arguments)
        spent[name] = (perf_counter() - began) / len(calls) * 1e6
    return spent

[costs(size) for size in (1_000, 1_000, 10_000)][1:]
"""

FILL_SCHEDULE_CACHE = """
from starwheel.schedules import parse_schedule

for start in range(parse_schedule.cache_info().maxsize):
    parse_schedule("every 1600ms", "UTC", start, None)
"""


def _renderer_seconds(browser):
    processes = browser.call("SystemInfo.getProcessInfo")["processInfo"]
    return sum(process["cpuTime"] for process in processes if process["type"] == "renderer")


def idle(lab):
    """Idle and hidden"""
    with lab.chromium() as browser, lab.server() as server:
        page = settled(browser.open(server.url))
        page.tab.hide()
        minutes = 2
        for label, allowed in [("no jobs", 0), ("1,000 jobs, the next in hours", 6)]:
            if allowed:
                page.python("arm(stored, round(time() + 5 * 3_600) * 1_000, 3_600_000)")
            time.sleep(60)  # V8 tidies its heaps for a while after any work.
            beats, seconds = page.command("timing")["heartbeat"], _renderer_seconds(browser)
            time.sleep(60 * minutes)
            share = (_renderer_seconds(browser) - seconds) / (60 * minutes)
            wakes = (page.command("timing")["heartbeat"] - beats) / minutes
            lab.target(
                wakes <= allowed and share < 0.005,
                f"{label}: {wakes:g} wake-ups a minute, {share:.2%} of a core",
            )


def memory(lab):
    """Memory over 100,000 fires and 2,000 calls, after a warm-up that fills the history and the caches"""
    with page_with_channels(lab, 50, ledger_seconds=1, delay=0) as (page, *_):

        def work(fires_each, calls_each):
            page.python("for job in client.state.listed(): client.leader._control.delete(job)")
            create_snapshots(page, [{}] * 100, schedule="every 4s", max_runs=calls_each, overlap="queue")
            page.python(f"""
first = round(time() * 1_000) + 3_000
for number in range(800):
    app.schedule(nothing, first + number * 2, 1_600, max_runs={fires_each})
""")
            wait_until_done(page, 900)
            until(lambda: not page.table("journal"), what="the journal to empty")
            return measure(page)

        page.python(FILL_SCHEDULE_CACHE)
        before, after = work(10, 31), work(125, 20)
        lab.note(f"live Python objects: {before['python_objects']:,}, then {after['python_objects']:,}")
        for name in [name for name in after if name != "python_objects"]:
            lab.note(f"{name}: {before[name] / 2**20:.1f}, then {after[name] / 2**20:.1f} MiB")
        # The Wasm heap grows in steps and the allocator keeps what it was given, so live data decides.
        live = [name for name in after if name == "python_objects" or name.startswith("js_heap")]
        growth = max(after[name] / before[name] - 1 for name in live)
        lab.target(growth <= 0.1, f"no live heap grew by more than {growth:.1%}")


def wheel(lab):
    """The wheel's cost per operation in Pyodide, with deadlines spread over a day"""
    with lab.chromium() as browser, lab.server() as server:
        for size, costs in zip(
            ("1,000", "10,000"), settled(browser.open(server.url)).python(TIME_WHEEL), strict=True
        ):
            lab.note(f"{size} entries: " + ", ".join(f"{name} {cost:.1f} µs" for name, cost in costs.items()))
