"""One run in full, and the place to resolve a call whose outcome is unknown."""

from collections.abc import Iterator

from starwheel.api.commands import Resolve
from starwheel.api.queries import GetRun, ListCalls
from starwheel.errors import Refused
from starwheel.interop import background
from starwheel.model.actions import Payout
from starwheel.model.amount import lumens
from starwheel.model.call import Call
from starwheel.model.ids import CallId, OnEvent, RunId
from starwheel.model.payments import takes_amount
from starwheel.model.run import Run
from starwheel.model.upkeep import Finding
from starwheel.model.words import counted, shortened
from starwheel.ui.buttons import buttons_for
from starwheel.ui.dialogs.approving import ApprovingDialog, what_was_asked
from starwheel.ui.dialogs.events import emitted, occasion_of
from starwheel.ui.dialogs.payments import PaymentsPanel
from starwheel.ui.dialogs.upkeep import lifetimes
from starwheel.ui.dom import Element, badge, button, copyable, el, facts, network_chip
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model import words
from starwheel.ui.model.exports import explorer_link
from starwheel.ui.model.history import PAGE, calls_of, history_stamp
from starwheel.ui.model.payroll import what_it_pays
from starwheel.ui.model.status import RUN_STATUS, may_retry, returned_by, run_status
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.pacing import load
from starwheel.ui.screen import Dialog, Page


class ShowsRun(Dialog):
    """Keeps the part named "run" up to date with the run that `_find_run` gives."""

    def __init__(self, page: Page, template: str, absent: str) -> None:
        super().__init__(page, template)
        self._run: Run | None = None
        self._absent = absent
        self._calls_wanted = PAGE
        self._shown: object = None
        self._inquiry = Inquiry(self._ask)
        self._payments: PaymentsPanel | None = None
        self._tokens = TokenLookup(self.client)

    async def prepare(self) -> None:
        self._inquiry.renew(self._basis())
        await self._inquiry.wait_briefly()

    async def draw(self) -> None:
        if self._inquiry.fault and not self._inquiry.waiting:
            self._shown, fault = None, self._inquiry.fault
            await self.parts["run"].fill(fault, lambda: [el("p.error", fault)])
        under_way = self._run is not None and self._run.ended is None
        self._inquiry.renew(None if under_way else self._basis())

    def edited(self, control: Element) -> None:
        if self._payments:
            self._payments.list.browsed(control)

    async def do_more_calls(self, _: str) -> None:
        self._calls_wanted += PAGE
        self._inquiry.ask_now()

    async def do_export_report(self, extension: str) -> None:
        if self._run:
            await (await load("payment_report")).save_report_of(self.page, self._run, extension)

    async def do_landed(self, call_id: str) -> None:
        await self._resolve(call_id, landed=True)

    async def do_not_landed(self, call_id: str) -> None:
        await self._resolve(call_id, landed=False)

    async def do_approve(self, position: str) -> None:
        run = self._run
        calls = await self.client.send(ListCalls(run.id, int(position), 1)) if run else []
        if not (run and calls and calls[0].outcome and calls[0].outcome.asked):
            raise Refused("That call has been made again since.")
        await ApprovingDialog(self.page, run, calls[0].outcome.asked, calls[0].payer.network).show()

    async def _find_run(self) -> Run | None:
        raise NotImplementedError

    def _basis(self) -> object:
        """It changes whenever `_find_run` could give another answer."""
        return history_stamp(self.state)

    async def _ask(self) -> None:
        run = self._run = await self._find_run()
        wanted = self._calls_wanted
        showing = repr(run), wanted
        is_payout = run is not None and self._is_payout(run)
        self.parts["payments"].set(hidden=not is_payout)
        if run is None:
            await self.parts["run"].fill(showing, lambda: [el("p.muted", self._absent)])
        elif is_payout:
            await self.parts["run"].fill(showing, lambda: self._describe(run, []))
            self._payments = self._payments or PaymentsPanel(self)
            await self._payments.show(run)
        elif run.ended is None or showing != self._shown:
            calls = await calls_of(self.client, run.id, wanted) if run.tally or run.ended is None else []
            await self.parts["run"].fill((showing, repr(calls)), lambda: self._describe(run, calls))
            if run.ended is not None:
                background(self._learn_tokens(run, calls))
        self._shown = showing
        self.redraw.request()

    async def _learn_tokens(self, run: Run, calls: list[Call]) -> None:
        """A swap moves tokens that no job names. The run is shown meanwhile, with their amounts in units."""
        events = ((call, event) for call in calls if call.outcome for event in call.outcome.events)
        names = [(call.payer.network, event.contract) for call, event in events if takes_amount(event.name)]
        if await self._tokens.learn(names) and run is self._run:
            await self.parts["run"].fill(object(), lambda: self._describe(run, calls))

    def _is_payout(self, run: Run) -> bool:
        """One that waits for its funds has no list yet, but can be stopped."""
        job = self.state.jobs.get(run.job)
        waits = run.ended is None and job is not None and isinstance(job.definition.action, Payout)
        return waits or run.listed_in is not None

    async def _resolve(self, call_id: str, *, landed: bool) -> None:
        question = f"Record that the call {'landed' if landed else 'did not land'}?"
        if await self.page.confirm(question, "This only corrects the history. Nothing is sent.", "Record it"):
            await self.client.send(Resolve(CallId.parse(call_id), landed))
            self._inquiry.ask_now()

    def _describe(self, run: Run, calls: list[Call]) -> Iterator[Element]:
        word, tone, _ = run_status(run)
        zone = self.page.zone
        why = words.said(run.waits_for or run.cause or run.stopped, zone)
        if run.state == "not_needed" and run.count > 1:
            why = f"The last of {run.count:,} times: {why}"
        yield el(f"p.verdict.{tone}", badge(word, tone), el("span", why))
        started = None if run.started is None else words.exact_moment(run.started, zone)
        took = None if run.started is None or run.ended is None else run.ended - run.started
        late = "after the event" if run.event else "late"
        yield facts(
            (_occasion_label(run), words.exact_moment(run.at, zone)),
            ("Until", run.until and f"{words.moment(run.until, zone)} ({counted(run.count, 'time')})"),
            ("Started", started and f"{started} ({words.lateness(run.lateness)} {late})"),
            ("Took", run.until is None and words.lateness(took)),
            ("Retried", run.round and counted(run.round, "time")),
            ("Resumed", run.resumes and f"{counted(run.resumes, 'time')}, after a crash"),
            ("Result", None if run.value is None else el("pre", returned_by(run))),
        )
        if run.event:
            job = self.state.jobs.get(run.job)
            network = job.definition.payer.network if job else ""
            label = "First set off by" if run.count > 1 else "Set off by"
            yield occasion_of(label, run.event, self._tokens, network, self.state.settings)
        for call in calls:
            yield self._call(run, call)
            if finding := Finding.of(call):
                yield from lifetimes(finding, self.state.settings, call.payer.network, foreseen=False)
        if run.tally and run.tally.calls > len(calls) >= self._calls_wanted:
            shown = el("p.muted", f"{len(calls):,} of its {run.tally.calls:,} calls are shown.")
            yield el("div.buttons", shown, button("Show more calls", "more_calls"))

    def _call(self, run: Run, call: Call) -> Element:
        contract, function, args = call.operation.columns()
        settings, network, outcome = self.state.settings, call.payer.network, call.outcome
        chip = network_chip(network, settings.is_real(network))
        link = explorer_link(settings, network, call.hash)
        cause = words.said(outcome.cause) if outcome else ""
        listing = facts(
            ("Call", el("span", el("code", function or call.operation.kind), " ", chip)),
            ("Amount", what_it_pays(call.operation, settings, network)),
            ("Contract", contract and copyable(contract, shortened(contract), "the contract id")),
            ("Arguments", el("pre", words.as_json(args)) if args else None),
            ("Stage", words.said(call.stage)),
            ("Outcome", outcome and outcome.status != run.state and badge(*RUN_STATUS[outcome.status][:2])),
            ("Cause", cause != words.said(run.cause) and cause),
            (
                "Returned",
                outcome
                and outcome.has_value
                and not Finding.of(call)
                and el("pre", words.as_json(outcome.value)),
            ),
            ("Events", outcome and emitted(outcome.events, self._tokens, network, settings)),
            ("Hash", call.hash and copyable(call.hash, call.hash, "the hash", link)),
            ("Ledger", outcome and outcome.ledger is not None and f"{outcome.ledger:,}"),
            ("Fee", call.fee and lumens(call.fee)),
        )
        asked = what_was_asked(run, call, self.state.jobs.get(run.job))
        return el("div.call", listing, asked, _resolver(str(call.id)) if call.status == "unknown" else None)


class RunDialog(ShowsRun):
    def __init__(self, page: Page, run_id: RunId) -> None:
        super().__init__(page, "run-dialog", "This run is no longer kept.")
        self._run_id = run_id

    async def draw(self) -> None:
        await super().draw()
        run = self._run
        job = self.state.jobs.get(run.job) if run else None
        listed = job is not None and job.state != "deleted"
        self.parts["title"].text(run.name if run else "Run")
        self.parts["retry"].set(hidden=not (run and may_retry(run, job)), value=str(self._run_id))
        self.parts["job"].set(hidden=not listed, value=str(job.id if job else ""))
        self.parts["edit"].set(hidden=not (job and listed and "edit" in buttons_for(job)))
        self.parts["edit"].set(value=str(job.id if job else ""))

    def _basis(self) -> object:
        job = self.state.jobs.get(self._run_id.job)
        return super()._basis(), job and job.run and job.run.id  # A retry takes it up again.

    async def _find_run(self) -> Run | None:
        return await self.client.send(GetRun(self._run_id))


def _occasion_label(run: Run) -> str:
    if isinstance(run.id.occasion, OnEvent):
        return "Event at" if run.event else "Recorded"
    return "Asked for" if run.by_hand else "Scheduled"


def _resolver(call_id: str) -> Element:
    advice = "Look the hash up in an explorer, or read the contract's state. Then record what you found."
    choices = button("It landed", "landed", call_id), button("It did not land", "not_landed", call_id)
    return el("div.question", el("p", advice), el("div.buttons", *choices))
