"""Start-up code runs on every load, so what it creates must be created only the first time."""

import inspect
import json
import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

from starwheel.jobs.record import JobRecord
from starwheel.jobs.roster import Roster
from starwheel.jobs.runner import activity
from starwheel.jobs.store import Store

log = logging.getLogger(__name__)


class StartUp:
    """The start-up of one page."""

    def __init__(self) -> None:
        self.alike: Counter[str] = Counter()

    async def run(self, store: Store, app: str, function: Callable[[], Any]) -> None:
        activity.set(self)
        try:
            if inspect.isawaitable(result := function()):
                await result
        except (Exception, SystemExit) as error:
            log.exception("The start-up code of %s raised", app)
            cause = f"{type(error).__name__}: {error}"
            store.set_problem(f"start {app}", f"The start-up code of {app!r} raised {cause}")


def in_startup() -> bool:
    return isinstance(activity.get(), StartUp)


def create_once(
    roster: Roster, app: str, name: str | None, likeness: Any, create: Callable[[str], JobRecord]
) -> JobRecord | None:
    """In start-up code, the job that an earlier load made, or None if that one has finished.

    A job is known again by its name or, without one, by its likeness and by how many like it came before.
    The time is never part of that, since start-up code often counts from now.
    """
    startup = activity.get()
    if not isinstance(startup, StartUp):
        return create("")
    key = json.dumps([app, name or likeness], sort_keys=True)
    if name is None:
        startup.alike[key] += 1
        key += str(startup.alike[key])
    existing = roster.made_at_startup(key) or (roster.named(app, name) if name else None)
    if existing:
        roster.know_by(existing, key)
    return existing or (None if roster.has_finished(key) else create(key))
