"""The part of a run's dialog that is a payout's own: how far it has come, and each payee's fate."""

from collections.abc import Iterator

from starwheel.model.amount import lumens
from starwheel.model.run import Run
from starwheel.ui.dom import Element, Parts, button, clone
from starwheel.ui.model.exports import explorer_link
from starwheel.ui.model.payments import Payments
from starwheel.ui.model.payroll import Line, name_of
from starwheel.ui.payee_list import PayeeList
from starwheel.ui.screen import Dialog


class PaymentsPanel:
    def __init__(self, dialog: Dialog) -> None:
        self._dialog = dialog
        self._payments = Payments(dialog.client)
        root = clone("payments")
        self._parts = Parts(root)
        self.list = PayeeList(root, "Payments", _resolvers, self._link)
        dialog.parts["payments"].element.append(root)

    async def show(self, run: Run) -> None:
        paid = run.tally.paid if run.tally else None
        if run.tally and paid:
            token, fees = paid.token, lumens(run.tally.fee)
            self._parts["count"].text(f"{paid.paid:,} of {paid.payees:,} paid")
            self._parts["sum"].text(f"{token.shown(paid.units)} of {token.shown(paid.total)}. Fees: {fees}.")
            self._parts["bar"].set(max=paid.payees, value=paid.paid)
        for name in ("bar", "count", "sum", "csv", "xlsx"):
            self._parts[name].set(hidden=paid is None)
        self._parts["stop"].set(hidden=run.ended is not None or bool(run.stopped), value=str(run.job))
        await self.list.show(await self._payments.of(run), paid.token if paid else None)

    def _link(self, transaction: str) -> str:
        return explorer_link(self._dialog.state.settings, self._payments.network, transaction)


def _resolvers(line: Line) -> Iterator[Element]:
    if line.status and line.status.tone == "unknown":
        yield button("It landed", "landed", line.key, about=name_of(line.payee))
        yield button("It did not land", "not_landed", line.key, about=name_of(line.payee))
