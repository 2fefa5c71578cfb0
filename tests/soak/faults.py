"""The faults, and when they strike."""

import time
from collections import Counter
from random import Random
from typing import NamedTuple

from support.app_tab import AppTab
from support.relay import Lost

#: These leave the page, its workers and the size of its history alone, so memory can be compared across them.
GENTLE = ("outage", "lost_replies", "freeze")
HARSH = ("long_freeze", "reload", "kill_wheel", "kill_soroban", "kill_browser", "failover")

_SECONDS = {"outage": (5, 40), "lost_replies": (5, 40), "freeze": (2, 15), "long_freeze": (65, 100)}
_MEAN_GAP_SECONDS = 30


class Fault(NamedTuple):
    at: float  # Seconds into the run.
    name: str
    seconds: float


def schedule(random, length):
    """Every kind in the first two thirds, gentle ones after that, and none in the last tenth."""
    harsh = _deal(random, GENTLE + HARSH, 0.02 * length, 0.62 * length)
    return harsh + _deal(random, GENTLE, 0.68 * length, 0.87 * length)


def _deal(random, names, start, end):
    """Whole shuffled decks, so that no seed leaves a kind out. A short run gets the shortest faults."""
    decks = round((end - start) / _MEAN_GAP_SECONDS / len(names))
    dealt = [name for _ in range(max(1, decks)) for name in random.sample(names, len(names))]
    spans = [_SECONDS.get(name, (0, 0)) for name in dealt]
    lengths = [random.uniform(*span) if decks else span[0] for span in spans]
    # The RPC's faults last through whatever comes next. Only a freeze holds the others up.
    holds = [seconds * name.endswith("freeze") for name, seconds in zip(dealt, lengths, strict=True)]
    moments = sorted(random.uniform(start, max(start, end - sum(holds))) for _ in dealt)
    return [Fault(moments[n] + sum(holds[:n]), dealt[n], lengths[n]) for n in range(len(dealt))]


class Wire:
    """The relay's hooks: they lose requests and replies, and note each envelope's first arrival."""

    def __init__(self, relay, seed):
        self.first_seen = {}
        self.lost = Counter()
        self.down_until = self.lossy_until = 0
        self._random = Random(seed)
        self._relay = relay
        relay.before, relay.after = self._before, self._after

    def _before(self, request):
        self._relay.requests.clear()
        if request.method == "sendTransaction":
            self.first_seen.setdefault(request.body["params"]["transaction"], request.arrived)
        if time.time() < self.down_until:
            self.lost["requests"] += 1
            raise Lost

    def _after(self, request, reply):
        if time.time() < self.lossy_until and self._random.random() < 0.5:
            self.lost["replies to sends" if request.method == "sendTransaction" else "other replies"] += 1
            raise Lost


class Stage:
    """The leading tab, which faults replace as they go. Each fault is the method of its name."""

    def __init__(self, browser, url, wire):
        self.tabs = []
        self.kills = []  # Epoch milliseconds.
        self._browser = browser
        self._url = url
        self._wire = wire
        self.page = self._open_hidden("leader")

    def inflict(self, fault):
        getattr(self, fault.name)(*([fault.seconds] if fault.seconds else []))

    def outage(self, seconds):
        self._wire.down_until = time.time() + seconds

    def lost_replies(self, seconds):
        self._wire.lossy_until = time.time() + seconds

    def freeze(self, seconds):
        self.page.tab.freeze()
        time.sleep(seconds)
        self.page.tab.resume()

    long_freeze = freeze

    def reload(self):
        self._note_kill()
        self.page.reload()

    def kill_wheel(self):
        self.page.wait_for_worker()
        self.page.tab.evaluate("starwheel.wheelWorker.terminate()")

    def kill_soroban(self):
        self.page.wait_for_soroban()
        self.page.tab.evaluate("starwheel.sorobanWorker.terminate()")

    def kill_browser(self):
        self._note_kill()
        self._browser.restart()
        self.page = self._open_hidden("leader")

    def failover(self):
        follower = self._open_hidden("follower")
        self._note_kill()
        self.page.tab.crash()
        self.page.tab.close()
        follower.wait_for_role("leader")
        self.page = follower

    def _open_hidden(self, role):
        tab = self._browser.open(self._url)
        self.tabs.append(tab)
        tab.hide()
        return AppTab(tab, role)

    def _note_kill(self):
        self.kills.append(time.time() * 1_000)
