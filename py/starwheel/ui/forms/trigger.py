"""When a job runs: on a schedule, or on an event."""

from collections.abc import Callable, Sequence

import js

from starwheel.interop import background, now
from starwheel.model.actions import Invoke
from starwheel.model.definition import Definition
from starwheel.model.events import EventFilter
from starwheel.model.fields import Fields
from starwheel.model.ids import JobId
from starwheel.schedules import to_datetime, zone_names
from starwheel.schedules.instants import MINUTE
from starwheel.ui.forms.event import EventPicker
from starwheel.ui.forms.preview import TIMING, Preview
from starwheel.ui.forms.scope import Scope
from starwheel.ui.model.draft import Input
from starwheel.ui.pacing import paced
from starwheel.ui.screen import Dialog


class TriggerSection:
    def __init__(self, editor: Dialog, job_id: JobId | None, changed: Callable[[], None]) -> None:
        """`changed` is told whenever `event_fields` may have."""
        self.preview = Preview(editor, job_id)
        self.scope = Scope(editor, "on.")
        self.picker = EventPicker(self.scope, lambda: self.is_on_event, changed)
        self._editor = editor
        self._controls = editor.root.querySelector("form").elements

    @property
    def is_on_event(self) -> bool:
        return self._editor.value("trigger") == "event"

    @property
    def event_fields(self) -> Sequence[Input] | None:
        """None for a job on a schedule."""
        event = self.picker.member
        return (event["inputs"] if event else []) if self.is_on_event else None

    def prepare(self, original: Definition) -> None:
        on = original.trigger.on
        self._controls.trigger.value = "event" if on else "schedule"
        self.picker.prepare(original, Invoke(on.contract, on.event, on.where) if on else None)
        self.edited("trigger")
        background(self._offer_zones())

    def edited(self, name: str) -> None:
        if name == "trigger":
            self._arrange()
        self.picker.edited("kind" if name == "trigger" else self.scope.own(name))
        if name in TIMING:
            self.preview.updating.request()

    def applied_to(self, fields: Fields) -> Fields:
        """What is typed for a schedule stays in its controls, and is left out of a job on an event."""
        if not self.is_on_event:
            return fields | {"on": None}
        kept = {name: value for name, value in fields.items() if name not in ("missed", "overlap")}
        return kept | {"schedule": "", "on": EventFilter(*self.picker.call().columns()).write()}

    async def do_preset(self, schedule: str) -> None:
        if schedule == "once":
            soon = to_datetime(now() + 5 * MINUTE, self._editor.value("timezone"))
            schedule = f"{soon:%Y-%m-%d %H:%M}"
        self._controls.schedule.value = schedule
        self._editor.edited(self._controls.schedule)

    def _arrange(self) -> None:
        parts, trigger = self._editor.parts, self._editor.value("trigger")
        for element in self._editor.root.querySelectorAll("[data-when]"):
            element.hidden = element.dataset.when != trigger
        # Without a schedule the zone matters only to limits and to {{date}}.
        parts["limits" if self.is_on_event else "timing"].element.append(parts["zone-field"].element)

    async def _offer_zones(self) -> None:
        zones = self._editor.parts["zones"].element
        async for name in paced(zone_names()):
            zones.append(js.Option.new("", name))
