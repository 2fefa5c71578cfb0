"""Calling a contract, or only reading it. One form serves both, so that a change of mind loses nothing."""

from collections.abc import Sequence

from starwheel.model.actions import Invoke, Read
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.model.placeholders import OF_EVERY_EVENT, PLACEHOLDERS
from starwheel.ui.dom import el
from starwheel.ui.forms.form import Form
from starwheel.ui.forms.picker import Picker
from starwheel.ui.forms.scope import Scope
from starwheel.ui.model.draft import Input
from starwheel.ui.screen import Dialog

_OF_EVERY_EVENT = ("The event's own id", "The ledger that it is in", "The hash of its transaction")


class CallForm(Form):
    takes_approvals = True

    def __init__(self, editor: Dialog) -> None:
        super().__init__(editor)
        self._picker = Picker(Scope(editor), lambda: editor.value("kind") in (Invoke.kind, Read.kind))
        self.do_reread, self.do_switch_mode = self._picker.do_reread, self._picker.do_switch_mode

    @property
    def can_be_tried(self) -> bool:
        return self._picker.members is not None

    @property
    def why_untried(self) -> str:
        fault = self._picker.fault
        return f"{fault} {self._picker.arguments.json_amount}".rstrip() if fault else ""

    async def prepare(self, original: Definition | None) -> None:
        self._picker.prepare(original, Invoke(*original.action.columns()) if original else None)

    def edited(self, name: str) -> None:
        self._picker.edited(name)

    def offer(self, event_fields: Sequence[Input] | None) -> None:
        self._picker.arguments.offer(event_fields or ())
        meanings = PLACEHOLDERS if event_fields is None else _meanings_of(event_fields)
        nodes = (
            (el("dt", el("code", "{{" + name + "}}")), el("dd", text)) for name, text in meanings.items()
        )
        self._parts["placeholders"].element.replaceChildren(*(node for pair in nodes for node in pair))

    async def settle(self) -> None:
        await self._picker.settle()

    def fields(self) -> Fields:
        return self._picker.call().columns()._asdict()


def _meanings_of(fields: Sequence[Input]) -> dict[str, str]:
    own = {
        field["name"]: "In the token's smallest unit, also in a field for whole tokens"
        if "token" in field
        else field["doc"] or field["type"]
        for field in fields
    }
    others = zip(OF_EVERY_EVENT, _OF_EVERY_EVENT, strict=True)
    meanings = (own or {"NAME": "That field of the event"}) | {k: v for k, v in others if k not in own}
    times = {name: text.replace("scheduled", "event's") for name, text in PLACEHOLDERS.items()}
    return {f"event.{name}": text for name, text in meanings.items()} | times
