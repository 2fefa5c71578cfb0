"""What a failed call asked its key to authorize, and the one question that approves it and retries."""

from functools import partial

from starwheel.api.commands import Approve
from starwheel.errors import Refused
from starwheel.model.actions import Invoke
from starwheel.model.call import Call
from starwheel.model.job import JobRecord
from starwheel.model.readings import Authorization
from starwheel.model.reasons import Doubt, reason_of
from starwheel.model.run import Run
from starwheel.ui.dialogs.approval_terms import Terms
from starwheel.ui.dom import Element, button, copyable, el
from starwheel.ui.model.approvals import amount_of, call_of, with_names
from starwheel.ui.model.status import may_retry
from starwheel.ui.model.words import as_json, said
from starwheel.ui.questions import consent_on
from starwheel.ui.screen import Dialog, Page


def what_was_asked(run: Run, call: Call, job: JobRecord | None) -> Element | None:
    """For the run's dialog."""
    if not (call.outcome and (asked := call.outcome.asked)):
        return None
    items = (el("li", el("code", call_of(each)), el("strong", amount_of(each))) for each in asked)
    label = "Approve and retry…" if _is_approved_here(run, job) else "Write the approval…"
    return el(
        "div.question.approvals",
        el("p", "It asked the key to authorize:"),
        el("ul.stack", *items),
        el("div.buttons", button(label, "approve", str(call.position))),
    )


class ApprovingDialog(Dialog):
    """Where a job cannot be approved from here, it gives the text for the place where it can."""

    def __init__(self, page: Page, run: Run, asked: list[Authorization], network: str) -> None:
        super().__init__(page, "approving-dialog")
        self._run = run
        self._named = partial(with_names, settings=self.state.settings, network=network)
        self._job = job = self.state.jobs.get(run.job)
        action = job.definition.action if job else None
        template = action.args if isinstance(action, Invoke) else {}
        self._terms = [Terms(each, asked, template) for each in asked]
        self._is_doubted = False

    async def prepare(self) -> None:
        run, job, parts = self._run, self._job, self.parts
        parts["offers"].element.append(
            *(el("div.question", el("p", each.call(self._named)), *each.controls()) for each in self._terms)
        )
        if _is_approved_here(run, job):
            question = consent_on(self.page).retry([run])
            parts["title"].text(f"Approve this for “{run.name}”, and retry?")
            parts["detail"].text(f"The approval holds for all its runs from now on. {question.detail}")
            parts["warning"].say(question.warning)
            parts["accept"].set(className="danger" if question.grave else "primary")
            return
        parts["title"].text(f"An approval for “{run.name}”")
        parts["detail"].text(
            f"The job is declared in {job.source}. Add the text below to its “approved” there, "
            "run “starwheel apply”, and then retry this run."
            if job and job.source
            else "This run cannot be retried. For later ones, add the text below to the job's “approved”."
        )
        parts["accept"].set(hidden=True)
        self._write()

    def edited(self, control: Element) -> None:
        for each in self._terms:
            each.edited(control)
        if not _is_approved_here(self._run, self._job):
            self._write()

    async def do_accept(self, _: str) -> None:
        try:
            done = await self.client.send(Approve(self._run.id, self._entries(), self._is_doubted))
        except Refused as refusal:
            if not isinstance((doubt := reason_of(refusal)).code, Doubt):
                raise
            self._is_doubted = True
            self.parts["doubt"].say(said(doubt, self.page.zone))
            self.parts["accept"].set(textContent="Approve and retry anyway", className="danger")
            self.parts["back"].element.focus()
            return
        self.accept()
        self.page.toast(f"Approved. {said(done.because)}")

    def _entries(self) -> list[str]:
        return list(dict.fromkeys(each.entry(must_cover=True) for each in self._terms))

    def _write(self) -> None:
        try:
            text = ", ".join(map(as_json, self._entries()))
        except Refused as refusal:
            self.parts["text"].element.replaceChildren(el("p.error", str(refusal)))
        else:
            self.parts["text"].element.replaceChildren(copyable(text, text, "the approval"))


def _is_approved_here(run: Run, job: JobRecord | None) -> bool:
    return job is not None and not job.source and may_retry(run, job)
