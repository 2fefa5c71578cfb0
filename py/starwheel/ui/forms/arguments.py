"""Values by name, in typed fields or as JSON. The JSON box holds them while the fields are not shown."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from starwheel.errors import Refused
from starwheel.model.arguments import parse_args
from starwheel.model.payments import takes_amount
from starwheel.model.placeholders import is_event_field
from starwheel.model.tokens import Token
from starwheel.ui.dom import Element, el
from starwheel.ui.forms.amount import Amount, in_units
from starwheel.ui.forms.inputs import fields_for, offer_placeholders
from starwheel.ui.forms.scope import Scope
from starwheel.ui.model.draft import Input, argument_texts, read_argument
from starwheel.ui.model.words import as_json

#: A function or an event, as the contract's spec describes it.
Member = Mapping[str, Any]


class Arguments:
    def __init__(self, scope: Scope, none_text: str) -> None:
        self.amount = Amount(None, scope.editor.state.settings)
        self.json = scope.part("json").element
        self._scope = scope
        self._none_text = none_text
        self._name = ""  # Of the member that they are for,
        self._member: Member | None = None  # which the spec may not have, or not yet.
        self._is_unread = True
        self._token: Token | None = None  # That of its amount.
        self._inputs: list[Input] | None = None  # Those whose fields are shown.
        self._unreadable: dict[str, str] = {}  # Typed into a field, but not JSON yet.
        self._earlier: dict[str, Any] = {}  # Typed for the members that were chosen before.
        self._wants_json = False
        self._event_fields: Sequence[Input] = ()

    @property
    def json_amount(self) -> str:
        if not (self._token or (takes_amount(self._name) and self._is_unread)):
            return ""
        with suppress(Refused):
            return in_units(self._values(), self._token)
        return in_units({}, None)

    def aim_at(self, name: str, member: Member | None, token: Token | None, *, is_unread: bool) -> None:
        self._name, self._member, self._token, self._is_unread = name, member, token, is_unread

    def edited(self, name: str) -> None:
        if name == "args":
            self.amount.whole, self.amount.typed_blind = "", self._is_unread and not self._token
            self._scope.part("json-amount").say(self.json_amount)
        elif name == "args.amount":
            self.amount.whole, self.amount.typed_blind = "", False

    def read(self) -> Any:
        values = self._values()
        return (
            self.amount.carried_into(values, self._token) if self._inputs is None and self._token else values
        )

    def offer(self, event_fields: Sequence[Input]) -> None:
        self._event_fields = event_fields
        for input_ in self._inputs or []:
            offer_placeholders(self._control(input_), input_, event_fields)

    def start_over(self, json: str) -> None:
        self.json.value, self._earlier, self._unreadable, self.amount.whole = json, {}, {}, ""

    async def switch_mode(self) -> None:
        if self._inputs is not None:
            self.to_json(strict=True)
            self._wants_json = True
            return
        self._values()
        self._wants_json = False
        if not await self.to_fields():
            raise Refused("The fields cannot hold this JSON: a name or a type differs from the spec.", "args")

    async def carry_over(self) -> None:
        """To another member: what was typed for an input of the same name."""
        typed = self._inputs is not None
        for input_ in self._inputs or []:
            self._earlier.pop(input_["name"], None)  # A field that was emptied stays empty.
        self.to_json(strict=False)
        if typed and self._member:
            names = {input_["name"] for input_ in self._member["inputs"]}
            self._earlier |= self._values()
            self.json.value = as_json({k: v for k, v in self._earlier.items() if k in names}, indent=2)
        await self.to_fields()

    def to_json(self, *, strict: bool) -> None:
        if self._inputs is not None:
            args, self._unreadable = {}, {}
            for input_ in filter(self._typed, self._inputs):
                text = self._typed(input_)
                if "token" in input_:
                    self.amount.whole = "" if is_event_field(text.strip()) else text.strip()
                try:
                    args[input_["name"]] = read_argument(input_, text)
                except Refused:
                    if strict:
                        raise
                    self._unreadable[input_["name"]] = text
            self.json.value, self._inputs = as_json(args, indent=2), None
        self._show_mode()

    async def to_fields(self) -> bool:
        member, texts = self._member, None
        if token := self._token:
            with suppress(Refused):  # Its field, or saving, will say why.
                if (args := self.amount.carried_into(self._values(), token)) != self._values():
                    self.json.value = as_json(args, indent=2)
        if member and not self._wants_json:
            with suppress(Refused):
                texts = argument_texts(member["inputs"], self._values())
        if member and texts is not None:
            inputs, known = member["inputs"], texts | self._unreadable
            if token and self.amount.whole:
                known["amount"] = self.amount.whole
            fields = (
                fields_for(inputs, known, self._scope.prefix) if inputs else [el("p.hint", self._none_text)]
            )
            await self._scope.part("fields").fill(object(), lambda: fields)
            if member is self._member:  # Another may have been chosen meanwhile.
                self._inputs = inputs
                self.offer(self._event_fields)
        self._show_mode()
        return self._inputs is not None

    def _values(self) -> Any:
        if self._inputs is None:
            return parse_args(self.json.value.strip() or "{}")
        given = [each for each in self._inputs if "blank" not in each or self._typed(each).strip()]
        return {input_["name"]: read_argument(input_, self._typed(input_)) for input_ in given}

    def _control(self, input_: Input) -> Element:
        field = self._scope.part("fields").element.children.item((self._inputs or []).index(input_))
        return field.querySelector("[name]")

    def _typed(self, input_: Input) -> str:
        return str(self._control(input_).value)

    def _show_mode(self) -> None:
        member, typed, part = self._member, self._inputs is not None, self._scope.part
        example = {input_["name"]: input_["example"] for input_ in member["inputs"]} if member else {}
        part("doc").say(member["doc"] if member else "")
        part("arguments").set(hidden=not self._name)
        part("fields").set(hidden=not typed)
        part("json-field").set(hidden=typed)
        part("json-amount").say("" if typed else self.json_amount)
        part("json").set(placeholder=as_json(example, indent=2))
        part("mode").set(textContent="Edit as JSON" if typed else "Edit as fields", hidden=not member)
