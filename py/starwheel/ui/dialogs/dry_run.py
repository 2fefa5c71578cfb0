"""The editor's dry run: the result, the fee, and what the key would authorize."""

from collections.abc import Iterator

from starwheel.interop import now
from starwheel.model.actions import KeepAlive
from starwheel.model.amount import lumens
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.model.payments import GIVE_AMOUNTS, token_named_by, tokens_read_by
from starwheel.model.readings import Simulation, Trial
from starwheel.model.reasons import Forecast, Keeping
from starwheel.model.spending import comes_to
from starwheel.model.upkeep import Finding, Limits
from starwheel.model.words import duration
from starwheel.ui.dialogs.approvals import ApprovalsPanel, authorizes
from starwheel.ui.dialogs.foretaste import findings
from starwheel.ui.dialogs.upkeep import lifetimes, outlook
from starwheel.ui.dom import Element, badge, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.forecast import running_cost
from starwheel.ui.model.keeping import result_in_words
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.screen import Dialog


class DryRunPanel:
    def __init__(self, editor: Dialog, original: Definition) -> None:
        self.approvals = ApprovalsPanel(editor, original)
        self._panel = editor.parts["dry-run"]
        self._editor = editor
        self._tokens = TokenLookup(editor.client)

    @property
    def is_shown(self) -> bool:
        return not self._panel.element.hidden

    async def show(self, trial: Trial, draft: Definition, job: JobRecord | None) -> None:
        edits = self._editor.edits
        await self._tokens.learn(
            (draft.payer.network, name) for name in (_token_in(draft), *tokens_read_by(draft))
        )
        if edits != self._editor.edits:
            return
        self.approvals.show(trial, draft)
        await self._panel.fill(object(), lambda: self._describe(trial, draft, job))
        self._panel.set(hidden=False)
        self._panel.element.parentElement.parentElement.scrollIntoView(False)

    def outdate(self) -> None:
        self._panel.set(hidden=True)

    def _describe(self, trial: Trial, draft: Definition, job: JobRecord | None) -> Iterator[Element]:
        simulation = trial.simulation
        amount = comes_to(draft.action, self._tokens.of(draft))
        if trial.refusal and trial.refusal.code is Forecast.UNCHECKED:
            yield el("p.callout.warn", badge(str(trial.refusal), "warn"))
            return
        yield from findings(trial, draft, job, self._tokens)
        if trial.refusal:
            yield el(
                "p.verdict.bad",
                badge("It would fail if it ran now", "bad"),
                el("span", words.said(trial.refusal)),
                el("span", amount and f"Its amount is {amount}."),
            )
        if simulation is None:
            return
        yield el(
            "p.verdict.ok", badge("The dry run succeeded", "ok"), el("span", "Nothing was signed or sent.")
        )
        keeps_alive = isinstance(draft.action, KeepAlive)
        yield facts(
            ("Amount", amount),
            ("Returns", None if keeps_alive else el("pre", self._returned(simulation, draft))),
            (
                "Fee per run" if draft.action.pays_each_run else "Fee if it ran now",
                f"about {lumens(simulation.likely_fee)}",
            ),
            running_cost(simulation.likely_fee, draft, now(), job),
            ("Restores", "Archived entries, which is in the fee." if simulation.restores else None),
            ("Authorizes", authorizes(simulation.authorizations, amount)),
            ("Never twice", None if keeps_alive else _protection(simulation, draft)),
        )
        key = self._editor.state.settings.keys.get(draft.payer.key)
        if key and keeps_alive and (finding := Finding.read(simulation.value)):
            yield outlook(finding, Limits(draft.policy.max_fee, key.daily_budget))
            yield from lifetimes(finding, self._editor.state.settings, draft.payer.network, foreseen=True)
        if trial.warning and trial.warning.code is not Keeping.NO_RECENT_EVENT:
            yield el("p.callout.warn", badge(str(trial.warning), "warn"))

    def _returned(self, simulation: Simulation, draft: Definition) -> str:
        contract, function, _ = draft.action.columns()
        return result_in_words(function, simulation.value, self._tokens.get(draft.payer.network, contract))


def _protection(simulation: Simulation, draft: Definition) -> str:
    if not simulation.has_nonce:
        who = "only a sub-call asks for" if simulation.authorizations else "the call asks for no"
        return f"By this Starwheel's journal alone, since {who} authorization."
    life = (
        f"for {duration(simulation.nonce_life_ms)}"
        if simulation.nonce_life_ms
        else "while it keeps the nonce"
    )
    occasion = "event" if draft.trigger.on else "due time"
    return f"The ledger refuses a second call for one {occasion}, from any copy of this job, {life}."


def _token_in(draft: Definition) -> str:
    contract, function, _ = draft.action.columns()
    return contract if function in GIVE_AMOUNTS else token_named_by(draft.action)
