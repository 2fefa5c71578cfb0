"""The editor's part in approvals: what the key would authorize, and what the operator lets it."""

from starwheel.model.readings import Authorization, Trial
from starwheel.model.spending import amount_among
from starwheel.ui.dom import Element, el
from starwheel.ui.model import words
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.screen import Dialog


class ApprovalsPanel:
    def __init__(self, editor: Dialog, approved: tuple[str, ...]) -> None:
        self.approved = set(approved)
        self._reviewed: set[str] = set()  # The sub-calls that the operator has been shown.
        self._tokens = TokenLookup(editor.client)

    def unreviewed(self, trial: Trial) -> bool:
        return bool({grant.text for grant in _sub_calls(trial)} - self.approved - self._reviewed)

    async def learn(self, trial: Trial, network: str) -> None:
        paying = (each for each in _sub_calls(trial) if amount_among(each.function, each.args) is not None)
        await self._tokens.learn((network, grant.contract) for grant in paying)

    def note_shown(self, trial: Trial) -> None:
        if trial.simulation:
            self._reviewed = {grant.text for grant in _sub_calls(trial)}
            self.approved &= self._reviewed  # An approval that cannot be seen here could never be taken back.

    def approve(self, checkbox: Element) -> None:
        (self.approved.add if checkbox.checked else self.approved.discard)(checkbox.value)

    def authorizes(self, grants: list[Authorization], network: str, own_amount: str) -> Element | str:
        items = [self._grant(grant, network, own_amount) for grant in grants]
        return el("ul.stack", *items) if items else "Nothing"

    def _grant(self, grant: Authorization, network: str, own_amount: str) -> Element:
        arguments = ", ".join(map(words.as_json, grant.args))
        if grant.own:
            return el(
                "li",
                "This job's own call to ",
                el("code", grant.function),
                own_amount and f", for {own_amount}",
            )
        amount = None
        if (units := amount_among(grant.function, grant.args)) is not None:
            token = self._tokens.get(network, grant.contract)
            amount = el(
                "strong", f", for {token.shown(units) if token else f'{units:,} of its smallest unit'}"
            )
        call = el("code", f"{grant.contract}.{grant.function}({arguments})")
        checkbox = el("input", type="checkbox", name="approve", value=grant.text)
        checkbox.checked = grant.text in self.approved
        terms = el("small", "With exactly these arguments. Without your approval, the job fails.")
        return el("li", el("label.check", checkbox, el("span", "Approve the sub-call ", call, amount, terms)))


def _sub_calls(trial: Trial) -> list[Authorization]:
    return [grant for grant in trial.simulation.authorizations if not grant.own] if trial.simulation else []
