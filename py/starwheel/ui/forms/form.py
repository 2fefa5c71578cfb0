"""What the editor asks of a form."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.ui.dom import Element
from starwheel.ui.screen import Dialog


class Form(ABC):
    """The part of the editor that says what a job does. Its `do_` methods answer its own buttons."""

    #: The control that shows a refusal of a job's field, where its name is another.
    control_names: ClassVar[Mapping[str, str]] = {}
    #: Whether the sub-calls approved in the dry run are saved with the job.
    takes_approvals: ClassVar[bool] = False

    def __init__(self, editor: Dialog) -> None:
        self._editor = editor
        self._parts = editor.parts
        self._controls: Element = editor.root.querySelector("form").elements

    @property
    @abstractmethod
    def can_be_tried(self) -> bool:
        """Whether a dry run should check the job before it is saved."""

    @property
    def why_untried(self) -> str:
        """If it makes a call that cannot be tried at present."""
        return ""

    @abstractmethod
    async def prepare(self, original: Definition | None) -> None:
        """Fill the controls, from the job that is being edited or copied if it is of this kind."""

    @abstractmethod
    def edited(self, name: str) -> None:
        """A control of the editor has changed. It is "kind" when this form has just come into play."""

    async def settle(self) -> None:
        """Wait for whatever is still being read, so that the whole job is then read at one instant."""
        return

    @abstractmethod
    def fields(self) -> Fields:
        """Its share of the job, as `read_definition` takes it. Refused for a mistake in a control."""
