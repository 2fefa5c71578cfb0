"""A payout checked against the network: before it is saved, or on demand."""

from collections.abc import Iterator, Sequence

from starwheel.api.queries import CheckPayout
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import now
from starwheel.model.actions import Payout
from starwheel.model.approvals import MAX_APPROVED
from starwheel.model.definition import Definition
from starwheel.model.fields import amended
from starwheel.model.job import JobRecord
from starwheel.model.payees import Payee
from starwheel.model.readings import Assessment
from starwheel.model.reasons import reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.tokens import Token
from starwheel.model.words import counted, shortened
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, badge, button, el, facts, network_chip
from starwheel.ui.model import review, words
from starwheel.ui.model.allowance import allowance_left
from starwheel.ui.model.keeping import occasion, proviso
from starwheel.ui.model.list_changes import Changes, changes_in, is_this_meant
from starwheel.ui.model.payments import Payments, last_paying_run
from starwheel.ui.model.payroll import Line, name_of, shown, total_in
from starwheel.ui.model.status import Status
from starwheel.ui.pacing import Latest, load, paced
from starwheel.ui.payee_list import PayeeList
from starwheel.ui.screen import Page

_GONE = Status("Gone", "off", "No longer on the list.")


class ReviewDialog(SavingDialog):
    """Given the `verb` that saves the job, it is a question. `job` then gains the contracts approved."""

    def __init__(self, page: Page, job: Definition, stored: JobRecord | None, verb: str = "") -> None:
        super().__init__(page, "review-dialog")
        assert isinstance(job.action, Payout)
        self.job = job
        self.lines: list[Line] = []
        self._action = job.action
        self._payees = job.action.payees
        self._stored = stored
        self._verb = verb
        self._found: Assessment | None = None
        self._fault: Refused | StorageFailed | None = None
        self._changes = Changes()
        self._since = self._total = ""
        self._other_token: Token | None = None  # That the last run paid in.
        self._checking = Latest(self._check)
        self._list = PayeeList(self.parts["payees"].element, "Payees")
        self.parts["title"].text(f"Check “{job.name}” before saving" if verb else f"Check of “{job.name}”")
        self.parts["back"].text("Go back" if verb else "Close")
        self.parts["accept"].set(hidden=not verb, textContent=verb)
        self._checking.request()

    def edited(self, control: Element) -> None:
        self._list.browsed(control)

    async def do_check_payout(self, _: str) -> None:
        self._checking.request()

    async def do_approve_contract(self, address: str) -> None:
        if len(self.job.policy.approved) >= MAX_APPROVED:
            raise Refused(f"A job can pay at most {MAX_APPROVED} contracts.")
        detail = f"Unless the contract {address} can pass tokens on, what it is paid is lost for good."
        if await self.confirm("Pay this contract?", detail, "Approve it", grave=True):
            self.job = amended(self.job, approved=(*self.job.policy.approved, address))
            self._checking.request()

    async def do_account(self, channels: str) -> None:
        dialog = (await load("model.channels", "dialogs.account")).AccountDialog(
            self.page, self.job.payer.key
        )
        dialog.control("network").value = self.job.payer.network
        dialog.root.querySelector("[name=count]").value = channels
        await dialog.show()
        self._checking.request()

    async def do_allowance(self, _: str) -> None:
        await (await load("dialogs.allowance")).AllowanceDialog(self.page, self.job).show()
        self._checking.request()

    async def do_accept(self, _: str) -> None:
        if self._fault:
            question, verb = "Its payees could not be checked.", "Save it unchecked"
        else:
            question, verb = "Save it all the same?", "Save it anyway"
        doubts = [str(self._fault)] * bool(self._fault) + self._troubles() + self._slips()
        if not doubts or await self.confirm(question, " ".join(doubts), verb, grave=True):
            self.accept()

    @property
    def _budget(self) -> int:
        key = self.state.settings.keys.get(self.job.payer.key)
        return key.daily_budget if key else 0

    @property
    def _coming(self) -> int | None:
        is_saved = self._stored and self._stored.definition.trigger == self.job.trigger
        return self._stored.coming if self._stored and is_saved else self.job.trigger.times.next_after(now())

    @property
    def _token(self) -> Token | None:
        known = self.state.settings.token(self.job.payer.network, self._action.token)
        return self._found.token if self._found else known

    async def _check(self) -> None:
        self.parts["accept"].set(disabled=True)
        checking = f"Checking {counted(len(self._payees), 'payee')} on {self.job.payer.network}…"
        await self.parts["verdict"].fill(object(), lambda: [el("p.verdict.busy", badge(checking, "busy"))])
        job = self.job
        try:
            self._total = await total_in(self._payees)
            self._changes = await changes_in(self._payees, await self._earlier())
            found = await self.client.send(CheckPayout(job, self._stored.id if self._stored else None))
        except (Refused, StorageFailed) as error:
            self._found, self._fault = None, error
        else:
            self._found, self._fault = found, None
        await self._show()
        self._offer(job)

    def _offer(self, checked: Definition) -> None:
        self.parts["accept"].set(disabled=bool(self._bars()) or checked is not self.job)

    async def _earlier(self) -> Sequence[Payee]:
        if self._stored is None:
            return ()
        if (run := await last_paying_run(self.client, self._stored.id)) is None:
            saved = self._stored.definition.action
            assert isinstance(saved, Payout)
            self._since = "since it was saved" if self._verb else ""
            return saved.payees if self._verb else ()
        self._since = f"since its run for {words.moment(run.at, self.page.zone)}"
        self._other_token = run.tally.paid.token if run.tally and run.tally.paid else None
        lines = await Payments(self.client).of(run)
        return [line.payee async for line in paced(lines) if line.status and line.status.tone != "off"]

    async def _show(self) -> None:
        found, notes = self._found, self._changes.notes
        self.lines = [
            Line(payee, review.readiness(found.obstacles.get(at)) if found else None, notes.get(at, ()))
            async for at, payee in paced(enumerate(self._payees))
        ]
        gone = [Line(payee, _GONE) async for payee in paced(self._changes.gone)]
        await self.parts["figures"].fill(object(), lambda: [self._figures()])
        await self._list.show(gone + self.lines, self._token)
        await self.parts["verdict"].fill(object(), self._verdict)

    def _bars(self) -> list[str]:
        """What keeps it from being saved."""
        if self._found is None:
            is_passing = isinstance(self._fault, Refused) and is_outage(reason_of(self._fault))
            return [] if is_passing else [str(self._fault)]
        contracts = len(review.contracts_to_approve(self._found, self._payees))
        unapproved = f"{counted(contracts, 'contract')} must be approved or removed." if contracts else ""
        return [bar for bar in (review.refusal(self._found, self._payees), unapproved) if bar]

    def _troubles(self) -> list[str]:
        if self._found is None:
            return []
        limits = self.job.policy.max_fee, self._budget
        return list(review.troubles(self._found, self._payees, *limits, self._coming, self.page.zone))

    def _slips(self) -> list[str]:
        striking, token, was = self._changes.striking, self._token, self._other_token
        slips = [is_this_meant(striking)] if striking else []
        if token and was and was.contract != token.contract:
            slips.append(f"Its last run paid in another token, {was.symbol} ({shortened(was.contract)}).")
        return slips

    def _verdict(self) -> Iterator[Element]:
        bars, doubts = self._bars(), self._troubles() + self._slips()
        if self._fault and not bars:
            doubts.insert(0, f"Its payees could not be checked. {self._fault}")
        if bars:
            yield el("div.verdict.bad", *(el("p", badge(bar, "bad")) for bar in bars))
        if doubts:
            yield el("div.verdict.warn", *(el("p", badge(doubt, "warn")) for doubt in doubts))
        if not bars and not doubts:
            yield el(
                "p.verdict.ok", badge("Everyone can be paid.", "ok"), el("span", "This check sent nothing.")
            )
        if self._found and review.key_needs_lumens(self._found):
            yield el("div.buttons", button("Fund the key", "account"))
        if self._found and self._verb:
            for payee in review.contracts_to_approve(self._found, self._payees)[:MAX_APPROVED]:
                approving = button("Approve", "approve_contract", payee.to, about=name_of(payee))
                yield el("div.buttons", el("span", f"{name_of(payee)} is a contract."), approving)

    def _figures(self) -> Element:
        job, found, count, zone = self.job, self._found, len(self._payees), self.page.zone
        settings, coming, source = self.state.settings, self._coming, self._action.source
        chip = network_chip(job.payer.network, settings.is_real(job.payer.network))
        total = el("strong", f"{shown(self._total or '0', self._token)} to {counted(count, 'payee')}")
        accounts = settings.accounts_of(job.payer)
        channels = review.channels_for(count, accounts)
        faster = button(f"Use {channels} channel accounts", "account", str(channels)) if channels else None
        balance = allowance = fees = None
        if found:
            token, holder = found.token, shortened(source) if source else f"the key “{job.payer.key}”"
            others = f"Other jobs take {token.shown(found.others)}" if found.others else "Nothing else is due"
            balance = f"{token.shown(found.holding.balance)}, held by {holder}. {others} before this run."
            left = el("span", allowance_left(found.holding, token, zone))
            allowance = el("div.buttons", left, button("Write an approval", "allowance")) if source else None
            cost = el("span", review.fees_of(found, job.policy.max_fee, self._budget))
            raising = button("Raise the budget", "account") if found.fees > self._budget else None
            fees = el("div.buttons", cost, raising)
        return facts(
            ("Each run pays", el("span", total, " ", chip)),
            ("Next run", words.moment(coming, zone) if coming else None),
            ("Runs", job.trigger.on and occasion(job, settings)),
            ("Only if", proviso(job, settings)),
            ("Balance", balance),
            ("Allowance", allowance),
            ("Fees", fees),
            ("Takes", el("div.buttons", el("span", review.time_for(count, accounts)), faster)),
            ("Changes", self._since and f"{self._changes.summary} {self._since}"),
        )
