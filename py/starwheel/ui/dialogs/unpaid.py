"""The question before a payout's run is retried: who will be paid what."""

from starwheel.api.queries import ListUnpaid
from starwheel.model.actions import Payout
from starwheel.model.job import JobRecord
from starwheel.model.payees import Payee
from starwheel.model.run import Run
from starwheel.model.words import counted
from starwheel.ui.actions import editor_on, jobs_named
from starwheel.ui.dom import Element
from starwheel.ui.model.consent import Question
from starwheel.ui.model.list_changes import is_this_meant, left_alone, striking_in, unpaid_lines
from starwheel.ui.model.payments import Payments
from starwheel.ui.model.payroll import shown, total_in
from starwheel.ui.model.status import is_editable
from starwheel.ui.model.words import said
from starwheel.ui.pacing import paced
from starwheel.ui.payee_list import PayeeList
from starwheel.ui.questions import QuestionDialog, consent_on
from starwheel.ui.screen import Page


class _UnpaidDialog(QuestionDialog):
    def __init__(self, page: Page, question: Question, job: JobRecord) -> None:
        super().__init__(page, question)
        self.list = PayeeList(self.parts["payees"].element, "Who will be paid")
        self.parts["instead"].set(className="", textContent="Mend the list", hidden=not is_editable(job))

    def edited(self, control: Element) -> None:
        self.list.browsed(control)


async def confirm_retry(page: Page, run: Run, left_out: str) -> bool:
    """It is asked again whenever the list has changed, so the answer is to what will be paid."""
    while True:
        [job] = jobs_named(page, str(run.job))
        terms, dialog = job.definition.call_terms, await _question(page, job, run, left_out)
        is_accepted = await dialog.show()
        [job] = jobs_named(page, str(run.job))
        if dialog.chose_instead:
            await (await editor_on(page, job)).show()
        elif not is_accepted or job.definition.call_terms == terms:
            return is_accepted


async def _question(page: Page, job: JobRecord, run: Run, left_out: str) -> _UnpaidDialog:
    action, network = job.definition.action, job.definition.payer.network
    assert isinstance(action, Payout)
    payees = [Payee(**row) async for row in paced(await page.client.send(ListUnpaid(run.id)))]
    tried = await Payments(page.client).of(run)
    lines = await unpaid_lines(payees, tried)
    token = page.client.state.settings.token(network, action.token)
    pays = f"{shown(await total_in(payees) if payees else '0', token)} to {counted(len(payees), 'payee')}"
    question = consent_on(page).retry([run], f"{left_out} {said(job.declared_elsewhere)}".strip())
    each = " for each of its times" if run.count > 1 else ""
    detail = f"It pays {pays}{each}. Nobody who was paid in this run is paid again."
    detail = f"{detail} {await left_alone(action.payees, tried)}".strip()
    if slips := is_this_meant(await striking_in(lines)):
        question = question._replace(warning=f"{slips} {question.warning}".strip(), grave=True)
    items = [item._replace(pays="") for item in question.items]
    dialog = _UnpaidDialog(page, question._replace(detail=detail, items=items), job)
    await dialog.list.show(lines, token)
    return dialog
