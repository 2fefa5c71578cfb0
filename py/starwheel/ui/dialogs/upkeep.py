"""What a keep-alive call has found, in the dry run and in the run, and the limits that it needs."""

from collections.abc import Iterator

from starwheel.model.amount import STROOPS_PER_XLM, lumens
from starwheel.model.coverage import MAX_TOUCHED
from starwheel.model.settings import Settings
from starwheel.model.upkeep import Finding, Lifetime, Limits
from starwheel.schedules.wording import listed
from starwheel.ui.dom import Element, badge, button, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.lifetimes import by_urgency, life_of, name_of, origin_of


def outlook(finding: Finding, limits: Limits) -> Element:
    if finding.extension_fee is None or finding.restore_fee is None:
        return el("p.hint", "The network could not price the next extension. Each run tries again.")
    ceiling, budget = finding.proposal(limits)
    data = f", and up to {lumens(finding.data_fee)} for its data" if finding.data_fee else ""
    return facts(
        ("Each extension", f"about {lumens(finding.extension_fee)}{data}"),
        ("A restore", f"about {lumens(finding.restore_fee)}, if the contract is ever archived"),
        ("Proposed ceiling", _offer(ceiling, limits.ceiling, "Use this ceiling", "use_ceiling")),
        ("Proposed daily budget", _offer(budget, limits.budget, "Raise the key's budget", "raise_budget")),
    )


def lifetimes(finding: Finding, settings: Settings, network: str, *, foreseen: bool) -> Iterator[Element]:
    known = settings.names_on(network)
    yield facts(
        ("Days left", f"{finding.days_left:g}{' after a run now' * foreseen}, on the entry that has fewest"),
        (
            "Yearly rent",
            finding.yearly_rent and f"about {lumens(_rounded(finding.yearly_rent))}, at today's rate",
        ),
    )
    titles = (
        "Entry",
        "Life now" if foreseen else "Life before",
        "A run now" if foreseen else "This run",
        "Yearly rent",
    )
    rows = el("tbody")
    for entry in by_urgency(finding.entries):
        rows.append(_row(entry, known, foreseen))
        yield None
    table = el(
        "table.plain", el("thead", el("tr", *(el("th", title, scope="col") for title in titles))), rows
    )
    yield el("div.lifetimes", table, tabindex="0", role="region", aria_label="The life of each entry")
    if finding.left_out:
        more = (
            f"Jobs touch {finding.left_out:,} more entries than the {MAX_TOUCHED} that are covered unasked."
        )
        yield el("p.hint", f"{more} Name those that matter.")
    if finding.unsimulated:
        refused = f"{listed(finding.unsimulated)} could not be simulated for every job."
        yield el("p.hint", f"{refused} Only the entries that earlier runs touched are covered for that.")


def _row(entry: Lifetime, known: dict[str, str], foreseen: bool) -> Element:
    found, deed, tone = life_of(entry, foreseen=foreseen)
    name, origin = name_of(entry, known), origin_of(entry)
    label = (el("code", name, title=words.as_json(entry.key)), el("small", origin)) if origin else (name,)
    return el(
        "tr",
        el("td", *label),
        el("td", found),
        el("td", badge(deed, tone) if tone else deed),
        el("td", None if entry.yearly_rent is None else lumens(_rounded(entry.yearly_rent))),
    )


def _rounded(stroops: int) -> int:
    """To three digits, which is all that an estimate is good for."""
    return round(stroops, 3 - len(str(stroops))) if stroops < STROOPS_PER_XLM else stroops


def _offer(proposed: int, present: int, label: str, action: str) -> Element:
    if proposed == present:
        return el("span", f"{lumens(present)}, as it is")
    return el("span", f"{lumens(proposed)} ", button(label, action, str(proposed)))
