"""Move to a service. How far a move has come is in the settings, so the dialog goes on after a reload."""

from functools import partial
from typing import TypeVar

from starwheel.api.backups import stop_for_move, take_handover
from starwheel.api.commands import BeginMove, GiveUpMove
from starwheel.api.requests import Request
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import background, now
from starwheel.model.reasons import Doubt, reason_of
from starwheel.model.words import counted, duration
from starwheel.ui.backups import save_file
from starwheel.ui.dom import el
from starwheel.ui.model import moving
from starwheel.ui.model.words import said
from starwheel.ui.pacing import give_way
from starwheel.ui.screen import Dialog, Page

R = TypeVar("R")

_MOST_NAMED = 3


class _Superseded(Exception):
    """The operator has closed the dialog, given up, or chosen not to wait."""


class MovingDialog(Dialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "moving-dialog")
        self._file = "FILE"
        self._attempt: object = None  # Only the latest may send anything.

    async def prepare(self) -> None:
        if (move := self.state.settings.move) and move.handed_over is None:
            background(self._wait_and_hand_over())

    async def draw(self) -> None:
        move = self.state.settings.move
        stage = "before" if move is None else "waiting" if move.handed_over is None else "after"
        self.show_for(stage)
        if self.root.querySelector("[hidden]:focus, [hidden] :focus"):
            self.parts["body"].element.focus()
        if stage == "before":
            found = list(moving.hindrances(self.state))
            await self.parts["hindrances"].fill(
                found, lambda: (el("p.callout.status.warn", it) for it in found)
            )
        elif stage == "after":
            for name, text in (
                ("configuration", moving.configuration_for(self.state)),
                ("commands", moving.commands_for(self.state, self._file)),
            ):
                self.parts[name].text(text)
                self.parts[f"copy-{name}"].set(value=text)

    async def do_begin(self, _: str) -> None:
        await self.client.send(BeginMove())
        background(self._wait_and_hand_over())

    async def do_stop_waiting(self, _: str) -> None:
        try:
            await self._hand_over(confirmed=False)
        except Refused as refusal:
            if not isinstance((doubt := reason_of(refusal)).code, Doubt):
                raise
            question = "Hand the jobs over without waiting?"
            if await self.page.confirm(question, said(doubt, self.page.zone), "Hand them over", grave=True):
                await self._hand_over(confirmed=True)
            elif not self._is_handed_over:
                background(self._wait_and_hand_over())

    async def do_save_again(self, _: str) -> None:
        await self._hand_over(confirmed=True)

    async def do_give_up(self, _: str) -> None:
        self._attempt = None
        try:
            await self.client.send(GiveUpMove())
        except Refused as refusal:
            if not isinstance((doubt := reason_of(refusal)).code, Doubt):
                raise
            detail = (
                f"{said(doubt, self.page.zone)} Go on only if the service has never run them, and destroy "
                "the file. Their overdue times go at once, by each job's missed policy."
            )
            if not await self.page.confirm("Run the jobs here again?", detail, "Run them here", grave=True):
                return
            await self.client.send(GiveUpMove(confirmed=True))
        self.close()
        self.page.toast("The jobs run in this tab again, and catch up by their missed policy.")

    @property
    def _is_handed_over(self) -> bool:
        move = self.state.settings.move
        return move is not None and move.handed_over is not None

    async def _wait_and_hand_over(self) -> None:
        attempt = self._attempt = object()
        self.parts["progress"].say("Looking for jobs at work…")
        try:
            await stop_for_move(partial(self._send, attempt), self._show_waiting)
            await self._hand_over(confirmed=False, attempt=attempt)
        except _Superseded:
            pass
        except (Refused, StorageFailed) as error:
            self.complain(str(error))

    async def _hand_over(self, *, confirmed: bool, attempt: object = None) -> None:
        if attempt is None:
            attempt = self._attempt = object()
        take = partial(take_handover, partial(self._send, attempt), confirmed=confirmed)
        try:
            self._file = await save_file(self.page, "handover", take, self.parts["progress"].say)
        except _Superseded:
            return
        self.parts["progress"].say(f"Saved as {self._file}, among your downloads.")
        self.redraw.request()

    async def _send(self, attempt: object, request: Request[R]) -> R:
        await give_way()
        # Once the jobs are handed over, the file is saved even if the dialog is closed.
        abandoned = self.closed.is_set() and not self._is_handed_over
        if attempt is not self._attempt or abandoned or self.state.settings.move is None:
            raise _Superseded
        return await self.client.send(request)

    def _show_waiting(self, names: list[str]) -> None:
        if move := self.state.settings.move:
            some = ", ".join(f"“{name}”" for name in names[:_MOST_NAMED]) + "…" * (len(names) > _MOST_NAMED)
            so_far = duration(max(now() - move.began, 1_000))
            self.parts["progress"].say(
                f"Waiting for {counted(len(names), 'job')} at work: {some} ({so_far} so far)"
            )
