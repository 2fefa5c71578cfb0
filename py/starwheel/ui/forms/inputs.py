"""The controls for a function's inputs, or for the fields of an event."""

from collections.abc import Iterator, Sequence

from starwheel.ui.dom import Element, button, el, set_options
from starwheel.ui.model.draft import Input, amount_hint, options_of, placeholders_for
from starwheel.ui.model.words import as_json


def fields_for(inputs: list[Input], texts: dict[str, str], prefix: str) -> Iterator[Element]:
    for place, input_ in enumerate(inputs):
        control_id, text = f"{prefix.replace('.', '-')}arg-{place}", texts.get(input_["name"], "")
        control = _control(input_, text)
        control.id, control.name, control.value = control_id, f"{prefix}args.{input_['name']}", text
        token = input_.get("token")
        measure = el("bdi", token.symbol) if token else el("code.muted", input_["type"])
        label, hint, filler = el("label", input_["name"], " ", measure, for_=control_id), None, None
        if "Address" in input_["type"] and input_["widget"] == "text":
            filler = button("Use the key's address", "own_address", control_id, "link.aside", input_["name"])
        if doc := amount_hint(token) if token else input_["doc"]:
            hint = el("p.hint", doc, id=f"{control_id}-doc")
            control.setAttribute("aria-describedby", hint.id)
        yield el("div.field", label, control, hint, filler, el("datalist", id=f"{control_id}-offers"))


def offer_placeholders(control: Element, input_: Input, event_fields: Sequence[Input]) -> None:
    """Those of the event's fields that would fit. Nothing is rebuilt, since the operator may be typing."""
    offers = placeholders_for(input_, event_fields)
    if token := input_.get("token"):
        units = " A field of the event counts in the smallest unit." if offers else ""
        control.nextElementSibling.textContent = amount_hint(token) + units
    if options_of(input_):
        _list_options(control, input_, control.value, offers)
    elif input_["widget"] != "json":
        listed = control.parentElement.lastElementChild
        set_options(listed, [(offer, "") for offer in offers])
        if offers:  # A list makes it a combobox, even an empty one.
            control.setAttribute("list", listed.id)
        else:
            control.removeAttribute("list")


def _list_options(select: Element, input_: Input, chosen: str, offers: Sequence[str] = ()) -> None:
    blank = input_.get("blank", "None" if input_["optional"] else "Choose")
    options = dict([("", blank), *options_of(input_), *((as_json(offer), offer) for offer in offers)])
    options.setdefault(chosen, chosen.strip('"'))  # A placeholder that is no longer offered.
    set_options(select, options.items(), chosen)


def _control(input_: Input, text: str) -> Element:
    example, blank = input_["example"], input_.get("blank")
    if "token" in input_:
        return el("input", inputmode="decimal", autocomplete="off", placeholder=blank or "e.g. 1250.50")
    if options_of(input_):
        select = el("select")
        _list_options(select, input_, text)
        return select
    if input_["widget"] == "json":
        return el("textarea.code", rows="3", spellcheck="false", placeholder=blank or as_json(example))
    shown = "G… or C…" if "Address" in input_["type"] else "" if example is None else f"e.g. {example}"
    if input_["optional"]:
        shown = f"{shown} (optional)"
    return el("input.code", autocomplete="off", spellcheck="false", placeholder=blank or shown)
