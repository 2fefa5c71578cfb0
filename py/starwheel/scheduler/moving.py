"""The jobs' way out to another Starwheel.

A move holds jobs back as a locked key does. It is no pause, so their times stay owed, wherever they go on.
"""

import os
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.reasons import Doubt, Why
from starwheel.model.settings import Move
from starwheel.scheduler.background import Background
from starwheel.scheduler.control import Control
from starwheel.scheduler.persistence.writer import Writer

_PATIENCE_MS = 1_000


class Moving:
    def __init__(self, control: Control, writer: Writer, background: Background) -> None:
        self._control = control
        self._state = control.state
        self._writer = writer
        self._background = background

    def begin(self) -> bool:
        """Whether that changed anything. A call that is not out yet goes back, and a handler finishes."""
        if self._state.settings.move:
            return False
        self._set(Move(os.urandom(16).hex(), self._control.clock()))
        for job in self._state.jobs.values():
            if job.run and not job.run.by_hand and not job.is_in_its_code:
                self._control.call_back(job, Why.LEAVING())
                self._writer.save(job)
        return True

    def at_work(self) -> list[str]:
        """The names of the jobs that have a run under way, or a call out."""
        names = [job.definition.name for job in self._state.jobs.values() if job.run]
        return names + [run.name for run in self._state.unresolved.values() if run.open_calls]

    async def at_work_in_a_moment(self) -> list[str]:
        if self.at_work():
            await self._background.sleep(_PATIENCE_MS)
        return self.at_work()

    def hand_over(self, confirmed: bool) -> bool:
        move = self._state.settings.move
        if move is None:
            raise Refused("No move has begun, or it has been given up.")
        if (names := self.at_work()) and not confirmed:
            raise Refused(Doubt.STILL_AT_WORK(name=names[0], jobs=len(names)))
        for job in self._state.jobs.values():
            if job.run:
                self._control.call_back(job, Why.LEAVING())
                self._writer.save(job)
        if move.handed_over is None:
            self._set(replace(move, handed_over=self._control.clock()))
        return move.handed_over is None

    def give_up(self, confirmed: bool) -> bool:
        settings = self._state.settings
        if settings.move is None:
            return False
        if settings.move.handed_over is not None:
            if not confirmed:
                raise Refused(Doubt.HANDED_OVER(at=settings.move.handed_over))
            settings.spent_moves.append(settings.move.id)
        self._set(None)
        return True

    def _set(self, move: Move | None) -> None:
        self._state.settings.move = move
        self._writer.save_setting("settings")
        self._control.reconsider()
