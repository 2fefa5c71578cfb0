"""Keeping a contract alive: which one, with which data, and for how many days."""

import re

from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive
from starwheel.model.arguments import parse_args
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.ui.forms.contract import ContractForm
from starwheel.ui.model.lifetimes import as_lines, entries_in

_DAYS = ("threshold_days", "extend_to_days")


class KeepAliveForm(ContractForm):
    can_be_tried = True

    async def prepare(self, original: Definition | None) -> None:
        await super().prepare(original)
        if original and isinstance(action := original.action, KeepAlive):
            for name in _DAYS:
                self._controls.namedItem(name).value = str(action.days.get(name, ""))
            self._controls.namedItem("entries").value = as_lines(action.entries)
            self._controls.namedItem("touched").checked = action.covers_touched

    def fields(self) -> Fields:
        """An empty control leaves the default."""
        args = {name: _days(text, name) for name in _DAYS if (text := self._editor.value(name))}
        if entries := entries_in(self._editor.value("entries")):
            args["entries"] = entries
        if not self._controls.namedItem("touched").checked:
            args["touched"] = False
        return {"contract": self._editor.value("contract"), "args": args}


def _days(text: str, field: str) -> object:
    if not re.fullmatch(r"(0|[1-9][0-9]{0,4})(\.[0-9]+)?", text):
        raise Refused("Give a number of days.", field)
    return parse_args(text)
