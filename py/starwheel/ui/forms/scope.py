"""A share of the editor whose controls, parts and buttons are named with one prefix, such as "only_if."."""

from collections.abc import Iterator
from contextlib import contextmanager

from starwheel.errors import Refused
from starwheel.ui.dom import Element, Part
from starwheel.ui.screen import Dialog


class Scope:
    def __init__(self, editor: Dialog, prefix: str = "") -> None:
        self.editor = editor
        self.prefix = prefix
        self._controls = editor.root.querySelector("form").elements

    @property
    def network(self) -> str:
        return self.editor.value("network")

    def part(self, name: str) -> Part:
        return self.editor.parts[self.prefix + name]

    def control(self, name: str) -> Element:
        return self._controls.namedItem(self.prefix + name)

    def value(self, name: str) -> str:
        return self.editor.value(self.prefix + name)

    def own(self, name: str) -> str:
        """A name of the editor's as it is known in here, or nothing. Every share has the same network."""
        return name.removeprefix(self.prefix) if name == "network" or name.startswith(self.prefix) else ""

    def field(self, name: str) -> str:
        """The reverse of `own`."""
        return name if name == "network" else self.prefix + name

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """A refusal is then shown beside the control in here, and not beside its namesake."""
        try:
            yield
        except Refused as refusal:
            raise Refused(refusal.cause, self.field(refusal.field)) from None
