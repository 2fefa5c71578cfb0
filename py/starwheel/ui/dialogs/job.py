"""One job: why it is in its state, its latest result, and what it is asked to do."""

from collections.abc import Iterator
from typing import cast

from starwheel.api.commands import Choice, Decide
from starwheel.api.queries import GetRun
from starwheel.errors import Refused
from starwheel.interop import now
from starwheel.model.amount import lumens
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from starwheel.model.words import counted
from starwheel.ui.buttons import buttons_for
from starwheel.ui.dialogs.run import ShowsRun
from starwheel.ui.dom import Element, button, el, facts, network_chip
from starwheel.ui.model import words
from starwheel.ui.model.consent import times_chosen
from starwheel.ui.model.status import job_status, next_fire
from starwheel.ui.pacing import Settling
from starwheel.ui.questions import ask, consent_on
from starwheel.ui.screen import Page

_BUTTONS = ("edit", "run_now", "retry", "acknowledge", "pause", "resume")
_MISSED = {"latest": "Run the latest", "skip": "Skip them", "all": "Run them all", "ask": "Ask me"}


class JobDialog(ShowsRun):
    def __init__(self, page: Page, job_id: JobId) -> None:
        super().__init__(page, "job-dialog", "It has not run yet.")
        self._job_id = job_id
        self._buttons = Settling(self.redraw.request)
        self.root.dataset.key = str(job_id)
        self.parts["history"].set(value=f"history?job={job_id}")

    async def draw(self) -> None:
        job = self.state.jobs.get(self._job_id)
        if job is None or job.state == "deleted":
            self.close()
            return
        word, tone, detail = job_status(job, self.state, self.page.zone)
        at = next_fire(job, self.state)
        instant = self.client.home.stale_since or now()
        upcoming = (
            f"Next run {words.countdown(at, instant)}, on {words.moment(at, self.page.zone)}." if at else ""
        )
        self.parts["title"].text(job.definition.name)
        self.parts["status"].set(textContent=word, className=f"status {tone}")
        self.parts["detail"].text(detail)
        self.parts["next"].say(upcoming)
        self.parts["elsewhere"].say(words.said(job.declared_elsewhere))
        offered = buttons_for(job)
        # One that comes or goes moves the others.
        unsettled = not self._buttons.is_settled(job.id, " ".join(filter(offered.__contains__, _BUTTONS)))
        for action in _BUTTONS:
            self.parts[action].set(hidden=action not in offered, ariaDisabled=str(unsettled).lower())
        await self.parts["questions"].fill(
            (repr(job.questions), job.runs_left, len(job.backlog)),
            lambda: (self._question(job, question) for question in job.questions[:]),
        )
        await super().draw()
        await self.parts["definition"].fill(
            (job.definition, job.runs, job.unsuccessful, job.missed, *job.skipped),
            lambda: self._definition(job),
        )

    async def do_decide(self, answer: str) -> None:
        text, word = answer.split()
        at, choice = int(text), cast(Choice, word)
        job, missed = self._undecided(at)
        named = times_chosen(job, missed, choice)
        if await ask(self.page, consent_on(self.page).decide(job, missed, choice)):
            if times_chosen(*self._undecided(at), choice) != named:
                raise Refused("The missed times have changed meanwhile. Choose again.")
            done = await self.client.send(Decide(self._job_id, at, choice))
            self.page.toast(words.said(done, self.page.zone))

    def _undecided(self, at: int) -> tuple[JobRecord, Run]:
        if job := self.state.jobs.get(self._job_id):
            for question in job.questions:
                if question.at == at:
                    return job, question
        raise Refused("That has been decided already.")

    def _last_run(self) -> Run | None:
        job = self.state.jobs.get(self._job_id)
        if job and job.run and (job.run.waits_for or job.run.round):
            return job.run
        return (job.last_run or job.run) if job else None

    def _basis(self) -> object:
        run = self._last_run()
        return super()._basis(), run and run.id

    async def _find_run(self) -> Run | None:
        """The job's own copy outlasts the history's."""
        run = self._last_run()
        return run and (await self.client.send(GetRun(run.id)) or run)

    def _question(self, job: JobRecord, question: Run) -> Element:
        most = len(times_chosen(job, question, "all"))
        first = words.moment(question.at, self.page.zone)
        if question.until is None:
            text, choices = f"It missed its run on {first}.", {"latest": "Run it", "skip": "Skip it"}
        else:
            last = words.moment(question.until, self.page.zone)
            text = f"It missed {counted(question.count, 'run')}, from {first} to {last}."
            everything = f"Run all {most}" if most == question.count else f"Run the last {most}"
            choices = {"latest": "Run the latest", "all": everything, "skip": "Skip them"}
        possible = {"skip": True, "latest": most > 0, "all": most > 1}
        buttons = (
            button(label, "decide", f"{question.at} {choice}")
            for choice, label in choices.items()
            if possible[choice]
        )
        return el("div.question", el("p", text), el("div.buttons", *buttons))

    def _definition(self, job: JobRecord) -> Iterator[Element]:
        definition, zone = job.definition, self.page.zone
        trigger, payer, args = definition.trigger, definition.payer, definition.action.columns().args
        limit = "" if trigger.max_runs is None else f" of {trigger.max_runs:,}"
        chip = network_chip(payer.network, self.state.settings.is_real(payer.network))
        yield facts(
            ("Does", el("span", el("code", definition.action.summary()), " ", chip)),
            ("Arguments", el("pre", words.as_json(args)) if args else None),
            ("Schedule", el("span", words.rhythm(job), " ", el("code.muted", trigger.schedule))),
            ("Skips", "; ".join(words.moment(at, zone) for at in job.skipped if at > now())),
            ("Ends", trigger.end and words.moment(trigger.end, zone)),
            ("Key", payer.key),
            ("App", definition.app),
            ("Kept", job.page_only and f"{words.lifespan(self.state.settings)}: its code cannot be stored."),
            ("Runs", f"{job.runs:,}{limit}, and {job.missed:,} missed"),
            ("Unsuccessful", f"{job.unsuccessful:,}" if job.unsuccessful else None),
            ("Missed times", _MISSED[definition.policy.missed]),
            ("Fee ceiling", lumens(definition.policy.max_fee)),
        )
