"""One job: why it is in its state, its latest result, and what it is asked to do."""

from collections.abc import Iterator
from typing import cast

from starwheel.api.commands import Decide
from starwheel.api.queries import GetRun
from starwheel.errors import Refused
from starwheel.interop import now
from starwheel.model.actions import Payout, Read
from starwheel.model.amount import lumens
from starwheel.model.foresight import Choice, times_chosen
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from starwheel.model.tokens import Token
from starwheel.model.words import counted, shortened
from starwheel.ui.actions import jobs_named
from starwheel.ui.buttons import buttons_for
from starwheel.ui.dialogs.run import ShowsRun
from starwheel.ui.dom import Element, button, copyable, el, facts, network_chip
from starwheel.ui.model import keeping, words
from starwheel.ui.model.payroll import Line, what_it_pays
from starwheel.ui.model.status import job_status, next_fire
from starwheel.ui.pacing import Latest, Settling, load, paced
from starwheel.ui.payee_list import PayeeList
from starwheel.ui.questions import ask, consent_on
from starwheel.ui.screen import Page

_BUTTONS = ("edit", "run_now", "retry", "acknowledge", "skip_next", "pause", "resume")
_MISSED = {"latest": "Run the latest", "skip": "Skip them", "all": "Run them all", "ask": "Ask me"}


class JobDialog(ShowsRun):
    def __init__(self, page: Page, job_id: JobId) -> None:
        super().__init__(page, "job-dialog", "It has not run yet.")
        self._job_id = job_id
        self._buttons = Settling(self.redraw.request)
        self._payees: PayeeList | None = None
        self._listed: tuple[Payout, Token | None] | None = None
        self._listing = Latest(self._list_payees)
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
        waiting = keeping.waiting_in_words(job)
        self.parts["next"].say(f"It has {waiting}." if waiting else upcoming)
        self.parts["elsewhere"].say(words.said(job.declared_elsewhere))
        offered = buttons_for(job) - (set() if job.listening else {"skip_next"})
        # One that comes or goes moves the others.
        unsettled = not self._buttons.is_settled(job.id, " ".join(filter(offered.__contains__, _BUTTONS)))
        for action in _BUTTONS:
            self.parts[action].set(hidden=action not in offered, ariaDisabled=str(unsettled).lower())
        await self.parts["questions"].fill(
            (repr(job.questions), job.runs_left, len(job.backlog)),
            lambda: (self._question(job, question) for question in job.questions[:]),
        )
        if isinstance(job.definition.action, Payout):
            self._show_payout(job, job.definition.action)
        await super().draw()
        pays = what_it_pays(job.definition.action, self.state.settings, job.definition.payer.network)
        when = keeping.when_it_runs(job, self.state.settings)
        proviso = keeping.proviso(job.definition, self.state.settings)
        await self.parts["definition"].fill(
            (pays, when, proviso, job.definition, job.runs, job.unsuccessful, job.missed, *job.skipped),
            lambda: self._definition(job, pays, when, proviso),
        )

    def edited(self, control: Element) -> None:
        if not (self._payees and self._payees.browsed(control)):
            super().edited(control)

    async def do_check_payout(self, _: str) -> None:
        [job] = jobs_named(self.page, str(self._job_id))
        module = await load("model.list_changes", "model.review", "dialogs.saving", "dialogs.review")
        await module.ReviewDialog(self.page, job.definition, job).show()

    async def do_allowance(self, _: str) -> None:
        [job] = jobs_named(self.page, str(self._job_id))
        await (
            (await load("model.review", "dialogs.allowance"))
            .AllowanceDialog(self.page, job.definition)
            .show()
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

    def _show_payout(self, job: JobRecord, action: Payout) -> None:
        settings, network = self.state.settings, job.definition.payer.network
        self.parts["forewarning"].say(words.said(job.forewarning, self.page.zone))
        self.parts["allowance"].set(hidden=not action.source)
        self.parts["listing"].set(hidden=False, open=self._last_run() is None)  # A run lists them too.
        self.parts["which-run"].text("This run" if job.run else "Last run")
        if self._listed != (listed := (action, settings.token(network, action.token))):
            self.parts["pays"].text(f"Pays {what_it_pays(action, settings, network)}")
            self.parts["payout"].set(hidden=False)
            self._listed = listed
            self._listing.request()

    async def _list_payees(self) -> None:
        if self._listed:
            action, token = self._listed
            self._payees = self._payees or PayeeList(self.parts["payees"].element, "Payees")
            await self._payees.show([Line(payee) async for payee in paced(action.payees)], token)

    def _undecided(self, at: int) -> tuple[JobRecord, Run]:
        if job := self.state.jobs.get(self._job_id):
            for question in job.questions:
                if question.at == at:
                    return job, question
        raise Refused("That has been decided already.")

    def _last_run(self) -> Run | None:
        job = self.state.jobs.get(self._job_id)
        if job and job.run and (job.run.waits_for or job.run.round or self._is_payout(job.run)):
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

    def _definition(self, job: JobRecord, pays: str, when: str, proviso: str) -> Iterator[Element]:
        definition, zone = job.definition, self.page.zone
        trigger, payer, action = definition.trigger, definition.payer, definition.action
        args = action.columns().args
        token, source = (action.token, action.source) if isinstance(action, Payout) else ("", "")
        limit = "" if trigger.max_runs is None else f" of {trigger.max_runs:,}"
        chip = network_chip(payer.network, self.state.settings.is_real(payer.network))
        yield facts(
            ("Does", el("span", el("code", definition.action.summary()), " ", chip)),
            ("Token", token and copyable(token, shortened(token), "the token")),
            ("From", source and copyable(source, shortened(source), "the treasury's address")),
            ("Amount", None if token else pays),
            ("Arguments", el("pre", words.as_json(args)) if args and not token else None),
            (
                "Event" if trigger.on else "Schedule",
                el("span", when, " ", el("code.muted", trigger.schedule)),
            ),
            ("Only if", proviso),
            ("Skips", "; ".join(words.moment(at, zone) for at in job.skipped if at > now())),
            ("Ends", trigger.end and words.moment(trigger.end, zone)),
            ("Key", None if isinstance(action, Read) else payer.key),
            ("App", definition.app),
            ("Kept", job.page_only and f"{words.lifespan(self.state.settings)}: its code cannot be stored."),
            ("Runs", f"{job.runs:,}{limit}, and {job.missed:,} missed"),
            ("Unsuccessful", f"{job.unsuccessful:,}" if job.unsuccessful else None),
            ("Missed times", None if trigger.on else _MISSED[definition.policy.missed]),
            ("Fee ceiling", None if isinstance(action, Read) else lumens(definition.policy.max_fee)),
        )
