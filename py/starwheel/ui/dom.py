"""Elements from Python. Data only ever becomes text or an attribute's value, never markup."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import js

from starwheel.interop import js_object
from starwheel.ui.pacing import paced

Element = Any

document: Any = js.document


def el(tag: str, *children: Element | str | None, **attributes: str | bool) -> Element:
    """`el("button.small", "Copy", data_action="copy")`. None and False are left out."""
    name, *classes = tag.split(".")
    element = document.createElement(name)
    if classes:
        element.className = " ".join(classes)
    for attribute, value in attributes.items():
        if value is not False:
            element.setAttribute(attribute.replace("_", "-").rstrip("-"), "" if value is True else value)
    if children:
        element.append(*(child for child in children if child is not None))
    return element


def button(label: str, action: str, value: str = "", style: str = "small", about: str = "") -> Element:
    """`about` tells a screen reader which of many such buttons this is."""
    name = bool(about) and f"{label}: {about}"
    return el(f"button.{style}", label, type="button", data_action=action, value=value, aria_label=name)


def badge(word: str, tone: str) -> Element:
    return el(f"span.status.{tone}", word)


def network_chip(name: str, real: bool) -> Element:
    return el("span.chip.real", f"{name} · real funds") if real else el("span.chip", name)


def facts(*pairs: tuple[str, Element | str | None]) -> Element:
    """A list of labelled values, without the empty ones."""
    shown = [(label, value) for label, value in pairs if value]
    return el("dl.facts", *(node for label, value in shown for node in (el("dt", label), el("dd", value))))


def copyable(text: str, shown: str, what: str, link: str = "") -> Element:
    code = el("code", shown, title=text)
    return el(
        "span.copyable",
        el("a", code, href=link, target="_blank", rel="noreferrer") if link else code,
        el("button.icon.copy", type="button", data_action="copy", value=text, aria_label=f"Copy {what}"),
    )


def set_options(select: Element, options: Iterable[tuple[str, str]], chosen: str = "") -> None:
    """Options are (value, label)."""
    select.replaceChildren(*(js.Option.new(label, value, False, value == chosen) for value, label in options))


def clone(template: str) -> Element:
    return document.importNode(document.getElementById(template).content.firstElementChild, True)


def download(name: str, text: str, media_type: str) -> None:
    download_pieces(name, js.Array.of(text), media_type)


def download_pieces(name: str, pieces: Any, media_type: str) -> None:
    url = js.URL.createObjectURL(js.Blob.new(pieces, js_object(type=media_type)))
    el("a", href=url, download=name).click()
    js.URL.revokeObjectURL(url)


class Part:
    """An element that remembers what was written to it, since a write costs far more than a comparison."""

    def __init__(self, element: Element) -> None:
        self.element = element
        self._written: dict[str, object] = {}
        self._content: object = None

    @cached_property
    def data(self) -> "Part":
        """Its `data-` attributes."""
        return Part(self.element.dataset)

    @cached_property
    def style(self) -> "Part":
        return Part(self.element.style)

    def set(self, **properties: object) -> None:
        for name, value in properties.items():
            if self._written.get(name) != value:
                self._written[name] = value
                setattr(self.element, name, value)

    def text(self, text: str) -> None:
        self.set(textContent=text)

    def say(self, text: str) -> None:
        """Text that takes no room while there is none."""
        self.set(textContent=text, hidden=not text)

    async def fill(self, content: object, build: Callable[[], Iterable[Element]]) -> None:
        """Rebuild the children if `content` has changed. The focus stays on the control that had it.

        A long child can yield None while it is built, to give way.
        """
        if content == self._content:
            return
        self._content = content
        children = [child async for child in paced(build()) if child is not None]
        if self._content is not content:
            return
        focused = document.activeElement
        had_focus = self.element.contains(focused)
        self.element.replaceChildren(*children)
        if had_focus:
            self._focus_like(focused)

    def _focus_like(self, old: Element) -> None:
        known_by = "data-action" if old.hasAttribute("data-action") else "name"
        alike = [*self.element.querySelectorAll(f'[{known_by}="{old.getAttribute(known_by)}"]')]
        same = [element for element in alike if element.value == old.value]
        [*same, *alike, self.element.closest("dialog, [tabindex]")][0].focus(js_object(preventScroll=True))


class Parts(dict[str, Part]):
    """The elements under a root that have a `data-part`, by that name."""

    def __init__(self, root: Element) -> None:
        self._root = root

    def __missing__(self, name: str) -> Part:
        part = self[name] = Part(self._root.querySelector(f'[data-part="{name}"]'))
        return part
