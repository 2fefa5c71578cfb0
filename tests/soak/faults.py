"""The faults, and when they strike."""

import time
from collections import Counter
from random import Random
from typing import NamedTuple

from support.relay import Lost

#: Each is a method of `Wire`. A home has the others.
OF_THE_RPC = ("outage", "lost_replies")

_SECONDS = {
    "outage": (5, 40),
    "lost_replies": (5, 40),
    "short_freeze": (1, 4),
    "freeze": (2, 15),
    "long_freeze": (65, 100),
    "takeover_freeze": (12, 30),
    "restart_database": (1, 20),
}
_MEAN_GAP_SECONDS = 30


class Fault(NamedTuple):
    at: float  # Seconds into the run.
    name: str
    seconds: float


def schedule(random, length, home):
    """Every kind in the first two thirds, gentle ones after that, and none in the last tenth."""
    gentle = OF_THE_RPC + home.GENTLE
    harsh = _deal(random, gentle + home.HARSH, 0.02 * length, 0.62 * length)
    return harsh + _deal(random, gentle, 0.68 * length, 0.87 * length)


def _deal(random, names, start, end):
    """Whole shuffled decks, so that no seed leaves a kind out. A short run gets the shortest faults."""
    decks = round((end - start) / _MEAN_GAP_SECONDS / len(names))
    dealt = [name for _ in range(max(1, decks)) for name in random.sample(names, len(names))]
    spans = [_SECONDS.get(name, (0, 0)) for name in dealt]
    lengths = [random.uniform(*span) if decks else span[0] for span in spans]
    # The RPC's faults last through whatever comes next. Any other holds the rest up.
    holds = [seconds * (name not in OF_THE_RPC) for name, seconds in zip(dealt, lengths, strict=True)]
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

    def outage(self, seconds):
        self.down_until = time.time() + seconds

    def lost_replies(self, seconds):
        self.lossy_until = time.time() + seconds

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
