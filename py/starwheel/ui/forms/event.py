"""The event that a job waits for, and the values that its fields must have."""

from typing import Any

from starwheel.ui.dom import set_options
from starwheel.ui.forms.arguments import Member
from starwheel.ui.forms.picker import Picker

_OTHER = "*"


class EventPicker(Picker):
    """An event is picked as a function is. One that an older contract does not declare is typed."""

    noun, prompt = "event", "Choose an event"
    none_text = "This event has no fields."
    misfit = "The event {} does not fit this contract."
    _has_others = False

    @property
    def chosen(self) -> str:
        listed = self._scope.value("function")
        return self._scope.value("typed") if listed == _OTHER else listed

    def edited(self, name: str) -> None:
        self._show_typed()
        super().edited("function" if name == "typed" else name)

    def _members_in(self, spec: dict[str, Any]) -> list[Member]:
        self._has_others = not spec["declares_events"]
        return [
            event | {"inputs": [field | {"blank": "Any"} for field in event["fields"]]}
            for event in spec["events"]
        ]

    def _list(self, chosen: str) -> None:
        if self.members is None or not self._has_others:
            super()._list(chosen)
        else:
            is_typed = chosen not in self.members and (chosen or not self.members)
            listed = zip(self.members, self.members, strict=True)
            options = [("", self.prompt), *listed, (_OTHER, "One that its spec does not list")]
            set_options(self._scope.control("function"), options, _OTHER if is_typed else chosen)
            self._scope.control("typed").value = chosen if is_typed else ""
        self._show_typed()

    def _show_typed(self) -> None:
        self._scope.part("typed").set(hidden=self._scope.value("function") != _OTHER)
