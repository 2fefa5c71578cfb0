"""The editor's dry run: the result, the fee, and what the key would authorize."""

from collections.abc import Iterator
from typing import Any

from starwheel.browser.interop import now
from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.placeholders import fill
from starwheel.ui.dom import Element, badge, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.forecast import cost_warning, monthly_cost
from starwheel.ui.screen import Dialog


class DryRun:
    def __init__(self, editor: Dialog, approved: tuple[str, ...]) -> None:
        self.approved = set(approved)
        self.reviewed: set[str] = set()  # The sub-calls that the operator has been shown.
        self._editor = editor
        self._panel = editor.parts["dry-run"]

    async def simulate(self, job: Definition) -> dict[str, Any]:
        """A refusal with a field is a mistake in the form. One without is the network's answer."""
        call = self._editor.store.settings.call_for(
            job, "dry-run", now(), fill(job.args, now(), job.timezone)
        )
        try:
            result: dict[str, Any] = await self._editor.station.soroban.ask("dry_run", call)
        except Refused as refusal:
            if refusal.field:
                raise
            return {"refusal": str(refusal), "authorizations": []}
        return result | {"warning": cost_warning(job, result["fee"], call["daily_budget"], now())}

    def unreviewed(self, result: dict[str, Any]) -> bool:
        return bool(_sub_calls(result) - self.approved - self.reviewed)

    async def show(self, job: Definition, result: dict[str, Any]) -> None:
        if "refusal" not in result:
            self.reviewed = _sub_calls(result)
            self.approved &= self.reviewed  # An approval that cannot be seen here could never be taken back.
        await self._panel.fill(object(), lambda: self._describe(job, result))
        self._panel.set(hidden=False)
        self._panel.element.scrollIntoView(False)

    def outdate(self) -> None:
        self._panel.set(hidden=True)

    def approve(self, checkbox: Element) -> None:
        (self.approved.add if checkbox.checked else self.approved.discard)(checkbox.value)

    def _describe(self, job: Definition, result: dict[str, Any]) -> Iterator[Element]:
        if "refusal" in result:
            yield el(
                "p.verdict.bad", badge("It would fail if it ran now", "bad"), el("span", result["refusal"])
            )
            return
        yield el(
            "p.verdict.ok", badge("The dry run succeeded", "ok"), el("span", "Nothing was signed or sent.")
        )
        grants = [self._grant(grant) for grant in result["authorizations"]]
        yield facts(
            ("Returns", el("pre", words.as_json(result["value"]))),
            ("Fee per run", f"up to {words.lumens(result['fee'])}"),
            ("Per month", monthly_cost(job, result["fee"], now())),
            ("Restores", "Archived entries, which is in the fee." if result["restores"] else None),
            ("Authorizes", el("ul.stack", *grants) if grants else "Nothing"),
        )
        if result["warning"]:
            yield el("p.callout.warn", badge(result["warning"], "warn"))

    def _grant(self, grant: dict[str, Any]) -> Element:
        arguments = ", ".join(map(words.as_json, grant["args"]))
        if grant["own"]:
            return el("li", "This job's own call to ", el("code", grant["function"]))
        call = el("code", f"{grant['contract']}.{grant['function']}({arguments})")
        checkbox = el("input", type="checkbox", name="approve", value=grant["text"])
        checkbox.checked = grant["text"] in self.approved
        terms = el("small", "With exactly these arguments. Without your approval, the job fails.")
        return el("li", el("label.check", checkbox, el("span", "Approve the sub-call ", call, terms)))


def _sub_calls(result: dict[str, Any]) -> set[str]:
    return {grant["text"] for grant in result["authorizations"] if not grant["own"]}
