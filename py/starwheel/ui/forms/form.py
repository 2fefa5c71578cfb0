"""What the editor asks of a form."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, read_definition
from starwheel.model.job import JobRecord
from starwheel.ui.dom import Element
from starwheel.ui.model.draft import Input
from starwheel.ui.screen import Dialog


class Form(ABC):
    """The part of the editor that says what a job does. Its `do_` methods answer its own buttons."""

    #: The control that shows a refusal of a job's field, where its name is another.
    control_names: ClassVar[Mapping[str, str]] = {}
    #: Whether the approvals that the editor lists are saved with the job.
    takes_approvals: ClassVar[bool] = False
    #: Whether `review` has the last word, and with it the button that saves.
    is_reviewed: ClassVar[bool] = False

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

    def offer(self, event_fields: Sequence[Input] | None) -> None:
        """The fields that placeholders can name, or None for a job on a schedule."""
        return

    def take(self, file: Element) -> None:
        """The editor was opened for this file. Only a form that reads files is given one."""
        raise NotImplementedError

    def browsed(self, control: Element) -> bool:
        """Whether a control that has changed only chooses what is shown, and so is no edit."""
        return False

    async def settle(self) -> None:
        """Wait for whatever is still being read, so that the whole job is then read at one instant."""
        return

    @abstractmethod
    def fields(self) -> Fields:
        """Its share of the job, as `read_definition` takes it. Refused for a mistake in a control."""

    def read(self, fields: Fields) -> Definition:
        """The whole job, from the editor's fields and its own."""
        return read_definition(fields)

    async def review(self, job: Definition, stored: JobRecord | None, verb: str) -> Fields | None:
        """A last look of its own before saving. The fields that this has changed, or None to go back."""
        return {}
