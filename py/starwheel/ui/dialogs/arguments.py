"""The editor's contract, function and arguments: a form built from the contract's own spec."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.jobs.placeholders import PLACEHOLDERS
from starwheel.jobs.validation import parse_args
from starwheel.ui.dom import Element, el, set_options
from starwheel.ui.model.draft import Input, argument_texts, options_of, read_argument
from starwheel.ui.model.words import as_json
from starwheel.ui.pacing import Latest
from starwheel.ui.screen import Dialog


class CallForm:
    """The JSON box always holds the arguments while the typed fields are not shown."""

    def __init__(self, editor: Dialog, function: str, args: Any) -> None:
        self.reading = Latest(self._read_spec)
        self.functions: dict[str, Any] = {}
        self.fault: Refused | None = None  # Why there are no functions to choose from.
        self._editor = editor
        self._parts = editor.parts
        self._json = editor.parts["json"].element
        self._select = editor.parts["function"].element
        self._inputs: list[Input] | None = None  # Those whose fields are shown.
        self._unreadable: dict[str, str] = {}  # Typed into a field, but not JSON yet.
        self._earlier: dict[str, Any] = {}  # Typed for the functions that were chosen before.
        self._wants_json = False
        self._json.value = as_json(args, indent=2) if args else ""
        self._list_functions(function)
        self._show_mode()
        for name, meaning in PLACEHOLDERS.items():
            self._parts["placeholders"].element.append(
                el("dt", el("code", "{{" + name + "}}")), el("dd", meaning)
            )

    @property
    def function(self) -> str:
        return str(self._select.value)

    def args(self) -> Any:
        if self._inputs is None:
            return parse_args(self._json.value.strip() or "{}")
        return {input_["name"]: read_argument(input_, self._typed(input_)) for input_ in self._inputs}

    async def choose_function(self) -> None:
        """What was typed for an input of the same name carries over."""
        typed = self._inputs is not None
        for input_ in self._inputs or []:
            self._earlier.pop(input_["name"], None)  # A field that was emptied stays empty.
        self._to_json(strict=False)
        if typed and self.function in self.functions:
            names = {input_["name"] for input_ in self.functions[self.function]["inputs"]}
            self._earlier |= self.args()
            self._json.value = as_json({k: v for k, v in self._earlier.items() if k in names}, indent=2)
        await self._to_fields()

    async def switch_mode(self) -> None:
        if self._inputs is not None:
            self._to_json(strict=True)
            self._wants_json = True
            return
        self.args()
        self._wants_json = False
        if not await self._to_fields():
            raise Refused("The fields cannot hold this JSON: a name or a type differs from the spec.", "args")

    async def _read_spec(self) -> None:
        editor, settings = self._editor, self._editor.store.settings
        contract, network = editor.value("contract"), editor.value("network")
        known = contract in settings.aliases.get(network, {}) or strkeys.decode("C", contract)
        self.functions, self.fault = {}, None
        hint = "Paste a contract id, or choose an alias."
        if contract and not known:
            hint = f"This is neither an alias on {network} nor a contract id. Check for a typo."
            self.fault = Refused(hint, "contract")
        self._parts["reread"].set(hidden=True)
        if known and editor.value("kind") == "contract":
            self._parts["reading"].text("Reading its functions…")
            try:
                address = settings.contract(contract, network)
                spec = await editor.station.soroban.ask("describe", settings.network(network), address)
                self.functions = {function["name"]: function for function in spec["functions"]}
            except Refused as refusal:
                self.fault = Refused(str(refusal), "network" if refusal.field == "network" else "contract")
                control = editor.control(self.fault.field)
                if control and (contract, network) == (editor.value("contract"), editor.value("network")):
                    editor.mark(control, str(refusal))
                    self._parts["reread"].set(hidden=False)
        self._parts["reading"].text("" if self.functions else hint)
        self._list_functions(self.function)
        self._to_json(strict=False)
        await self._to_fields()

    def _list_functions(self, chosen: str) -> None:
        """A job's own function stays on the list when the spec cannot be read, or no longer has it."""
        names = [*self.functions, *([chosen] if chosen and chosen not in self.functions else [])]
        prompt = "Choose a function" if self.functions else "Choose a contract first"
        set_options(self._select, [("", prompt), *zip(names, names, strict=True)], chosen)

    def _typed(self, input_: Input) -> str:
        place = (self._inputs or []).index(input_)
        return str(self._parts["fields"].element.querySelector(f"#arg-{place}").value)

    def _to_json(self, *, strict: bool) -> None:
        if self._inputs is not None:
            args, self._unreadable = {}, {}
            for input_ in filter(self._typed, self._inputs):
                try:
                    args[input_["name"]] = read_argument(input_, self._typed(input_))
                except Refused:
                    if strict:
                        raise
                    self._unreadable[input_["name"]] = self._typed(input_)
            self._json.value, self._inputs = as_json(args, indent=2), None
        self._show_mode()

    async def _to_fields(self) -> bool:
        function, texts = self.functions.get(self.function), None
        if function and not self._wants_json:
            with suppress(Refused):
                texts = argument_texts(function["inputs"], self.args())
        if function and texts is not None:
            inputs, known = function["inputs"], texts | self._unreadable
            await self._parts["fields"].fill(object(), lambda: _fields(inputs, known))
            if function is self.functions.get(self.function):  # Another may have been chosen meanwhile.
                self._inputs = inputs
        self._show_mode()
        return self._inputs is not None

    def _show_mode(self) -> None:
        function, typed = self.functions.get(self.function), self._inputs is not None
        example = {input_["name"]: input_["example"] for input_ in function["inputs"]} if function else {}
        self._parts["doc"].say(function["doc"] if function else "")
        self._parts["arguments"].set(hidden=not self.function)
        self._parts["fields"].set(hidden=not typed)
        self._parts["json-field"].set(hidden=typed)
        self._parts["json"].set(placeholder=as_json(example, indent=2))
        self._parts["mode"].set(
            textContent="Edit as JSON" if typed else "Edit as fields", hidden=not function
        )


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
        label = el("label", input_["name"], " ", el("code.muted", input_["type"]), for_=control_id)
        hint = None
        if input_["doc"]:
            hint = el("p.hint", input_["doc"], id=f"{control_id}-doc")
            control.setAttribute("aria-describedby", hint.id)
        yield el("div.field", label, control, hint)


def _control(input_: Input) -> Element:
    example = input_["example"]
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
