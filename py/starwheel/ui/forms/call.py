"""Calling a contract: its function and arguments, in controls built from the contract's own spec."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from starwheel.api.queries import DescribeContract, GetToken
from starwheel.errors import Refused
from starwheel.interop import background
from starwheel.model.actions import Invoke
from starwheel.model.arguments import parse_args
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.model.placeholders import PLACEHOLDERS
from starwheel.model.spending import takes_amount
from starwheel.model.tokens import Token
from starwheel.model.words import shortened
from starwheel.ui.dom import Element, button, el, set_options
from starwheel.ui.forms.amount import Amount, in_units
from starwheel.ui.forms.contract import ContractForm
from starwheel.ui.model.draft import Input, argument_texts, options_of, read_argument
from starwheel.ui.model.words import as_json
from starwheel.ui.pacing import Latest
from starwheel.ui.screen import Dialog


class _Target(NamedTuple):
    network: str
    contract: str


class CallForm(ContractForm):
    """The JSON box always holds the arguments while the typed fields are not shown."""

    takes_approvals = True

    def __init__(self, editor: Dialog) -> None:
        super().__init__(editor)
        self._reading = Latest(self._read_spec)
        self._functions: dict[str, Any] = {}
        self._fault: Refused | None = None  # Why there are no functions to choose from.
        self._json = editor.parts["json"].element
        self._select = editor.parts["function"].element
        self._inputs: list[Input] | None = None  # Those whose fields are shown.
        self._unreadable: dict[str, str] = {}  # Typed into a field, but not JSON yet.
        self._earlier: dict[str, Any] = {}  # Typed for the functions that were chosen before.
        self._wants_json = False
        self._target: _Target | None = None  # What the function and the arguments were chosen for,
        self._target_functions: dict[str, Any] = {}  # and its functions, if they could be read.
        self._set_aside: dict[_Target, tuple[str, str]] = {}  # A function and its JSON.
        self._amount = Amount(None, editor.state.settings)

    @property
    def can_be_tried(self) -> bool:
        return bool(self._functions)

    @property
    def why_untried(self) -> str:
        return f"{self._fault} {self._json_amount()}".rstrip() if self._fault else ""

    async def prepare(self, original: Definition | None) -> None:
        await super().prepare(original)
        contract, function, args = original.action.columns() if original else ("", "", {})
        self._target = _Target(original.payer.network, contract) if original else None
        self._amount = Amount(original, self._editor.state.settings)
        self._json.value = as_json(args, indent=2) if args else ""
        self._list_functions(function)
        self._show_mode()
        for name, meaning in PLACEHOLDERS.items():
            self._parts["placeholders"].element.append(
                el("dt", el("code", "{{" + name + "}}")), el("dd", meaning)
            )

    def edited(self, name: str) -> None:
        super().edited(name)
        if name == "function":
            background(self._choose_function())
        elif name == "args":
            self._amount.whole, self._amount.typed_blind = "", not (self._token or self._functions)
            self._parts["json-amount"].say(self._json_amount())
        elif name == "args.amount":
            self._amount.whole, self._amount.typed_blind = "", False

    async def settle(self) -> None:
        await self._reading.done()

    def fields(self) -> Fields:
        if self._fault and not self._function:
            raise self._fault
        contract, token, args = self._editor.value("contract"), self._token, self._args()
        if self._inputs is None and token:
            args = self._amount.carried_into(args, token)
        call, network = Invoke(contract, self._function, args), self._editor.value("network")
        self._amount.vouch_for(network, call, token, is_unread=not self._functions)
        return call.columns()._asdict()

    async def do_own_address(self, control_id: str) -> None:
        control = self._parts["fields"].element.querySelector(f"#{control_id}")
        control.value = self._editor.state.settings.key(self._editor.value("owner")).address
        self._editor.edited(control)
        control.focus()

    async def do_reread(self, _: str) -> None:
        self._controls.contract.focus()
        self._reading.request()

    async def do_switch_mode(self, _: str) -> None:
        if self._inputs is not None:
            self._to_json(strict=True)
            self._wants_json = True
            return
        self._args()
        self._wants_json = False
        if not await self._to_fields():
            raise Refused("The fields cannot hold this JSON: a name or a type differs from the spec.", "args")

    @property
    def _function(self) -> str:
        return str(self._select.value)

    @property
    def _token(self) -> Token | None:
        """That of the function's amount. While the contract cannot be read, it is as it last was."""
        if function := self._functions.get(self._function):
            return _token_among(function["inputs"])
        known = self._editor.state.settings.token(*map(self._editor.value, ("network", "contract")))
        return known if takes_amount(self._function) else None

    def _json_amount(self) -> str:
        if not (self._token or (takes_amount(self._function) and not self._functions)):
            return ""
        with suppress(Refused):
            return in_units(self._args(), self._token)
        return in_units({}, None)

    def _args(self) -> Any:
        if self._inputs is None:
            return parse_args(self._json.value.strip() or "{}")
        return {input_["name"]: read_argument(input_, self._typed(input_)) for input_ in self._inputs}

    async def _choose_function(self) -> None:
        """What was typed for an input of the same name carries over."""
        typed = self._inputs is not None
        for input_ in self._inputs or []:
            self._earlier.pop(input_["name"], None)  # A field that was emptied stays empty.
        self._to_json(strict=False)
        if typed and self._function in self._functions:
            names = {input_["name"] for input_ in self._functions[self._function]["inputs"]}
            self._earlier |= self._args()
            self._json.value = as_json({k: v for k, v in self._earlier.items() if k in names}, indent=2)
        await self._to_fields()

    def _contract_changed(self) -> None:
        self._reading.request()

    def _asked_for(self) -> tuple[str, ...]:
        return tuple(map(self._editor.value, ("kind", "network", "contract")))

    async def _read_spec(self) -> None:
        asked = kind, network, contract = self._asked_for()
        self._functions, self._fault = {}, self._typo()
        self._show_hint()
        if kind == Invoke.kind and contract and not self._fault:
            self._parts["reading"].text("Reading its functions…")
            try:
                self._functions = await self._describe(network, contract)
            except Refused as refusal:
                self._fault = Refused(str(refusal), "network" if refusal.field == "network" else "contract")
            if asked == self._asked_for():
                self._show_reading()
        self._list_functions(self._function)
        self._to_json(strict=False)
        if self._functions and asked == self._asked_for():
            self._retarget(_Target(network, contract))
        await self._to_fields()

    async def _describe(self, network: str, contract: str) -> dict[str, Any]:
        """A token's functions come with its decimals or not at all, so no amount is typed without them."""
        spec = await self._editor.client.send(DescribeContract(network, contract))
        functions = {function["name"]: function for function in spec["functions"]}
        token = (
            await self._editor.client.send(GetToken(network, contract)) if "decimals" in functions else None
        )
        for name in filter(takes_amount, functions if token else ()):
            inputs = [
                each | {"token": token} if (each["name"], each["widget"]) == ("amount", "integer") else each
                for each in functions[name]["inputs"]
            ]
            functions[name] = functions[name] | {"inputs": inputs}
        return functions

    def _retarget(self, new: _Target) -> None:
        """A call that the new contract does not take is set aside, until its own contract is chosen again."""
        old, function = self._target, self._function
        was, is_now = (_input_names(each.get(function)) for each in (self._target_functions, self._functions))
        self._target, self._target_functions = new, self._functions
        if old is None or old == new or (is_now is not None and was in (None, is_now)):
            return
        if function:
            self._set_aside[old] = function, self._json.value
            way_back = f"It comes back with {shortened(old.contract)}."
            self._parts["reading"].text(f"The call to {function} does not fit this contract. {way_back}")
        restored, self._json.value = self._set_aside.pop(new, ("", ""))
        self._earlier, self._unreadable, self._amount.whole = {}, {}, ""
        self._list_functions(restored)

    def _show_reading(self) -> None:
        self._show_hint()
        if self._functions:
            self._parts["reading"].text("")
        elif self._fault:
            self._editor.mark(self._editor.control(self._fault.field), str(self._fault))
            self._parts["reread"].set(hidden=False)

    def _list_functions(self, chosen: str) -> None:
        """A job's own function stays on the list when the spec cannot be read, or no longer has it."""
        names = [*self._functions, *([chosen] if chosen and chosen not in self._functions else [])]
        prompt = "Choose a function" if self._functions else "Choose a contract first"
        set_options(self._select, [("", prompt), *zip(names, names, strict=True)], chosen)

    def _typed(self, input_: Input) -> str:
        place = (self._inputs or []).index(input_)
        return str(self._parts["fields"].element.querySelector(f"#arg-{place}").value)

    def _to_json(self, *, strict: bool) -> None:
        if self._inputs is not None:
            args, self._unreadable = {}, {}
            for input_ in filter(self._typed, self._inputs):
                if "token" in input_:
                    self._amount.whole = self._typed(input_).strip()
                try:
                    args[input_["name"]] = read_argument(input_, self._typed(input_))
                except Refused:
                    if strict:
                        raise
                    self._unreadable[input_["name"]] = self._typed(input_)
            self._json.value, self._inputs = as_json(args, indent=2), None
        self._show_mode()

    async def _to_fields(self) -> bool:
        function, texts = self._functions.get(self._function), None
        if token := self._token:
            with suppress(Refused):  # Its field, or saving, will say why.
                if (args := self._amount.carried_into(self._args(), token)) != self._args():
                    self._json.value = as_json(args, indent=2)
        if function and not self._wants_json:
            with suppress(Refused):
                texts = argument_texts(function["inputs"], self._args())
        if function and texts is not None:
            inputs, known = function["inputs"], texts | self._unreadable
            if token and self._amount.whole:
                known["amount"] = self._amount.whole
            await self._parts["fields"].fill(object(), lambda: _fields(inputs, known))
            if function is self._functions.get(self._function):  # Another may have been chosen meanwhile.
                self._inputs = inputs
        self._show_mode()
        return self._inputs is not None

    def _show_mode(self) -> None:
        function, typed = self._functions.get(self._function), self._inputs is not None
        example = {input_["name"]: input_["example"] for input_ in function["inputs"]} if function else {}
        self._parts["doc"].say(function["doc"] if function else "")
        self._parts["arguments"].set(hidden=not self._function)
        self._parts["fields"].set(hidden=not typed)
        self._parts["json-field"].set(hidden=typed)
        self._parts["json-amount"].say("" if typed else self._json_amount())
        self._parts["json"].set(placeholder=as_json(example, indent=2))
        self._parts["mode"].set(
            textContent="Edit as JSON" if typed else "Edit as fields", hidden=not function
        )


def _input_names(function: dict[str, Any] | None) -> set[str] | None:
    return None if function is None else {input_["name"] for input_ in function["inputs"]}


def _token_among(inputs: list[Input]) -> Token | None:
    return next((input_["token"] for input_ in inputs if "token" in input_), None)


def _fields(inputs: list[Input], texts: dict[str, str]) -> Iterator[Element]:
    if not inputs:
        yield el("p.hint", "This function takes none.")
    for place, input_ in enumerate(inputs):
        control_id = f"arg-{place}"
        control = _control(input_)
        control.id, control.name, control.value = (
            control_id,
            f"args.{input_['name']}",
            texts.get(input_["name"], ""),
        )
        token = input_.get("token")
        measure = el("bdi", token.symbol) if token else el("code.muted", input_["type"])
        label, hint, filler = el("label", input_["name"], " ", measure, for_=control_id), None, None
        if "Address" in input_["type"] and input_["widget"] == "text":
            filler = button("Use the key's address", "own_address", control_id, "link.aside", input_["name"])
        if doc := f"In whole tokens, with up to {token.decimals} decimals." if token else input_["doc"]:
            hint = el("p.hint", doc, id=f"{control_id}-doc")
            control.setAttribute("aria-describedby", hint.id)
        yield el("div.field", label, control, hint, filler)


def _control(input_: Input) -> Element:
    example = input_["example"]
    if "token" in input_:
        return el("input", inputmode="decimal", autocomplete="off", placeholder="e.g. 1250.50")
    if options := options_of(input_):
        select = el("select")
        set_options(select, [("", "None" if input_["optional"] else "Choose"), *options])
        return select
    if input_["widget"] == "json":
        return el("textarea.code", rows="3", spellcheck="false", placeholder=as_json(example))
    shown = "G… or C…" if "Address" in input_["type"] else "" if example is None else f"e.g. {example}"
    if input_["optional"]:
        shown = f"{shown} (optional)"
    return el("input.code", autocomplete="off", spellcheck="false", placeholder=shown)
