"""What a page that has met with disaster leaves for the next leader, and what that one does about it."""

import asyncio
from array import array
from collections.abc import Callable
from contextlib import suppress

import js

from starwheel.browser.database import Database
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import background
from starwheel.leader import Leader
from starwheel.model.ids import JobId
from starwheel.model.reasons import Problem

_CRASHED = "crashed"  # The note that static/crash.js writes: the id of the job whose code was running.
_CLEARED = "cleared"
_HAS_HAD_DATA = "starwheel"  # As the window's name, which outlasts a reload and a clearing of all site data.
_LOOKS_S = (0.1, 0.5, 2, 10)  # While the clearing lasts, an opening fails, or is cleared too.


class Aftermath:
    def __init__(self, database: Database) -> None:
        self.breadcrumb = array("i", [0])
        self._database = database
        database.when_lost(lambda: background(self._look_again()))
        js.starwheel.crashes.watch(self.breadcrumb.buffer_info()[0], database.connection)

    async def arrive(self) -> None:
        """Before this tab can lead or follow."""
        if self._database.is_new and js.window.name == _HAS_HAD_DATA:
            await self._database.write_note(_CLEARED, "")
        js.window.name = _HAS_HAD_DATA

    async def take_up(self, leader: Leader, notes: dict[str, str]) -> None:
        """Before the leader starts."""
        if _CLEARED in notes:
            leader.pause_all()
            leader.state.set_problem(_CLEARED, Problem.DATA_CLEARED())
            leader.state.subscribe(self._until_resumed(leader))
        if _CRASHED in notes:
            job_id = JobId(int(notes[_CRASHED]))
            if (job := leader.state.jobs.get(job_id)) and job.state == "active":
                js.starwheel.crashes.explained()  # Holding it back changes what the next page runs.
            leader.hold_back(job_id)
            with suppress(StorageFailed):  # Then the note stays, for the next leader.
                await leader.save()
                await self._database.write_note(_CRASHED, None)

    def _until_resumed(self, leader: Leader) -> Callable[[], None]:
        def changed() -> None:
            if _CLEARED in leader.state.problems and not leader.state.settings.paused_all:
                leader.state.set_problem(_CLEARED, None)
                background(self._forget_clearing())

        return changed

    async def _forget_clearing(self) -> None:
        with suppress(StorageFailed):  # Then the next leader pauses again, which is the safe side.
            await self._database.write_note(_CLEARED, None)

    async def _look_again(self) -> None:
        """At once, since the next to lead may be a new tab, which knows of no earlier data."""
        for wait_s in _LOOKS_S:
            await asyncio.sleep(wait_s)
            with suppress(Refused, StorageFailed):
                successor = await Database.open(blocked=lambda: None, superseded=lambda: None)
                # A worker, or a look that failed halfway, may have made it anew already.
                if successor.is_new or not await successor.read("settings"):
                    await successor.write_note(_CLEARED, "")
                successor.connection.close()
