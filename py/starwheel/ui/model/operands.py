"""Between the value that a condition compares with and the text in its field."""

from dataclasses import dataclass
from typing import Any

from starwheel.errors import Refused
from starwheel.model.arguments import whole_number_in
from starwheel.model.condition import spelled
from starwheel.model.payments import units_in
from starwheel.model.placeholders import is_event_field, is_placeholder
from starwheel.model.tokens import Token
from starwheel.ui.model.draft import Input, amount_hint, options_of, read_amount


@dataclass(frozen=True, slots=True)
class Leaf:
    """A part of a result. One that the spec does not list has only its path."""

    path: str
    type: str = ""
    widget: str = ""
    options: tuple[tuple[str, str], ...] = ()
    optional: bool = False
    token: Token | None = None  # If it is an amount.

    @classmethod
    def of(cls, part: Input, token: Token | None) -> "Leaf":
        is_amount = (part["path"], part["widget"]) == ("", "integer")
        return cls(
            part["path"],
            part["type"],
            part["widget"],
            tuple(options_of(part)),
            part["optional"],
            token if is_amount else None,
        )

    @property
    def comparisons(self) -> tuple[str, ...]:
        """The likeliest first."""
        equalities, orderings = ("==", "!="), (">=", ">", "<=", "<")
        return {"integer": orderings + equalities, "": equalities + orderings}.get(self.widget, equalities)

    @property
    def usual(self) -> str:
        return self.options[0][0] if self.options else ""

    @property
    def hint(self) -> str:
        if self.token:
            return amount_hint(self.token)
        if self.widget in ("text", "json"):
            return "As JSON." if self.widget == "json" else ""
        return "As the contract counts: an amount is in its smallest unit."

    def text_of(self, operand: Any) -> str:
        if self.token and (units := units_in(operand)) is not None:
            return self.token.whole(units)
        is_plain = isinstance(operand, str) and operand.strip() == operand != "" and self._is_text(operand)
        return operand if is_plain or is_placeholder(operand) else spelled(operand)

    def operand_of(self, text: str) -> str:
        """As a test spells it."""
        if not text:
            raise Refused("Give the value to compare with.", "value")
        if self.token and not is_event_field(text):
            return str(read_amount(self.token, text, "value"))
        if is_placeholder(text):
            return text
        if self.widget == "integer" and not self._is_none(text) and whole_number_in(text.strip('"')) is None:
            raise Refused("Give a whole number, in digits alone.", "value")
        return spelled(text) if self._is_text(text) else text

    def _is_text(self, text: str) -> bool:
        """Text in quotation marks is JSON, which is how an empty one is written."""
        return self.widget == "text" and not (self._is_none(text) or text.startswith('"'))

    def _is_none(self, text: str) -> bool:
        return text == "null" and self.optional
