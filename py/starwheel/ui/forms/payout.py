"""Paying a list of people: the token, whose tokens they are, and the payees."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import ClassVar

from starwheel import strkeys
from starwheel.api.queries import GetToken
from starwheel.errors import Refused
from starwheel.interop import background, now
from starwheel.jobfiles.sheets import Sheet
from starwheel.model.actions import Payout
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, read_definition
from starwheel.model.job import JobRecord
from starwheel.model.payees import MAX_PAYEES, Payee, as_lines, check_address
from starwheel.model.settings import Payer
from starwheel.model.tokens import Token, is_asset
from starwheel.model.trigger import Trigger
from starwheel.model.words import counted, shortened
from starwheel.schedules import to_iso
from starwheel.ui.dom import Element, button, set_options
from starwheel.ui.forms.form import Form
from starwheel.ui.forms.payout_sheet import SheetPanel
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model import draft
from starwheel.ui.model.allowance import allowance_left, holding_for
from starwheel.ui.model.payments import Payments, last_paying_run
from starwheel.ui.model.payroll import Line, Note, name_of, shown, total_in
from starwheel.ui.pacing import Latest, load, paced
from starwheel.ui.payee_list import PayeeList
from starwheel.ui.screen import Dialog
from starwheel.ui.spreadsheets import warm_up

_TIMING = ("schedule", "timezone", "start", "end", "max_runs")


class PayoutForm(Form):
    control_names: ClassVar[Mapping[str, str]] = {"contract": "token", "payees": "sheet"}
    can_be_tried = False
    is_reviewed = True

    def __init__(self, editor: Dialog) -> None:
        super().__init__(editor)
        self._payees: Sequence[Payee] = ()  # Replaced whole, since it is read a slice at a time.
        self._written: list[dict[str, str]] = []
        self._approved: tuple[str, ...] = ()
        self._findings: dict[Payee, Line] = {}  # Of the last run or review, for rows that are as they were.
        self._token: Token | None = None
        self._original: Definition | None = None
        self._list = PayeeList(self._parts["payees"].element, "Payees", _buttons)
        self._sheet = SheetPanel(self._parts["sheet"], self._take_sheet)
        self._showing = Latest(self._show)
        self._asking = Latest(self._ask_network)
        self._recalling = Inquiry(self._recall_unpaid)

    async def prepare(self, original: Definition | None) -> None:
        if original and isinstance(action := original.action, Payout):
            self._original, self._approved = original, original.policy.approved
            self._controls.token.value = action.token
            self._controls.namedItem("from").value = action.source
            self._payees = action.payees
            self._recalling.ask_now()

    def edited(self, name: str) -> None:
        if name in ("kind", "network"):
            aliases = self._aliases()
            set_options(self._parts["tokens"].element, [(each, shortened(aliases[each])) for each in aliases])
            self._showing.request()
        if name in ("kind", "network", "owner", "token", "from"):
            self._asking.request()
        if name == "kind" and not self._payees:
            background(_warm_up())
        if name == "sheet" and (file := self._controls.sheet.files.item(0)):
            self._controls.sheet.value = ""  # So that the same file can be chosen again once it is mended.
            self.take(file)
        if name == "pasted":
            self._editor.clear_errors()
            text = self._controls.pasted.value
            self._sheet.use(text if text.strip() else "", has_list=bool(self._payees))

    def take(self, file: Element) -> None:
        self._controls.pasted.value = ""
        self._editor.clear_errors()
        if not self._editor.value("name"):
            self._controls.namedItem("name").value = PurePath(file.name).stem
        self._sheet.use(file, has_list=bool(self._payees))

    def browsed(self, control: Element) -> bool:
        return self._list.browsed(control)

    async def settle(self) -> None:
        while busy := [each for each in (self._asking, self._sheet.reading, self._showing) if each.busy]:
            await busy[0].done()

    def fields(self) -> Fields:
        token = self._token_name()
        if self._sheet.fault:
            raise Refused("The sheet has not been taken. See below what it needs.", "payees")
        if not self._payees:
            raise Refused("Choose a sheet of payees, paste its cells, or add a payee.", "payees")
        source = self._editor.value("from")
        return {"contract": token, "from": source, "payees": self._written, "approved": list(self._approved)}

    def read(self, fields: Fields) -> Definition:
        """Each payee was checked as it came in, and to check thousands again would hold up the page."""
        job = read_definition(fields | {"payees": fields["payees"][:1]})
        assert isinstance(job.action, Payout)
        return replace(job, action=replace(job.action, lines=as_lines(self._payees)))

    async def review(self, job: Definition, stored: JobRecord | None, verb: str) -> Fields | None:
        module = await load("model.list_changes", "model.review", "dialogs.review")
        dialog = module.ReviewDialog(self._editor.page, job, stored, verb)
        is_accepted = await dialog.show()
        self._approved = dialog.job.policy.approved
        if is_accepted:
            listed = {payee.to async for payee in paced(self._payees)}
            gone = {each for each in self._approved if strkeys.decode("C", each)} - listed
            return {"approved": tuple(each for each in self._approved if each not in gone)}
        self._findings = {line.payee: line async for line in paced(dialog.lines) if line.needs_a_look}
        self._showing.request()
        return None

    async def do_answer(self, choice: str) -> None:
        self._sheet.answer(choice)

    async def do_drop_sheet(self, _: str) -> None:
        self._controls.pasted.value = ""
        self._sheet.use("", has_list=True)

    async def do_add_payee(self, _: str) -> None:
        if len(self._payees) >= MAX_PAYEES:
            raise Refused(f"A payout has at most {MAX_PAYEES:,} payees.")
        await self._mend(None)

    async def do_change_payee(self, step: str) -> None:
        for payee in [payee async for payee in paced(self._payees) if payee.step == step]:
            await self._mend(payee)

    async def do_allowance(self, _: str) -> None:
        await (await load("dialogs.allowance")).AllowanceDialog(self._editor.page, self._draft()).show()
        self._asking.request()

    async def _mend(self, old: Payee | None) -> None:
        taken = {payee.step async for payee in paced(self._payees) if payee != old}
        dialog = (await load("dialogs.payee")).PayeeDialog(self._editor.page, old, self._token, taken)
        if await dialog.show() and (new := dialog.payee) != old:
            rows = [new if payee == old else payee for payee in self._payees] + [new] * (old is None)
            self._replace([payee for payee in rows if payee])

    async def _take_sheet(self, sheet: Sheet) -> None:
        self._replace(sheet.payees)

    def _replace(self, payees: Sequence[Payee]) -> None:
        self._payees = payees
        self._editor.edits += 1
        self._showing.request()

    async def _show(self) -> None:
        payees, token = self._payees, self._token
        self._written = [payee.written() async for payee in paced(payees)]
        total = f"{shown(await total_in(payees), token)} to {counted(len(payees), 'payee')}" if payees else ""
        self._parts["total"].text(total or "No payees yet")
        await self._list.show([self._findings.get(each) or Line(each) async for each in paced(payees)], token)

    async def _recall_unpaid(self) -> None:
        """Those whom its last run could not pay come first, since they are who needs mending."""
        client = self._editor.client
        job = next((job for job in client.state.listed() if job.definition == self._original), None)
        run = await last_paying_run(client, job.id) if job else None
        if run and run.state != "succeeded":
            async for line in paced(await Payments(client).of(run)):
                if line.status and line.needs_a_look:
                    note = Note(f"{line.status.word} in its last run. {line.status.detail}", "warn")
                    self._findings.setdefault(line.payee, Line(line.payee, notes=[note]))
            self._showing.request()
            await self._showing.done()
            if not self._editor.edits:
                self._parts["list-head"].element.scrollIntoView()

    def _aliases(self) -> dict[str, str]:
        return self._editor.state.settings.aliases.get(self._editor.value("network"), {})

    def _token_name(self) -> str:
        name, network = self._editor.value("token"), self._editor.value("network")
        if name in self._aliases() or strkeys.decode("C", name) or is_asset(name):
            return name
        aliases = f"an alias on {network} ({', '.join(list(self._aliases())[:6]) or 'it has none'})"
        raise Refused(f"Give {aliases}, a contract id or CODE:ISSUER.", "contract")

    def _draft(self) -> Definition:
        """As much of the job as its allowance depends on. It may have no schedule and no payees yet."""
        value, trigger = self._editor.value, Trigger(to_iso(now()), "UTC")
        with suppress(Refused):
            timing = draft.timing_fields({name: value(name) for name in _TIMING})
            trigger = read_definition({"name": "draft", "kind": "event", **timing}).trigger
        action = Payout(self._token_name(), as_lines(self._payees), check_address(value("from"), "from"))
        return Definition("draft", trigger, action, payer=Payer(value("owner"), value("network")))

    async def _ask_network(self) -> None:
        value, client = self._editor.value, self._editor.client
        token, about = None, "Asking the network…"
        self._parts["allowance"].set(hidden=True)
        self._parts["from"].text(
            "" if value("from") else "Without one, the signing key's own tokens are paid."
        )
        try:
            name = self._token_name()
            self._parts["token"].text(about)
            token = await client.send(GetToken(value("network"), name))
            about = (
                f"{token.symbol}, with {counted(token.decimals, 'decimal')}" if token else "That is no token."
            )
        except Refused as refusal:
            about = str(refusal)
        self._parts["token"].text(about)
        if token != self._token:
            self._token = token
            self._sheet.check_against(token)
            self._showing.request()
        if token and value("from"):
            try:
                left = allowance_left(await holding_for(client, self._draft()), token, self._editor.page.zone)
                self._parts["from"].text(f"Allowance: {left}.")
                self._parts["allowance"].set(hidden=False)
            except Refused as refusal:
                self._parts["from"].text(str(refusal))


def _buttons(line: Line) -> Iterator[Element]:
    yield button("Change", "change_payee", line.payee.step, about=name_of(line.payee))


async def _warm_up() -> None:
    with suppress(Refused):  # Reading a sheet says so.
        await warm_up()
