"""What views and dialogs have in common.

A screen has no listeners of its own. The dashboard hears every event, and a click on
`<button data-action="pause">` becomes `await screen.do_pause(value)`.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from starwheel.api import Client
from starwheel.errors import Refused, StorageFailed
from starwheel.model.readings import Timing
from starwheel.model.state import State
from starwheel.ui.balances import Balances
from starwheel.ui.dom import Element, Parts, clone, document, el
from starwheel.ui.pacing import Latest, give_way

#: What a button does, given its value.
Response = Callable[[str], Awaitable[None]]


class Page(Protocol):
    """What a screen knows of the dashboard around it."""

    client: Client
    zone: str  # The browser's.
    balances: Balances
    view: "View"
    dialogs: list["Dialog"]  # Those that are open, the front one last.

    @property
    def timing(self) -> Timing: ...

    @property
    def default_network(self) -> str: ...

    async def confirm(self, question: str, detail: str, verb: str, *, grave: bool = False) -> bool: ...

    def toast(self, message: str, tone: str = "ok") -> None: ...


class Screen:
    def __init__(self, page: Page, root: Element) -> None:
        self.page = page
        self.client = page.client
        self.root = root
        self.parts = Parts(root)
        self.redraw = Latest(self.draw)

    @property
    def state(self) -> State:
        return self.client.state

    async def draw(self) -> None:
        """Called a few times a second at most, while it can be seen. It asks only through an `Inquiry`."""

    def response_to(self, action: str) -> Response | None:
        return getattr(self, f"do_{action}", None)

    def edited(self, control: Element) -> None:
        """The operator has changed a control."""

    def pressed(self, event: Any) -> None:
        """A key went down."""

    def control(self, name: str) -> Element:
        """The named control that is in play, if there is one."""
        named = self.root.querySelectorAll(f'[name="{name}"]:not([type=radio]:not(:checked))')
        return next((control for control in named if not control.closest("[hidden]")), None)

    def value(self, name: str) -> str:
        control = self.control(name)
        return str(control.value).strip() if control else ""

    def show_for(self, choice: str) -> None:
        """Of the elements that have a `data-for`, only those that list it there."""
        for element in self.root.querySelectorAll("[data-for]"):
            element.hidden = choice not in element.getAttribute("data-for").split()

    def refuse(self, error: Refused | StorageFailed) -> None:
        """Show the message beside the field that it names. What was typed stays."""
        path = re.match(r"\w*(\.\w+)*", getattr(error, "field", ""))
        assert path
        steps = path[0].split(".")
        named = (self.control(".".join(steps[:length])) for length in range(len(steps), 0, -1))
        control = next(filter(None, named), None)
        if not control:
            self.complain(str(error))
            return
        self.mark(control, str(error))
        if fold := control.closest("details"):
            fold.open = True
        control.focus()

    def complain(self, message: str) -> None:
        self.page.toast(message, "bad")

    def mark(self, control: Element, message: str) -> None:
        self.unmark(control)
        error_id = f"error-{control.id}"
        control.closest(".field").append(el("p.error", message, id=error_id, role="alert"))
        control.setAttribute("aria-invalid", "true")
        control.setAttribute("aria-errormessage", error_id)

    def unmark(self, control: Element) -> None:
        if error_id := control.getAttribute("aria-errormessage"):
            self.root.querySelector(f"#{error_id}").remove()
            control.removeAttribute("aria-invalid")
            control.removeAttribute("aria-errormessage")

    def clear_errors(self) -> None:
        for control in self.root.querySelectorAll("[aria-invalid]"):
            self.unmark(control)


class View(Screen):
    def enter(self, query: dict[str, str]) -> None:
        """The address now names this view, as in #history?state=unknown."""


class Dialog(Screen):
    """Made afresh each time and removed on closing, so nothing typed into it stays in the page."""

    def __init__(self, page: Page, template: str) -> None:
        super().__init__(page, clone(template))
        self.accepted = False
        self.edits = 0  # Counted by a dialog whose input is too much work to lose.
        self.closed = asyncio.Event()

    async def prepare(self) -> None:
        """Setting up that is too long for one slice."""

    async def show(self) -> bool:
        """Returns once it has closed: True if that was by `accept`."""
        await give_way()
        await self.prepare()
        await self.draw()
        await give_way()
        document.body.append(self.root)
        self.page.dialogs.append(self)
        self.root.showModal()
        await self.closed.wait()
        return self.accepted

    def accept(self) -> None:
        self.accepted = True
        self.close()

    def close(self) -> None:
        if self in self.page.dialogs:
            self.page.dialogs.remove(self)
            self.root.close()
            self.root.remove()
            self.closed.set()

    async def do_close(self, _: str) -> None:
        self.close()

    def complain(self, message: str) -> None:
        if self.closed.is_set():
            super().complain(message)
        else:
            self.parts["error"].say(message)

    def clear_errors(self) -> None:
        super().clear_errors()
        self.parts["error"].say("")


class Confirmation(Dialog):
    def __init__(self, page: Page, question: str, detail: str, verb: str, *, grave: bool) -> None:
        super().__init__(page, "confirm-dialog")
        self.parts["title"].text(question)
        self.parts["detail"].text(detail)
        self.parts["accept"].set(textContent=verb, className="danger" if grave else "primary")

    async def do_accept(self, _: str) -> None:
        self.accept()
