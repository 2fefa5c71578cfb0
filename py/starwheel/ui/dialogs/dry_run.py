"""The editor's dry run: the result, the fee, and what the key would authorize."""

from collections.abc import Iterator

from starwheel.interop import now
from starwheel.model.actions import KeepAlive
from starwheel.model.amount import lumens
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.model.payments import token_named_by, units_in
from starwheel.model.readings import Authorization, Simulation, Trial
from starwheel.model.reasons import Forecast
from starwheel.model.spending import GIVE_AMOUNTS, amount_among, comes_to
from starwheel.model.upkeep import Finding, Limits
from starwheel.model.words import duration
from starwheel.ui.dialogs.upkeep import outlook
from starwheel.ui.dom import Element, badge, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.forecast import running_cost
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.screen import Dialog


class DryRunPanel:
    def __init__(self, editor: Dialog, approved: tuple[str, ...]) -> None:
        self.approved = set(approved)
        self.reviewed: set[str] = set()  # The sub-calls that the operator has been shown.
        self._panel = editor.parts["dry-run"]
        self._editor = editor
        self._tokens = TokenLookup(editor.client)

    def unreviewed(self, trial: Trial) -> bool:
        return bool(_sub_calls(trial) - self.approved - self.reviewed)

    async def show(self, trial: Trial, draft: Definition, job: JobRecord | None) -> None:
        edits = self._editor.edits
        await self._tokens.learn((draft.payer.network, name) for name in _tokens_in(trial, draft))
        if edits != self._editor.edits:
            return
        if trial.simulation:
            self.reviewed = _sub_calls(trial)
            self.approved &= self.reviewed  # An approval that cannot be seen here could never be taken back.
        await self._panel.fill(object(), lambda: self._describe(trial, draft, job))
        self._panel.set(hidden=False)
        self._panel.element.scrollIntoView(False)

    def outdate(self) -> None:
        self._panel.set(hidden=True)

    def approve(self, checkbox: Element) -> None:
        (self.approved.add if checkbox.checked else self.approved.discard)(checkbox.value)

    def _describe(self, trial: Trial, draft: Definition, job: JobRecord | None) -> Iterator[Element]:
        simulation, network = trial.simulation, draft.payer.network
        amount = comes_to(draft.action, self._tokens.of(draft))
        if trial.refusal and trial.refusal.code is Forecast.UNCHECKED:
            yield el("p.callout.warn", badge(str(trial.refusal), "warn"))
            return
        if simulation is None:
            yield el(
                "p.verdict.bad",
                badge("It would fail if it ran now", "bad"),
                el("span", words.said(trial.refusal)),
                el("span", amount and f"Its amount is {amount}."),
            )
            return
        yield el(
            "p.verdict.ok", badge("The dry run succeeded", "ok"), el("span", "Nothing was signed or sent.")
        )
        keeps_alive = isinstance(draft.action, KeepAlive)
        grants = [self._grant(grant, network, amount) for grant in simulation.authorizations]
        yield facts(
            ("Amount", amount),
            ("Returns", None if keeps_alive else el("pre", self._returned(simulation, draft))),
            (
                "Fee per run" if draft.action.pays_each_run else "Fee if it ran now",
                f"about {lumens(simulation.likely_fee)}",
            ),
            running_cost(simulation.likely_fee, draft, now(), job),
            ("Restores", "Archived entries, which is in the fee." if simulation.restores else None),
            ("Authorizes", el("ul.stack", *grants) if grants else "Nothing"),
            ("Never twice", None if keeps_alive else _protection(simulation)),
        )
        key = self._editor.state.settings.keys.get(draft.payer.key)
        if key and keeps_alive and (finding := Finding.read(simulation.value)):
            yield outlook(finding, Limits(draft.policy.max_fee, key.daily_budget))
        if trial.warning:
            yield el("p.callout.warn", badge(str(trial.warning), "warn"))

    def _returned(self, simulation: Simulation, draft: Definition) -> str:
        contract, function, _ = draft.action.columns()
        token, units = self._tokens.get(draft.payer.network, contract), units_in(simulation.value)
        is_amount = function in GIVE_AMOUNTS
        return (
            token.shown(units)
            if token and is_amount and units is not None
            else words.as_json(simulation.value)
        )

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


def _protection(simulation: Simulation) -> str:
    if not simulation.has_nonce:
        return "By this Starwheel's journal alone, since the call asks for no authorization."
    life = (
        f"for {duration(simulation.nonce_life_ms)}"
        if simulation.nonce_life_ms
        else "while it keeps the nonce"
    )
    return f"The ledger refuses a second call for one due time, from any copy of this job, {life}."


def _tokens_in(trial: Trial, draft: Definition) -> Iterator[str]:
    contract, function, _ = draft.action.columns()
    yield contract if function in GIVE_AMOUNTS else token_named_by(draft.action)
    for grant in trial.simulation.authorizations if trial.simulation else ():
        if not grant.own and amount_among(grant.function, grant.args) is not None:
            yield grant.contract


def _sub_calls(trial: Trial) -> set[str]:
    grants = trial.simulation.authorizations if trial.simulation else []
    return {grant.text for grant in grants if not grant.own}
