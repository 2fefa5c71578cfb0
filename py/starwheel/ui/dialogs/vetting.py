"""What the editor says about a job before it saves it."""

from typing import Literal

from starwheel.errors import Refused
from starwheel.model.actions import Read
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.model.readings import Trial
from starwheel.model.reasons import Forecast, Upkeep
from starwheel.ui.dialogs.dry_run import DryRunPanel
from starwheel.ui.dialogs.foretaste import wasted_fees
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.model import words
from starwheel.ui.model.consent import Question
from starwheel.ui.model.keeping import occasion
from starwheel.ui.model.lifetimes import headline
from starwheel.ui.questions import QuestionDialog


class Vetting:
    def __init__(
        self, editor: SavingDialog, dry_run: DryRunPanel, job: Definition, stored: JobRecord | None
    ) -> None:
        self._editor = editor
        self._dry_run = dry_run
        self._job = job
        self._stored = stored

    async def ask_about_reading(self, trial: Trial) -> Literal["save", "read", "back"]:
        """Of a call that changes nothing, unless the dry run on the screen says so already."""
        waste = wasted_fees(trial, self._job, self._stored)
        if not waste or self._dry_run.is_shown:
            return "save"
        await self._editor.check_open()
        question = Question("This call changes nothing.", waste, "Save it anyway", instead="Read it instead")
        dialog = QuestionDialog(self._editor.page, question)
        return "save" if await dialog.show() else "read" if dialog.chose_instead else "back"

    async def passes(self, trial: Trial, why_untried: str) -> bool:
        """A refusal only asks, since the contract may accept the call later."""
        refusal, warning, verdict, confirm = trial.refusal, trial.warning, trial.verdict, self._editor.confirm
        if self._dry_run.approvals.unreviewed(trial):
            await self._dry_run.show(trial, self._job, self._stored)
            raise Refused("This call makes sub-calls with your key. Review them, then save again.")
        if trial.unapproved:
            await self._dry_run.show(trial, self._job, self._stored)
            refusal = trial.unapproved[0].refusal
        if unchecked := refusal.because if refusal and refusal.code is Forecast.UNCHECKED else why_untried:
            detail = f"{unchecked} A mistake in the call would show only when it runs."
            return await confirm("Its call could not be checked.", detail, "Save it unchecked")
        if verdict and verdict.refusal:
            return await confirm("Its condition could not be read.", str(verdict.refusal), "Save it anyway")
        if trial.refusal and verdict and not verdict.holds:
            detail = f"Its condition is false now, so that may be as it should. {refusal}"
            return await confirm("Its call would fail if it were made now.", detail, "Save it anyway")
        if refusal:
            return await confirm("It would fail if it ran now.", str(refusal), "Save it anyway")
        if warning and isinstance(warning.code, Upkeep):
            await self._dry_run.show(trial, self._job, self._stored)
            return await confirm(f"This job {headline(warning.code)}.", words.said(warning), "Save it anyway")
        if warning and warning.code is Forecast.FEE_OVER_CEILING:
            return await confirm("It would wait if it ran now.", str(warning), "Save it anyway")
        return True

    async def confirm_real(self) -> bool:
        job, settings = self._job, self._editor.state.settings
        key, network = job.payer.key, job.payer.network
        if isinstance(job.action, Read) or not settings.is_real(network):
            return True
        detail = f"{occasion(job, settings)}, it spends real funds of the key “{key}”."
        return await self._editor.confirm(f"Schedule this on {network}?", detail, "Schedule it", grave=True)
