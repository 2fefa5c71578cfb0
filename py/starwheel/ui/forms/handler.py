"""Running a handler: which one, and with what arguments."""

from collections.abc import Mapping
from typing import ClassVar

from starwheel.api.queries import HandlerInfo, ListHandlers
from starwheel.model.arguments import parse_args
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.ui.dom import set_options
from starwheel.ui.forms.form import Form
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model.words import as_json
from starwheel.ui.screen import Dialog


class HandlerForm(Form):
    control_names: ClassVar[Mapping[str, str]] = {"args": "handler_args", "function": "handler"}
    can_be_tried = False
    takes_approvals = True

    def __init__(self, editor: Dialog) -> None:
        super().__init__(editor)
        self._handlers: dict[str, HandlerInfo] = {}  # By label.
        self._listing = Inquiry(self._ask_handlers)

    async def prepare(self, original: Definition | None) -> None:
        own = []  # A job's own handler stays on the list when its app no longer has it.
        if original:
            _, name, args = original.action.columns()
            own.append(HandlerInfo(original.app, name, signature=""))
            self._controls.handler_args.value = as_json(args)
        self._offer(own)
        self._listing.ask_now()
        await self._listing.wait_briefly()

    def edited(self, name: str) -> None:
        if name in ("kind", "handler"):
            self._show_signature()

    def fields(self) -> Fields:
        handler = self._handlers[self._editor.value("handler")]
        args = parse_args(self._editor.value("handler_args") or "[]")
        return {"app": handler.app, "function": handler.name, "args": args}

    async def _ask_handlers(self) -> None:
        self._offer(await self._editor.client.send(ListHandlers()))

    def _offer(self, handlers: list[HandlerInfo]) -> None:
        found = {f"{handler.name} ({handler.app})": handler for handler in handlers}
        self._handlers = found | {label: own for label, own in self._handlers.items() if label not in found}
        options = zip(self._handlers, self._handlers, strict=True)
        set_options(self._controls.handler, options, self._editor.value("handler"))
        self._parts["handler-kind"].set(hidden=not self._handlers)
        self._show_signature()

    def _show_signature(self) -> None:
        handler = self._handlers.get(self._editor.value("handler"))
        self._parts["signature"].text(
            handler.name + handler.signature if handler and handler.signature else ""
        )
