"""An app's `on_event` jobs. Each is declared at start-up, as a named job of its own code would be."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from starwheel.apps.link import Link, thread_safe
from starwheel.apps.options import DECLARED, handler_fields
from starwheel.apps.startup import starting
from starwheel.errors import Refused
from starwheel.model.fields import read_definition
from starwheel.scheduler.live import Closure
from starwheel.scheduler.signatures import checked, name_of


class Listeners:
    def __init__(self, app: str, link: Link, start_handlers: list[Closure]) -> None:
        self._app = app
        self._link = link
        self._start_handlers = start_handlers
        self._names: set[str] = set()

    @thread_safe
    def add(self, function: Closure, name: str, args: Sequence[Any], fields: dict[str, Any]) -> None:
        if self._link.connection and not starting():
            raise Refused("Use on_event at the top of the handlers file, or in an @app.on_start function.")
        if name in self._names:
            raise Refused(f"The app has an on_event job named {name!r}. Give this one another name.", "name")
        self._names.add(name)
        if starting():
            self._declare(function, name, args, fields)
        else:
            self._start_handlers.append(partial(self._declare, function, name, args, fields))

    @thread_safe
    def _declare(self, function: Closure, name: str, args: Sequence[Any], fields: dict[str, Any]) -> None:
        values, startup = checked(function, args, stored=True, after_event=True), starting()
        assert startup
        definition = read_definition(
            handler_fields(self._app, name, name_of(function)) | fields | {"args": values}
        )
        create = partial(self._link.control.creation.create_for_code, definition)
        startup.declare(definition, True, [*DECLARED, "timezone", "on"], create)
