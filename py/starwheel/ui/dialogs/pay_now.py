"""The question before a payout is run by hand: its review, under what an extra run means."""

from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.ui.dialogs.review import ReviewDialog
from starwheel.ui.model.consent import Question
from starwheel.ui.model.words import said
from starwheel.ui.screen import Page


class PayNowDialog(ReviewDialog):
    def __init__(self, page: Page, job: JobRecord, question: Question) -> None:
        super().__init__(page, job.definition, job)
        self.chose_instead = False
        self._question = question
        self._forewarning = said(job.forewarning, page.zone)
        self.parts["title"].text(question.title)
        self.parts["warning"].say(question.warning)
        self.parts["detail"].say(" ".join([question.detail, *(item.note for item in question.items)]))
        self.parts["back"].text("Go back")
        self.parts["instead"].say(question.instead)
        self.parts["accept"].set(hidden=False, textContent=question.verb)
        self._colour(grave=question.grave)

    async def do_accept(self, _: str) -> None:
        self.accept()

    async def do_instead(self, _: str) -> None:
        self.chose_instead = True
        self.close()

    @property
    def _coming(self) -> None:
        """Its schedule has no bearing on this run."""

    def _troubles(self) -> list[str]:
        """If the network cannot be asked now, what was last found stands."""
        return super()._troubles() if self._found else [self._forewarning] * bool(self._forewarning)

    def _offer(self, checked: Definition) -> None:
        """Nothing bars it: a payee who cannot receive fails alone, and a run that is short waits."""
        self._colour(
            grave=bool(
                self._question.grave or self._fault or self._bars() or self._troubles() or self._slips()
            )
        )
        self.parts["accept"].set(disabled=False)

    def _colour(self, *, grave: bool) -> None:
        self.parts["accept"].set(
            className="risky" if self._question.instead else "danger" if grave else "primary"
        )
