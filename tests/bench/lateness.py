"""How late 1,000 handlers start. Every method is timed by `Date.now()`, the clock of its deadlines."""

import os
import tempfile
import time
from statistics import median

from bench.lab import percentile, settled, spread
from support.firefox import Firefox
from support.waiting import until

LIMIT_MS = 50
SPAN_MS = 20_000
LEAD_MS = 5_000  # For creating the jobs and saving them.
PEERS = ["setTimeout", "croner", "worker-timers", "Atomics.wait", "Atomics.wait + commit"]
HANDLERS = {"closure": "page-only jobs", "stored": "stored jobs", "stored_async": "stored async jobs"}

#: Scrolls on every frame and types into the search box twice a second, as a restless operator would.
FIDGET = """
window.longTasks = [];
new PerformanceObserver((list) => longTasks.push(...list.getEntries())).observe({type: "longtask"});
const scroller = document.getElementById("job-scroller"), search = document.getElementById("job-search");
const scroll = () => {
    const end = Math.max(1, scroller.scrollHeight - scroller.clientHeight);
    scroller.scrollTop = (scroller.scrollTop + 45) % end;
    requestAnimationFrame(scroll);
};
scroll();
let turn = 0;
setInterval(() => {
    search.value = ["", "#", "#1", "", "o", ""][turn++ % 6];
    search.dispatchEvent(new Event("input", {bubbles: true}));
}, 500);
"""


def _wait_out(first, span):
    """Without a word to the browser, which would be work on its main thread."""
    time.sleep(max(0, (first + span + 1_500) / 1_000 - time.time()))


def slowest_sync(first, span):
    """A stored job waits for the disk. This shows whether the disk stalled for a plain file too."""
    time.sleep(max(0, first / 1_000 - time.time() - 0.1))
    slowest = 0
    with tempfile.TemporaryFile(buffering=0) as file:
        while (began := time.time()) < (first + span) / 1_000 + 0.1:
            file.write(b".")
            os.fsync(file.fileno())
            slowest = max(slowest, time.time() - began)
            time.sleep(0.05)
    return slowest * 1_000


def peer(tab, method, span):
    first = round(time.time()) * 1_000 + 2_137  # Throttled timers wake on the second.
    tab.evaluate(f"arm('{method}', {first}, {span})")
    _wait_out(first, span)
    tab.wait_for("lateness.length === 1000", 90)
    return tab.evaluate("lateness")


def starwheel(page, handler, span):
    first = page.first = round(time.time() * 1_000) + LEAD_MS
    page.python(f"arm({handler}, {first}, {span})")
    page.slowest_sync = None if handler == "closure" else slowest_sync(first, span)
    _wait_out(first, span)
    until(lambda: page.python("len(started) == 1_000 and not client.state.jobs"), what="the jobs")
    return page.python("lateness()")


def within_limit(lab, label, page, handler, span):
    late = starwheel(page, handler, span)
    early = sum(ms < 0 for ms in late)
    disk = f"; an fsync beside it took up to {page.slowest_sync:.0f} ms" if page.slowest_sync else ""
    lab.target(
        not early and max(late) <= LIMIT_MS, f"Starwheel, {label}: {spread(late)}, {early} early{disk}"
    )
    return late


def hidden_peers(lab, browser):
    tab = browser.open(f"{lab.peers_url}peers.html")
    tab.wait_for("Boolean(window.arm)")
    tab.hide()
    return tab


def _spread_peers(lab, tab, methods):
    results = {method: peer(tab, method, SPAN_MS) for method in methods}
    for method, late in results.items():
        lab.note(f"{method}: {spread(late)}, {sum(ms < 0 for ms in late)} early")
    tab.close()
    return results


def _beats_worker_timers(lab, ours, theirs):
    pairs = [(percentile(ours, share), percentile(theirs, share)) for share in (0.5, 0.99)]
    text = ", ".join(f"{name} {a} against {b} ms" for name, (a, b) in zip(("p50", "p99"), pairs, strict=True))
    lab.target(all(a < b for a, b in pairs), f"Starwheel is below worker-timers: {text}")


def hidden(lab):
    """1,000 jobs over 20 s in a hidden tab"""
    with lab.chromium() as browser:
        lab.note(browser.call("Browser.getVersion")["product"])
        lab.curves |= _spread_peers(lab, hidden_peers(lab, browser), PEERS)
        with lab.server() as server:
            page = settled(browser.open(server.url))
            page.tab.hide()
            hidden_at = time.monotonic()
            late = lab.curves["Starwheel"] = within_limit(lab, "page-only jobs", page, "closure", SPAN_MS)
            _beats_worker_timers(lab, late, lab.curves["worker-timers"])
            time.sleep(max(0, hidden_at + 65 - time.monotonic()))
            label = "stored jobs, hidden for over a minute"
            late = lab.curves["Starwheel, stored"] = within_limit(lab, label, page, "stored", SPAN_MS)
            ours, floor = percentile(late, 0.99), percentile(lab.curves["Atomics.wait + commit"], 0.99)
            lab.target(
                ours <= 2 * floor, f"their p99 is {ours} ms, and the floor's with a commit {floor} (twice)"
            )
            page.tab.close()
        with lab.server("--no-isolation") as server:
            page = settled(browser.open(server.url))
            page.tab.hide()
            within_limit(lab, "stored jobs, fallback", page, "stored", SPAN_MS)


def burst(lab):
    """1,000 jobs on one deadline in a hidden tab: the last handler's lateness in each of 5 bursts"""
    with lab.chromium() as browser, lab.server() as server:
        tab, later = hidden_peers(lab, browser), {}
        for method in PEERS:
            worst = [max(peer(tab, method, 0)) for _ in range(5)]
            later[method] = median(worst[1:])
            lab.note(f"{method}: {worst} ms")
        tab.close()
        for handler, label in HANDLERS.items():
            page = settled(browser.open(server.url))
            page.tab.hide()
            bursts = [starwheel(page, handler, 0) for _ in range(5)]
            worst = [max(late) for late in bursts]
            later[handler] = median(worst[1:])
            lab.target(
                min(map(min, bursts)) >= 0 and max(worst) <= LIMIT_MS, f"Starwheel, {label}: {worst} ms"
            )
            page.tab.close()
        ours, theirs = later["closure"], later["worker-timers"]
        lab.target(
            ours <= theirs,
            f"later bursts, page-only against worker-timers: median {ours} against {theirs} ms",
        )


def visible(lab):
    """The same loads in a visible tab, while the table is scrolled and filtered"""
    with lab.chromium() as browser, lab.server() as server:
        tab = browser.open(f"{lab.peers_url}peers.html")
        tab.wait_for("Boolean(window.arm)")
        _spread_peers(lab, tab, PEERS)
        page, longest = settled(browser.open(server.url)), 0
        page.tab.evaluate(FIDGET)
        for label, span in [("over 20 s", SPAN_MS), ("on one deadline", 0)] * 3:
            within_limit(lab, f"stored jobs {label}", page, "stored", span)
            # Creating 1,000 jobs in one go is the benchmark's own long task, and comes before `first`.
            since = f"performance.timeOrigin + task.startTime > {page.first - 1_000}"
            tasks = page.tab.evaluate(
                f"longTasks.splice(0).filter((task) => {since}).map((task) => task.duration)"
            )
            longest = max([longest, *tasks])
        lab.target(
            not longest, f"main-thread tasks over 50 ms: {f'up to {longest:.0f} ms' if longest else 'none'}"
        )


def firefox(lab):
    """Firefox, hidden"""
    with Firefox(lab.scratch()) as browser, lab.server() as server:
        lab.note(f"Firefox {browser.driver.session_capabilities['browserVersion']}")
        theirs = _spread_peers(lab, hidden_peers(lab, browser), PEERS)
        page = settled(browser.open(server.url))
        page.tab.hide()
        within_limit(lab, "stored jobs on one deadline, first burst", page, "stored", 0)
        late = within_limit(lab, "page-only jobs over 20 s", page, "closure", SPAN_MS)
        _beats_worker_timers(lab, late, theirs["worker-timers"])
        within_limit(lab, "stored jobs over 20 s", page, "stored", SPAN_MS)
