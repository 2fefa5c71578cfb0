"""One job: why it is in its state, its latest result, and what it is asked to do."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from starwheel.browser.interop import now
from starwheel.jobs.policies import MAX_BACKLOG
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run
from starwheel.ui.dialogs.run import ShowsRuns
from starwheel.ui.dom import Element, button, el, facts
from starwheel.ui.model import words
from starwheel.ui.model.listing import RunQuery, list_runs
from starwheel.ui.model.status import actions_for, job_status, last_run_of, stage_of
from starwheel.ui.overview import network_chip

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard

_BUTTONS = ("edit", "run_now", "pause", "resume")
_MISSED = {"latest": "Run the latest", "skip": "Skip them", "all": "Run them all", "ask": "Ask me"}


class JobDialog(ShowsRuns):
    def __init__(self, page: "Dashboard", job_id: int) -> None:
        super().__init__(page, "job-dialog")
        self._job_id = job_id
        self.root.dataset.key = str(job_id)
        self.parts["history"].set(value=f"history?job={job_id}")

    async def draw(self) -> None:
        job = self.store.jobs.get(self._job_id)
        if job is None or job.state == "deleted":
            self.close()
            return
        word, tone, detail = job_status(job, self.store.settings.paused_all)
        at = job.coming if job.state == "active" else None
        upcoming = (
            f"Next run {words.countdown(at, now())}, on {words.moment(at, self.page.zone)}." if at else ""
        )
        self.parts["title"].text(job.definition.name)
        self.parts["status"].set(textContent=word, className=f"status {tone}")
        self.parts["detail"].text(stage_of(job.run) if job.run else detail)
        self.parts["next"].say(upcoming)
        offered = actions_for(job)
        for action in _BUTTONS:
            self.parts[action].set(hidden=action not in offered)
        await self.parts["questions"].fill(repr(job.questions), lambda: map(self._question, job.questions[:]))
        await self.show_run(await self._last_run(job), "It has not run yet.")
        await self.parts["definition"].fill(
            (job.definition, job.runs, job.missed), lambda: self._definition(job)
        )

    async def do_decide(self, answer: str) -> None:
        at, choice = answer.split()
        detail = "They are recorded as missed." if choice == "skip" else "Each call pays a fee."
        verb = {"skip": "Run none", "latest": "Run the latest", "all": "Run all"}[choice]
        if await self.page.confirm(f"{verb} of the missed times?", detail, verb):
            await self.station.command("decide", id=self._job_id, at=int(at), choice=choice)

    async def _last_run(self, job: JobRecord) -> Run | None:
        run = last_run_of(job, self.store) or job.run
        if run is None and job.last_run:
            return next(iter(await list_runs(self.store, RunQuery(job=job.id))), None)
        return run

    def _question(self, question: Run) -> Element:
        first = words.moment(question.at, self.page.zone)
        if question.until is None:
            text, choices = f"It missed its run on {first}.", {"latest": "Run it", "skip": "Skip it"}
        else:
            last = words.moment(question.until, self.page.zone)
            text = f"It missed {words.counted(question.count, 'run')}, from {first} to {last}."
            most = min(question.count, MAX_BACKLOG)
            everything = f"Run all {most}" if most == question.count else f"Run the last {most}"
            choices = {"latest": "Run the latest", "all": everything, "skip": "Skip them"}
        buttons = (button(label, "decide", f"{question.at} {choice}") for choice, label in choices.items())
        return el("div.question", el("p", text), el("div.buttons", *buttons))

    def _definition(self, job: JobRecord) -> Iterator[Element]:
        definition, zone = job.definition, self.page.zone
        limit = "" if definition.max_runs is None else f" of {definition.max_runs:,}"
        chip = network_chip(definition.network, self.page.is_real(definition.network))
        yield facts(
            ("Does", el("span", el("code", words.target(definition)), " ", chip)),
            ("Arguments", el("pre", words.as_json(definition.args)) if definition.args else None),
            ("Schedule", el("span", words.rhythm(job), " ", el("code.muted", definition.schedule))),
            ("Ends", definition.end and words.moment(definition.end, zone)),
            ("Key", definition.owner),
            ("App", definition.app),
            ("Kept", "Only until the page closes: its code cannot be stored." if job.page_only else None),
            ("Runs", f"{job.runs:,}{limit}, and {job.missed:,} missed"),
            ("Missed times", _MISSED[definition.missed]),
            ("Fee ceiling", words.lumens(definition.max_fee)),
        )
