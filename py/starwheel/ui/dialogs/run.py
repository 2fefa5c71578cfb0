"""One run in full, and the place to resolve a call whose outcome is unknown."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from starwheel.jobs.run import Run
from starwheel.ui.dom import Element, badge, button, copyable, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.listing import find_run
from starwheel.ui.model.runs import explorer_link
from starwheel.ui.model.status import RUN_STATUS, actions_for
from starwheel.ui.overview import network_chip
from starwheel.ui.screen import Dialog

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard


class ShowsRuns(Dialog):
    async def do_landed(self, call_id: str) -> None:
        await self._resolve(call_id, landed=True)

    async def do_not_landed(self, call_id: str) -> None:
        await self._resolve(call_id, landed=False)

    async def show_run(self, run: Run | None, absent: str) -> None:
        await self.parts["run"].fill(
            repr(run), lambda: self._describe(run) if run else [el("p.muted", absent)]
        )

    async def _resolve(self, call_id: str, *, landed: bool) -> None:
        question = f"Record that the call {'landed' if landed else 'did not land'}?"
        if await self.page.confirm(question, "This only corrects the history. Nothing is sent.", "Record it"):
            await self.station.command("resolve", call_id=call_id, landed=landed)

    def _describe(self, run: Run) -> Iterator[Element]:
        word, tone, _ = RUN_STATUS[run.state]
        zone = self.page.zone
        yield el(f"p.verdict.{tone}", badge(word, tone), el("span", run.cause or run.stopped))
        started = None if run.started is None else words.exact_moment(run.started, zone)
        took = None if run.started is None or run.ended is None else run.ended - run.started
        yield facts(
            ("Asked for" if run.manual else "Scheduled", words.exact_moment(run.at, zone)),
            ("Until", run.until and f"{words.moment(run.until, zone)} ({words.counted(run.count, 'time')})"),
            ("Started", started and f"{started} ({words.lateness(run.lateness)} late)"),
            ("Took", words.lateness(took)),
        )
        for call in list(run.calls):
            yield self._call(run, call)

    def _call(self, run: Run, call: dict[str, Any]) -> Element:
        transaction, contract, status = call.get("hash"), call["contract"], call.get("status")
        link = explorer_link(self.store.settings, call["network"], transaction or "")
        differs = status and status != run.state
        listing = facts(
            ("Call", el("span", el("code", call["function"]), " ", self._chip(call["network"]))),
            ("Contract", contract and copyable(contract, words.shortened(contract), "the contract id")),
            ("Arguments", el("pre", words.as_json(call["args"])) if call["args"] else None),
            ("Stage", call.get("stage")),
            ("Outcome", badge(*RUN_STATUS[str(status)][:2]) if differs else None),
            ("Cause", call.get("cause") if call.get("cause") != run.cause else None),
            ("Returned", el("pre", words.as_json(call["value"])) if "value" in call else None),
            ("Hash", transaction and copyable(transaction, transaction, "the hash", link)),
            ("Ledger", f"{call['ledger']:,}" if "ledger" in call else None),
            ("Fee", words.lumens(call["fee"]) if call.get("fee") else None),
        )
        return el("div.call", listing, _resolver(call["id"]) if status == "unknown" else None)

    def _chip(self, network: str) -> Element:
        return network_chip(network, self.page.is_real(network))


class RunDialog(ShowsRuns):
    def __init__(self, page: "Dashboard", run_id: str) -> None:
        super().__init__(page, "run-dialog")
        self._run_id = run_id

    async def draw(self) -> None:
        run = find_run(self.store, self._run_id)
        job = self.store.jobs.get(run.job) if run else None
        listed = job is not None and job.state != "deleted"
        self.parts["title"].text(run.name if run else "Run")
        self.parts["job"].set(hidden=not listed, value=str(job.id if job else ""))
        self.parts["edit"].set(hidden=not (job and listed and "edit" in actions_for(job)))
        self.parts["edit"].set(value=str(job.id if job else ""))
        await self.show_run(run, "This run is no longer kept.")


def _resolver(call_id: str) -> Element:
    advice = "Look the hash up in an explorer, or read the contract's state. Then record what you found."
    choices = button("It landed", "landed", call_id), button("It did not land", "not_landed", call_id)
    return el("div.question", el("p", advice), el("div.buttons", *choices))
