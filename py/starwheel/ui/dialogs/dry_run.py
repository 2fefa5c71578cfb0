"""The editor's dry run: the result, the fee, and what the key would authorize."""

from collections.abc import Iterator

from starwheel.interop import now
from starwheel.model.actions import KeepAlive
from starwheel.model.amount import lumens
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.model.readings import Authorization, Simulation, Trial
from starwheel.model.reasons import Forecast
from starwheel.model.upkeep import Finding, Limits
from starwheel.model.words import duration
from starwheel.ui.dialogs.upkeep import outlook
from starwheel.ui.dom import Element, badge, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.forecast import running_cost
from starwheel.ui.screen import Dialog


class DryRunPanel:
    def __init__(self, editor: Dialog, approved: tuple[str, ...]) -> None:
        self.approved = set(approved)
        self.reviewed: set[str] = set()  # The sub-calls that the operator has been shown.
        self._panel = editor.parts["dry-run"]
        self._editor = editor

    def unreviewed(self, trial: Trial) -> bool:
        return bool(_sub_calls(trial) - self.approved - self.reviewed)

    async def show(self, trial: Trial, draft: Definition, job: JobRecord | None) -> None:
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
        simulation = trial.simulation
        if trial.refusal and trial.refusal.code is Forecast.UNCHECKED:
            yield el("p.callout.warn", badge(str(trial.refusal), "warn"))
            return
        if simulation is None:
            yield el(
                "p.verdict.bad",
                badge("It would fail if it ran now", "bad"),
                el("span", words.said(trial.refusal)),
            )
            return
        yield el(
            "p.verdict.ok", badge("The dry run succeeded", "ok"), el("span", "Nothing was signed or sent.")
        )
        keeps_alive = isinstance(draft.action, KeepAlive)
        grants = [self._grant(grant) for grant in simulation.authorizations]
        yield facts(
            ("Returns", None if keeps_alive else el("pre", words.as_json(simulation.value))),
            (
                "Fee per run" if draft.action.pays_each_run else "Fee if it ran now",
                f"about {lumens(simulation.fee)}",
            ),
            running_cost(simulation.fee, draft, now(), job),
            ("Restores", "Archived entries, which is in the fee." if simulation.restores else None),
            ("Authorizes", el("ul.stack", *grants) if grants else "Nothing"),
            ("Never twice", None if keeps_alive else _protection(simulation)),
        )
        key = self._editor.state.settings.keys.get(draft.payer.key)
        if key and keeps_alive and (finding := Finding.read(simulation.value)):
            yield outlook(finding, Limits(draft.policy.max_fee, key.daily_budget))
        if trial.warning:
            yield el("p.callout.warn", badge(str(trial.warning), "warn"))

    def _grant(self, grant: Authorization) -> Element:
        arguments = ", ".join(map(words.as_json, grant.args))
        if grant.own:
            return el("li", "This job's own call to ", el("code", grant.function))
        call = el("code", f"{grant.contract}.{grant.function}({arguments})")
        checkbox = el("input", type="checkbox", name="approve", value=grant.text)
        checkbox.checked = grant.text in self.approved
        terms = el("small", "With exactly these arguments. Without your approval, the job fails.")
        return el("li", el("label.check", checkbox, el("span", "Approve the sub-call ", call, terms)))


def _protection(simulation: Simulation) -> str:
    if not simulation.has_nonce:
        return "By this Starwheel's journal alone, since the call asks for no authorization."
    life = (
        f"for {duration(simulation.nonce_life_ms)}"
        if simulation.nonce_life_ms
        else "while it keeps the nonce"
    )
    return f"The ledger refuses a second call for one due time, from any copy of this job, {life}."


def _sub_calls(trial: Trial) -> set[str]:
    grants = trial.simulation.authorizations if trial.simulation else []
    return {grant.text for grant in grants if not grant.own}
