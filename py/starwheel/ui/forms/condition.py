"""A job's condition: a read of a contract, a part of its result, a comparison and a value."""

from starwheel.errors import Refused
from starwheel.model.condition import Condition
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.model.payments import GIVE_AMOUNTS
from starwheel.ui.dom import el, set_options
from starwheel.ui.forms.picker import Picker, Target
from starwheel.ui.forms.scope import Scope
from starwheel.ui.model.keeping import COMPARISON_WORDS, comparison_in_words
from starwheel.ui.model.operands import Leaf
from starwheel.ui.screen import Dialog

_OTHER = "*"  # A part that the spec does not list, such as a position in a vector.


class ConditionSection:
    """The test can be changed only while the spec is read, since that says what unit its value is in."""

    def __init__(self, editor: Dialog) -> None:
        self.scope = Scope(editor, "only_if.")
        self.picker = Picker(self.scope, lambda: self.is_wanted, self._show_test)
        self._wanted = editor.parts["only_if"].element
        self._stored: tuple[Target, Condition] | None = None  # Until the controls have taken it over.
        self._leaves: dict[str, Leaf] = {}  # By path.
        self._shape: object = None  # What the comparison and the value were chosen for.

    @property
    def is_wanted(self) -> bool:
        return bool(self._wanted.checked)

    def prepare(self, original: Definition) -> None:
        condition = original.only_if
        self._wanted.checked = condition is not None
        self._stored = (
            (Target(original.payer.network, condition.call.contract), condition) if condition else None
        )
        self.picker.prepare(original, condition.call if condition else None)
        self.edited("only_if")

    def edited(self, name: str) -> None:
        if name == "only_if":
            self.scope.part("section").set(hidden=not self.is_wanted)
        self.picker.edited("kind" if name == "only_if" else self.scope.own(name))
        if self.scope.own(name) == "part":
            self._show_value()

    def fields(self) -> Fields:
        if not self.is_wanted:
            return {"only_if": None}
        call = self.picker.call()
        with self.scope.refusing():
            path, test = self._path_and_test()
        return {"only_if": {**call.columns()._asdict(), "path": path, "test": test}}

    @property
    def _leaf(self) -> Leaf:
        return self._leaves.get(self.scope.value("part")) or Leaf(self.scope.value("path"))

    @property
    def _untouched(self) -> Condition | None:
        """The job's own, if the controls still name its read."""
        if self._stored is None:
            return None
        target, condition = self._stored
        return (
            condition
            if (target, condition.call.function) == (self.picker.target, self.picker.chosen)
            else None
        )

    def _path_and_test(self) -> tuple[str, str]:
        if self.picker.member:
            leaf, value = self._leaf, self.scope.value
            control = "value" if self.scope.part("choice-field").element.hidden else "value.choice"
            return leaf.path, f"{value('comparison')} {leaf.operand_of(value(control))}"
        if own := self._untouched:
            return own.path, own.test
        raise self.picker.fault or Refused("The contract has no such function.", "function")

    def _show_test(self) -> None:
        function, own, part = self.picker.member, self._untouched, self.scope.part
        part("test").set(hidden=function is None)
        part("kept").say("")
        if function is None:
            if own:
                token = self.scope.editor.state.settings.token(*self.picker.target)
                part("kept").say(f"Its test stays as it is: the result {comparison_in_words(own, token)}.")
            return
        token = self.picker.token if function["name"] in GIVE_AMOUNTS else None
        leaves = {each["path"]: Leaf.of(each, token) for each in function["parts"]}
        path = own.path if own else self.scope.value("part")
        if not own and leaves.keys() != self._leaves.keys():
            path = next(iter(leaves), _OTHER)
        self._leaves, self._stored = leaves, None
        options = [*((each, each or "All of it") for each in leaves), (_OTHER, "Another part")]
        set_options(self.scope.control("part"), options, path if path in leaves else _OTHER)
        part("part-field").set(
            hidden=not leaves or (list(leaves) == [path] == [""] and leaves[""].widget != "json")
        )
        if own:
            self.scope.control("path").value = own.path
        self._show_value(own)

    def _show_value(self, own: Condition | None = None) -> None:
        """What was typed stays for another token, and goes once it would mean something else."""
        leaf, part, control = self._leaf, self.scope.part, self.scope.control
        part("path-field").set(hidden=self.scope.value("part") != _OTHER)
        measure = el("bdi", leaf.token.symbol) if leaf.token else el("code.muted", leaf.type)
        part("measure").element.replaceChildren(measure)
        part("value-hint").say(leaf.hint)
        shape = self.picker.chosen, self.scope.value("part"), leaf.widget, leaf.token is None
        if shape == self._shape and not own:
            return
        self._shape = shape
        comparisons = dict.fromkeys([*leaf.comparisons, *([own.comparison] if own else [])])
        chosen, text = (own.comparison, leaf.text_of(own.operand)) if own else ("", leaf.usual)
        set_options(control("comparison"), [(each, COMPARISON_WORDS[each]) for each in comparisons], chosen)
        set_options(control("value.choice"), leaf.options, text)
        control("value").value = text
        is_choice = text in dict(leaf.options)
        part("choice-field").set(hidden=not is_choice)
        part("value-field").set(hidden=is_choice)
