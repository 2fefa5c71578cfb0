"""The controls with which one sub-call is approved exactly, or with room for change."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

from starwheel.model.approvals import entry_in
from starwheel.model.readings import Authorization
from starwheel.ui.dom import Element, el, set_options
from starwheel.ui.model.approvals import UP_TO, Leeway, amount_of, entry_with, in_full, leeways
from starwheel.ui.model.words import said

CONTROL_PREFIX = "approve"

_numbers = count()


class Terms:
    def __init__(
        self, grant: Authorization, among: Sequence[Authorization], template: Mapping[str, Any]
    ) -> None:
        self._grant = grant
        self._among = among
        self._rows = [_Row(each) for each in leeways(grant, among, template)]

    def call(self, named: Callable[[str], str]) -> Element:
        """Nothing is shortened, since this is where the operator checks its addresses."""
        grant = self._grant
        call = named(in_full(grant))
        because = grant.refusal and grant.refusal.because
        return el(
            "span", el("code", call), el("strong", amount_of(grant)), because and el("small", said(because))
        )

    def controls(self) -> list[Element]:
        return [row.element for row in self._rows]

    def edited(self, control: Element) -> bool:
        """Whether the control is one of these."""
        for row in self._rows:
            row.arrange()
        return any(row.element.contains(control) for row in self._rows)

    def entry(self, *, must_cover: bool) -> str:
        if (exact := entry_in(self._grant.text)) is None:
            return self._grant.text
        terms = {}
        for row in self._rows:
            leeway, field = row.leeway, row.bound.name
            terms[leeway.place] = leeway.term(row.choice.value, row.bound.value.strip(), field)
            if must_cover:
                leeway.check_covers(terms[leeway.place], field)
        return str(entry_with(exact, terms, self._among))


class _Row:
    def __init__(self, leeway: Leeway) -> None:
        name = f"{CONTROL_PREFIX}_{next(_numbers)}"
        self.leeway = leeway
        self.choice = el("select", name=f"{name}_choice", id=f"{name}-choice")
        self.bound = el("input", name=name, id=name, value=leeway.bound, inputmode="decimal")
        set_options(self.choice, leeway.choices.items(), leeway.usual)
        self._bounding = el("div.field", el("label", f"At most, in {leeway.unit}", for_=name), self.bound)
        choosing = el("div.field", el("label", leeway.name, for_=self.choice.id), self.choice)
        self.element = el("div.pair", choosing, self._bounding)
        self.arrange()

    def arrange(self) -> None:
        self._bounding.hidden = self.choice.value != UP_TO
