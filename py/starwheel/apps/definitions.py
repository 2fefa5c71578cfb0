"""The definitions of an app's jobs. A loop may make 1,000, and holds a tab's thread until it ends."""

from dataclasses import replace

from starwheel.apps.options import handler_fields
from starwheel.apps.when import When
from starwheel.model.actions import Handler
from starwheel.model.definition import Definition
from starwheel.model.field_values import read_field
from starwheel.model.fields import Fields, check_end, read_definition
from starwheel.model.trigger import Trigger


class Definitions:
    """Of a job like its function's last one, it reads only the name and the time, at a tenth of the cost."""

    def __init__(self, app: str) -> None:
        self._app = app
        self._last: dict[str, tuple[str, Definition]] = {}  # By function, with its terms.

    def read(self, name: str, action: Handler, when: When, options: Fields) -> Definition:
        """The action's arguments have been checked."""
        terms = repr((when.rhythm, options))  # As text, since `==` takes True for 1 and options can change.
        last = self._last.get(action.name)
        if last and last[0] == terms:
            return _variant(last[1], read_field("name", name, "UTC"), action, when)
        fields = handler_fields(self._app, name, action.name) | when.fields | options
        definition = replace(read_definition(fields), action=action)
        self._last[action.name] = terms, definition
        return definition


def _variant(like: Definition, name: str, action: Handler, when: When) -> Definition:
    trigger = like.trigger
    if when.first is not None:
        start = None if trigger.start is None else read_field("start", when.first, "UTC")
        check_end(start, trigger.end)
        trigger = Trigger(when.fields["schedule"], trigger.timezone, start, trigger.end, trigger.max_runs)
    return Definition(name, trigger, action, like.policy, like.payer, like.app, only_if=like.only_if)
