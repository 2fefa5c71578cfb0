"""What the page's thread was doing while the latest jobs waited, from Chromium's own trace."""

from collections import Counter

from bench.lab import settled, spread
from bench.lateness import FIDGET, SPAN_MS, starwheel

WORST = 10
KINDS = {
    "collecting": {"MajorGC", "MinorGC", "V8.GC_MC_INCREMENTAL"},
    "drawing": {"UpdateLayoutTree", "Layout", "PrePaint", "Paint", "Layerize", "Commit"},
}


class Thread:
    """The page's own, with times in ms of `Date.now()`."""

    def __init__(self, trace):
        [stamp] = [event for event in trace if event["name"] == "TimeStamp"]
        offset = int(stamp["args"]["data"]["message"]) - stamp["ts"] / 1_000
        self._spans = sorted(
            (event["ts"] / 1_000 + offset, event["dur"] / 1_000, event.get("tdur", 0) / 1_000, event["name"])
            for event in trace
            if (event["pid"], event["tid"]) == (stamp["pid"], stamp["tid"]) and event.get("dur")
        )

    def account_for(self, start, end):
        """Every ms between two instants, by what it went to."""
        busy, running = self._time_in({"RunTask"}, start, end)
        kinds = {kind: self._time_in(names, start, end)[1] for kind, names in KINDS.items()}
        return kinds | {
            "Python and the rest": running - sum(kinds.values()),
            "in a task but off the CPU": busy - running,
            "idle": end - start - busy,
        }

    def collections(self, start, end):
        return [length for at, length, _, name in self._spans if name == "MajorGC" and start <= at < end]

    def _time_in(self, names, start, end):
        """Wall time and CPU time."""
        wall = cpu = outer_end = 0
        for at, length, used, name in self._spans:
            if name in names and at >= outer_end:  # Otherwise it is part of one that has been counted.
                outer_end = at + length
                overlap = max(0, min(end, outer_end) - max(start, at))
                wall, cpu = wall + overlap, cpu + used * overlap / length
        return wall, cpu


def _listed(times, scale):
    return ", ".join(f"{kind} {ms * scale:.1f}" for kind, ms in times.items())


def profile(lab):
    """Stored jobs over 20 s, traced, which itself slows them: where the page's thread spends its time"""
    for label in ("hidden", "visible and scrolled"):
        with lab.chromium() as browser, lab.server() as server:
            page = settled(browser.open(server.url))
            page.tab.hide() if label == "hidden" else page.tab.evaluate(FIDGET)
            with page.tab.trace("devtools.timeline", "disabled-by-default-devtools.timeline") as trace:
                page.tab.evaluate("console.timeStamp(String(Date.now()))")
                late = starwheel(page, "stored", SPAN_MS)
            due_times = page.python("[due[job] for _, job in started]")
        thread, first, waits = Thread(trace), page.first, Counter()
        for waited, due in sorted(zip(late, due_times, strict=True))[-WORST:]:
            waits.update(thread.account_for(due, due + waited))
        pauses = thread.collections(first, first + SPAN_MS)
        lab.note(f"{label}: {spread(late)}")
        lab.note(f"  of the whole, %: {_listed(thread.account_for(first, first + SPAN_MS), 100 / SPAN_MS)}")
        lab.note(f"  of the {WORST} longest waits, mean ms: {_listed(waits, 1 / WORST)}")
        lab.note(f"  {len(pauses)} major collections, the longest {max(pauses, default=0):.0f} ms")
