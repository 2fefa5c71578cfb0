"""How long it takes to start, against the bare runtimes, and to change leader."""

import time
from statistics import median

from bench.lab import settled
from support.app_tab import AppTab

ROUNDS = 5

#: The role is set once every stored job is armed.
STOPWATCH = """new MutationObserver(() => {
    window.roleAt = performance.now();
    window.roleTime = Date.now();
}).observe(document, {subtree: true, attributeFilter: ["data-role"]});"""

FIRST_PAINT = "performance.getEntriesByName('first-contentful-paint')[0].startTime"

TIME_WORKER = """(async () => {
    const began = performance.now(), worker = START;
    await new Promise((resolve) => worker.addEventListener("message", resolve));
    worker.terminate();
    return performance.now() - began;
})()"""


def load(lab):
    """Start-up with a warm HTTP cache: medians of 5, taken in turn"""
    with lab.chromium() as browser, lab.server(sandbox=True) as server:
        page = settled(browser.open(server.url))
        page.python("""
for number in range(1_000):
    schedule = f"{number % 60} {number // 60} 1 1 *" if number % 2 else f"every {1_000 + number}h"
    fields = {"name": str(number), "schedule": schedule, "contract": "meter", "function": "snapshot"}
    await command("create", job=fields | {"args": {"meter": "m1", "at": "{{at}}"}})
""")
        page.tab.close()
        rounds = [_round(lab, browser, server) for _ in range(ROUNDS + 1)][1:]
        bare, bare_worker, armed, painted, worker = map(median, zip(*rounds, strict=True))
        lab.target(
            armed <= 1.3 * bare,
            f"1,000 stored jobs armed: {armed:.0f} ms, {armed / bare:.2f} times bare PyScript",
        )
        lab.target(painted <= 300, f"first contentful paint: {painted:.0f} ms")
        ratio = worker / bare_worker
        lab.target(ratio <= 1.5, f"Soroban worker ready: {worker:.0f} ms, {ratio:.2f} times bare Pyodide")


def _round(lab, browser, server):
    tab = browser.open(f"{lab.peers_url}bare.html", script=STOPWATCH)
    bare = tab.wait_for("window.roleAt")
    bare_worker = tab.evaluate(TIME_WORKER.replace("START", "new Worker('bare-worker.js', {type: 'module'})"))
    tab.close()
    tab = browser.open(server.url, script=STOPWATCH)
    armed, painted = tab.wait_for("window.roleAt"), tab.evaluate(FIRST_PAINT)
    assert settled(tab).python("sum(job.upcoming is not None for job in client.state.jobs.values())") == 1_000
    worker = tab.evaluate(TIME_WORKER.replace("START", "starwheel.startWorker('soroban')"))
    tab.close()
    return bare, bare_worker, armed, painted, worker


def failover(lab):
    """From the end of the leader until a follower has armed its 1,000 jobs"""
    with lab.chromium() as browser, lab.server() as server:
        leader = settled(browser.open(server.url, script=STOPWATCH))
        leader.python("arm(stored, round(time() + 3_600) * 1_000, 3_600_000)")
        for ending in ("close", "crash"):
            follower = AppTab(browser.open(server.url, script=STOPWATCH), "follower")
            time.sleep(8)
            ended = time.time() * 1_000
            getattr(leader.tab, ending)()
            follower.wait_for_role("leader")
            took = follower.tab.evaluate("roleTime") - ended
            lab.target(took <= 2_000, f"after a {ending}: {took:.0f} ms")
            leader = follower
