"""Tells of each obstacle that lasts, and of its end. What has been told is stored, so it is told once."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from starwheel.model.codec import decode, encode
from starwheel.monitoring.digests import News, brief
from starwheel.monitoring.health import Health, Obstacle
from starwheel.ports import Change, Clock, Storage
from starwheel.scheduler.persistence.writer import Writer
from starwheel.schedules import to_iso

#: A change is news once two reviews this far apart have seen it. A hiccup or a reload is over sooner.
_LASTING_MS = 45_000
_JOBS_NAMED = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Told:
    job: str
    code: str
    cause: str


class Conditions:
    def __init__(self, clock: Clock, writer: Writer, health: Health, tell: Callable[[News], None]) -> None:
        self._clock = clock
        self._writer = writer
        self._health = health
        self._tell = tell
        self._told: dict[str, _Told] = {}  # By subject, as are the others.
        self._first_seen: dict[tuple[str, bool], int] = {}  # And by whether the change is its end.

    async def load(self, storage: Storage) -> None:
        if text := await storage.get("alerts", "told"):
            self._told = decode(text, dict[str, _Told])

    @property
    def unsettled(self) -> bool:
        """Whether a later review may have something to tell."""
        return bool(self._first_seen or self._changes())

    def review(self) -> None:
        now, changes = self._clock(), self._changes()
        seen = [(subject, obstacle is None) for subject, obstacle in changes.items()]
        self._first_seen = {change: self._first_seen.get(change, now) for change in seen}
        alike: dict[tuple[bool, str], list[str]] = defaultdict(list)
        for subject, over in seen:
            if abs(now - self._first_seen[subject, over]) < _LASTING_MS:
                continue
            del self._first_seen[subject, over]
            if obstacle := changes[subject]:
                told = _Told(obstacle.job, obstacle.reason.code.name, brief(obstacle.reason))
                self._told[subject] = told
            else:
                told = self._told.pop(subject)
            alike[over, told.cause] += [told.job] if told.job else []
        for (over, cause), jobs in alike.items():
            self._tell(news := News(to_iso(now), over, cause, jobs[:_JOBS_NAMED], len(jobs)))
            if jobs:  # A service logs the whole scheduler's problems at once.
                log.info("%s", news.line)
        if alike:
            self._writer.put(Change("alerts", "told", encode(self._told, dict[str, _Told])))

    def _changes(self) -> dict[str, Obstacle | None]:
        """How things differ from what has been told. None is an obstacle that is gone."""
        obstacles = self._health.obstacles()
        changes: dict[str, Obstacle | None] = dict.fromkeys(
            subject for subject in self._told if subject not in obstacles
        )
        for subject, obstacle in obstacles.items():
            if subject not in self._told or self._told[subject].code != obstacle.reason.code.name:
                changes[subject] = obstacle
        return changes
