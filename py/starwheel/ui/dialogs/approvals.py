"""The editor's part in approvals: those that the job has, and those that its dry run asks for."""

from collections.abc import Iterator

from starwheel.model.approvals import extended
from starwheel.model.definition import Definition
from starwheel.model.readings import Authorization, Trial
from starwheel.ui.dialogs.approval_terms import CONTROL_PREFIX, Terms
from starwheel.ui.dom import Element, badge, button, el
from starwheel.ui.model.approvals import amount_of, call_of, with_names
from starwheel.ui.screen import Dialog


class ApprovalsPanel:
    """All that will be saved is in view, also once the dry run is out of date."""

    def __init__(self, editor: Dialog, original: Definition) -> None:
        self._editor = editor
        self._parts = editor.parts
        self._given, self._network = list(original.policy.approved), original.payer.network
        self._offers: list[tuple[Element, Terms]] = []  # Each with its checkbox.
        self._reviewed: set[tuple[str, str]] = set()  # The functions that the operator has been shown.
        self._list()

    @property
    def approved(self) -> list[str]:
        chosen = [terms.entry(must_cover=False) for checkbox, terms in self._offers if checkbox.checked]
        return extended(self._given, chosen)

    def unreviewed(self, trial: Trial) -> bool:
        return any((each.contract, each.function) not in self._reviewed for each in trial.unapproved)

    def show(self, trial: Trial, draft: Definition) -> None:
        """What was chosen for the last dry run is in the draft by now."""
        grants = trial.simulation.authorizations if trial.simulation else []
        template = draft.action.columns().args
        self._given, self._network = list(draft.policy.approved), draft.payer.network
        self._reviewed |= {(each.contract, each.function) for each in trial.unapproved}
        self._offers = [
            (el("input", type="checkbox", name=CONTROL_PREFIX), Terms(each, grants, template))
            for each in trial.unapproved
        ]
        self._parts["offers"].element.replaceChildren(*(self._offer(*each) for each in self._offers))
        self._list()

    def edited(self, control: Element) -> bool:
        """Whether the control is the panel's own. Whoever sets the terms means to approve."""
        for checkbox, terms in self._offers:
            if terms.edited(control):
                checkbox.checked = True
        return bool(control.name.startswith(CONTROL_PREFIX))

    def remove(self, entry: str) -> None:
        self._given = [each for each in self._given if each != entry]
        self._list()
        self._parts["approvals"].element.closest("dialog").focus()  # The button is gone.

    def _list(self) -> None:
        self._parts["approved"].element.replaceChildren(*self._rows())
        self._parts["approvals"].set(hidden=not (self._given or self._offers))

    def _rows(self) -> Iterator[Element]:
        for entry in self._given:
            shown = self._named(entry)
            yield el(
                "li", el("code", shown, title=entry), button("Remove", "remove_approval", entry, about=shown)
            )

    def _offer(self, checkbox: Element, terms: Terms) -> Element:
        label = el("label.check", checkbox, el("span", "Approve the sub-call ", terms.call(self._named)))
        return el("div.question", label, *terms.controls())

    def _named(self, entry: str) -> str:
        return with_names(entry, self._editor.state.settings, self._network)


def authorizes(grants: list[Authorization], own_amount: str) -> Element | str:
    return el("ul.stack", *(_grant(each, own_amount) for each in grants)) if grants else "Nothing"


def _grant(grant: Authorization, own_amount: str) -> Element:
    if grant.own:
        amount = own_amount and f", for {own_amount}"
        return el("li", "This job's own call to ", el("code", grant.function), amount)
    status = badge("Not approved", "warn") if grant.refusal else badge("Approved", "ok")
    return el("li", el("code", call_of(grant)), amount_of(grant), " ", status)
