"""What a dry run finds besides the call: the condition, the latest event, a read, and a fee for nothing."""

from collections.abc import Iterator

from starwheel.interop import now
from starwheel.model.actions import Invoke
from starwheel.model.amount import lumens
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.model.readings import Trial
from starwheel.model.reasons import Keeping
from starwheel.ui.dom import Element, badge, button, el, facts
from starwheel.ui.model import keeping, words
from starwheel.ui.model.forecast import running_cost
from starwheel.ui.model.tokens import TokenLookup


def findings(
    trial: Trial, draft: Definition, job: JobRecord | None, tokens: TokenLookup
) -> Iterator[Element]:
    network, condition, on = draft.payer.network, draft.only_if, draft.trigger.on
    if on and trial.event:
        event = keeping.event_in_words(trial.event, tokens.get(network, on.contract))
        title = f"Tried with the latest such event, {words.ago(trial.event.at, now())}"
        yield el("p.verdict.live", badge(title, "live"), el("span", event))
    elif trial.warning and trial.warning.code is Keeping.NO_RECENT_EVENT:
        yield el("p.callout.warn", badge(str(trial.warning), "warn"))
    if condition and (verdict := trial.verdict):
        token = tokens.get(network, condition.call.contract)
        title, tone = (
            ("Its condition is true: it would run now", "ok")
            if verdict.holds
            else ("Its condition is false: it would not run now", "off")
        )
        value = keeping.result_in_words(condition.call.function, verdict.value, token)[:400]
        detail = (
            f"The value is {value}. It runs only if that {keeping.comparison_in_words(condition, token)}."
        )
        if verdict.refusal:
            title, tone, detail = "Its condition could not be read", "bad", str(verdict.refusal)
        yield el(f"p.verdict.{tone}", badge(title, tone), el("span", detail))
    if trial.answer:
        contract, function, _ = draft.action.columns()
        value = keeping.result_in_words(function, trial.answer.value, tokens.get(network, contract))
        yield el("p.verdict.ok", badge("The read succeeded", "ok"), el("span", "Reading costs nothing."))
        yield facts(("Returns", el("pre", value)))
    if waste := wasted_fees(trial, draft, job):
        offer = el("span.buttons", button("Read it instead", "read_instead"))
        yield el("p.verdict.warn", badge("This call changes nothing", "warn"), el("span", waste), offer)


def wasted_fees(trial: Trial, draft: Definition, job: JobRecord | None) -> str:
    """Nothing, unless its call only reads."""
    simulation = trial.simulation
    if not (simulation and simulation.only_reads and isinstance(draft.action, Invoke)):
        return ""
    period, cost = running_cost(simulation.likely_fee, draft, now(), job)
    price = (
        f"{period}, sending it costs {cost}"
        if cost
        else f"Sending it costs about {lumens(simulation.likely_fee)} a run"
    )
    return f"{price}. A read shows the same value at each run, for free."
