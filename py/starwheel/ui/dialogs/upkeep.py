"""A keep-alive job's part of the dry run: what is to come, and the limits that would allow it."""

from starwheel.model.amount import lumens
from starwheel.model.upkeep import Finding, Limits
from starwheel.ui.dom import Element, button, el, facts


def outlook(finding: Finding, limits: Limits) -> Element:
    if finding.extension_fee is None or finding.restore_fee is None:
        return el("p.hint", "The network could not price the next extension. Each run tries again.")
    ceiling, budget = finding.proposal(limits)
    return facts(
        ("Each extension", f"about {lumens(finding.extension_fee)}"),
        ("A restore", f"about {lumens(finding.restore_fee)}, if the contract is ever archived"),
        ("Proposed ceiling", _offer(ceiling, limits.ceiling, "Use this ceiling", "use_ceiling")),
        ("Proposed daily budget", _offer(budget, limits.budget, "Raise the key's budget", "raise_budget")),
    )


def _offer(proposed: int, present: int, label: str, action: str) -> Element:
    if proposed == present:
        return el("span", f"{lumens(present)}, as it is")
    return el("span", f"{lumens(proposed)} ", button(label, action, str(proposed)))
