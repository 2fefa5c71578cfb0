"""What a treasury has allowed a key to spend, and the unsigned transaction that allows it more."""

import re
from collections.abc import Iterator

from starwheel.api.queries import GetToken, WriteApproval
from starwheel.errors import Refused
from starwheel.interop import now
from starwheel.model.actions import Payout
from starwheel.model.amount import lumens
from starwheel.model.definition import Definition
from starwheel.model.readings import Approval
from starwheel.model.tokens import Token
from starwheel.model.words import counted, shortened
from starwheel.schedules.instants import DAY
from starwheel.ui.dom import Element, badge, button, copyable, download, el, facts, network_chip
from starwheel.ui.model.allowance import allowance_left, holding_for, minute, proposal_for
from starwheel.ui.model.payroll import shown, total_in
from starwheel.ui.pacing import Latest
from starwheel.ui.screen import Dialog, Page


class AllowanceDialog(Dialog):
    def __init__(self, page: Page, job: Definition) -> None:
        super().__init__(page, "allowance-dialog")
        assert isinstance(job.action, Payout)
        self._job = job
        self._action = job.action
        self._spender = self.state.settings.key_of(job.payer).address
        self._typed = 0  # Counts changes, so that a transaction is never shown under other figures.
        self._looking = Latest(self._look)

    async def prepare(self) -> None:
        runs, days = proposal_for(self._job.trigger, now())
        self.control("days").value = str(days)
        token = await self._token()
        self.parts["unit"].text(f"Amount, {token.symbol}")
        if payees := self._action.payees:
            total = await total_in(payees)
            self.control("amount").value = token.whole(token.floored(total) * runs)
            self.parts["proposal"].text(f"Proposed: {counted(runs, 'run')} of {shown(total, token)}.")
        self._looking.request()

    def edited(self, control: Element) -> None:
        self._typed += 1
        self.parts["written"].set(hidden=True)

    async def do_look_again(self, _: str) -> None:
        self._looking.request()

    async def do_write(self, _: str) -> None:
        typed, amount, days = self._typed, self.value("amount"), self.value("days")
        if not re.fullmatch("[1-9][0-9]{0,3}", days):
            raise Refused("Give a whole number of days.", "days")
        action, until, token = self._action, now() + int(days) * DAY, await self._token()
        approval = await self.client.send(
            WriteApproval(self._job.payer, action.token, action.source, amount, until)
        )
        if typed == self._typed:
            await self.parts["written"].fill(object(), lambda: self._describe(approval, token, until))
            self.parts["written"].set(hidden=False)
            self.parts["written"].element.scrollIntoView(False)

    async def do_download(self, transaction: str) -> None:
        download("approve.xdr", transaction, "text/plain")

    async def _token(self) -> Token:
        network, name = self._job.payer.network, self._action.token
        token = self.state.settings.token(network, name) or await self.client.send(GetToken(network, name))
        if token is None:
            raise Refused(f"{shortened(name)} is no token.")
        return token

    async def _look(self) -> None:
        await self._show_figures("Asking the network…", "")
        try:
            token, holding = await self._token(), await holding_for(self.client, self._job)
        except Refused as refusal:
            await self._show_figures(f"Not known. {refusal}", "")
        else:
            left = allowance_left(holding, token, self.page.zone)
            await self._show_figures(left, token.shown(holding.balance))

    async def _show_figures(self, left: str, balance: str) -> None:
        payer, source = self._job.payer, self._action.source
        chip = network_chip(payer.network, self.state.settings.is_real(payer.network))
        figures = facts(
            (
                "Treasury",
                el("span", copyable(source, shortened(source), "the treasury's address"), " ", chip),
            ),
            (
                "Spender",
                el(
                    "span",
                    copyable(self._spender, shortened(self._spender), "the key's address"),
                    f" the key “{payer.key}”",
                ),
            ),
            ("Allowance", left),
            ("Balance", balance),
        )
        await self.parts["figures"].fill(object(), lambda: [figures])

    def _describe(self, approval: Approval, token: Token, until: int) -> Iterator[Element]:
        advice = "Sign and send it with the treasury's wallet, or in Stellar Lab. Then look again."
        title = f"This unsigned transaction approves {token.shown(approval.units)}."
        yield el("p.verdict.ok", badge(title, "ok"), el("span", advice))
        if approval.expires < until - DAY:
            sooner = "It expires sooner than you asked, since the network keeps no allowance for so long."
            yield el("p.callout.status.warn", sooner)
        expires, latest = (minute(at, self.page.zone) for at in (approval.expires, approval.valid_until))
        yield facts(
            ("Expires", f"About {expires}, after ledger {approval.ledger:,}"),
            ("Send it by", f"{latest}, and before the treasury sends anything else"),
            ("Fee", f"At most {lumens(approval.fee)}"),
            ("Network", el("code", approval.passphrase)),
        )
        xdr = approval.xdr
        yield el("div.buttons", button("Copy it", "copy", xdr), button("Download it", "download", xdr))
        yield el("div.snippet", el("pre", xdr))
