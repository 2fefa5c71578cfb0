"""Keeping a contract alive: which one, and for how many days."""

import re

from starwheel.errors import Refused
from starwheel.model.arguments import parse_args
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.ui.forms.contract import ContractForm

_DAYS = ("threshold_days", "extend_to_days")


class KeepAliveForm(ContractForm):
    can_be_tried = True

    async def prepare(self, original: Definition | None) -> None:
        await super().prepare(original)
        if original:
            for name in _DAYS:
                self._controls.namedItem(name).value = str(original.action.columns().args.get(name, ""))

    def fields(self) -> Fields:
        """An empty control leaves the default."""
        days = {name: _days(text, name) for name in _DAYS if (text := self._editor.value(name))}
        return {"contract": self._editor.value("contract"), "args": days}


def _days(text: str, field: str) -> object:
    if not re.fullmatch(r"(0|[1-9][0-9]{0,4})(\.[0-9]+)?", text):
        raise Refused("Give a number of days.", field)
    return parse_args(text)
