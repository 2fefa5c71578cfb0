"""Adds one payee to the list in the editor, or mends one."""

from starwheel.errors import Refused
from starwheel.model.payees import Payee, check_address, check_label
from starwheel.model.tokens import Token, plain_amount
from starwheel.ui.model.payroll import name_of
from starwheel.ui.screen import Dialog, Page


class PayeeDialog(Dialog):
    """Once it is accepted, `payee` is what the row now is, or None if it is to go."""

    def __init__(self, page: Page, payee: Payee | None, token: Token | None, taken: set[str]) -> None:
        super().__init__(page, "payee-dialog")
        self.payee = payee
        self._token = token
        self._taken = taken  # The steps of the other rows.
        self.parts["title"].text(f"Change “{name_of(payee)}”" if payee else "Add a payee")
        self.parts["unit"].text(f"Amount, {token.symbol}" if token else "Amount, in whole tokens")
        self.parts["remove"].set(hidden=payee is None)
        for name, text in (payee.written() if payee else {}).items():
            self.control(name).value = text

    async def do_save(self, _: str) -> None:
        name, reference = (check_label(self.value(field), field) for field in ("name", "reference"))
        payee = Payee(check_address(self.value("to")), plain_amount(self.value("amount")), name, reference)
        if self._token:
            self._token.units(payee.amount)
        if payee.step in self._taken:
            raise Refused("It is on the list already. To pay both, give each a reference of its own.", "to")
        self.payee = payee
        self.accept()

    async def do_remove(self, _: str) -> None:
        self.payee = None
        self.accept()
