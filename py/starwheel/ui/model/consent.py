"""What the operator is told before a click makes calls go out, or keeps them from going."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from starwheel.api.queries import Prospect
from starwheel.errors import Refused
from starwheel.model.actions import Invoke, Payout, Read
from starwheel.model.foresight import Choice, doubt_about_running, times_chosen
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.placeholders import Moment, fill
from starwheel.model.policy import MAX_BACKLOG
from starwheel.model.run import Run
from starwheel.model.state import State
from starwheel.model.words import counted
from starwheel.schedules.instants import MINUTE
from starwheel.ui.model.keeping import proviso, waiting_in_words
from starwheel.ui.model.payroll import what_it_pays
from starwheel.ui.model.status import RUN_STATUS, awaits_its_only_time, may_retry, next_fire, starts_afresh
from starwheel.ui.model.words import as_json, moment, named, real_cost, said

MOST_ITEMS = 50
_MOST_NAMED = 5  # Of times or jobs, in one sentence.


class Item(NamedTuple):
    """One job in a question."""

    name: str
    note: str
    call: str = ""
    key: str = ""
    network: str = ""
    pays: str = ""  # In each run, in whole tokens.


class Question(NamedTuple):
    title: str
    detail: str
    verb: str
    items: Sequence[Item] = ()
    footnote: str = ""
    warning: str = ""
    grave: bool = False
    instead: str = ""  # The label of a safer way, which is offered first.


class Consent:
    """Makes the questions, from the jobs as they are at one instant."""

    def __init__(self, state: State, now: int, zone: str) -> None:
        self._state = state
        self._now = now
        self._zone = zone

    def release(self, prospects: list[Prospect], title: str, verb: str) -> Question:
        known = {self._state.jobs[each.job]: each for each in prospects if each.job in self._state.jobs}
        jobs, runs = list(known), sum(len(each.times) for each in known.values())
        detail = f"{counted(runs, 'run')} will go at once." if runs else "No run goes at once."
        if listeners := [job for job in jobs if known[job].events_since is not None]:
            events = f"The events that came for {named(listeners)} meanwhile will run."
            detail = f"{detail} {events}" if runs else events
        items = [self._released(job, known[job]) for job in jobs[:MOST_ITEMS]]
        return self._costing(jobs, Question(title, detail, verb, items, _others(jobs)))

    def resume(self, jobs: list[JobRecord], prospects: list[Prospect], title: str, verb: str) -> Question:
        question = self.release(prospects, title, verb)
        revival = "It was cancelled, and would run again. " if jobs and jobs[0].state == "cancelled" else ""
        passed = " Times that passed meanwhile do not run." * any(not job.listening for job in jobs)
        afresh = [job for job in jobs if starts_afresh(job)]
        earlier = f" Earlier events do not run for {named(afresh)}." if afresh else ""
        detail = f"{revival}{question.detail}{passed}{earlier}"
        return self._costing(jobs, question._replace(detail=detail, warning=""))

    def run_one(self, job: JobRecord, last_success: Run | None) -> Question:
        doubt, last = doubt_about_running(job), job.last_run
        item = self._by_hand(job)
        if last_success and last and last_success.id != last.id:
            item = item._replace(note=f"{item.note} It last succeeded for {self._moment(last_success.at)}.")
        question = Question(
            f"Run {named([job])} now?",
            "This is an extra run, and the schedule stays as it is.",
            "Run it anyway" if doubt else "Run now",
            [item],
            warning=said(doubt, self._zone),
            grave=doubt is not None,
            instead="Retry instead" if doubt and last and may_retry(last, job) else "",
        )
        return self._costing([job], question)

    def run_payout(self, job: JobRecord, last_paid: Run | None) -> Question:
        """`last_paid` is the latest run that paid anyone."""
        question = self.run_one(job, None)
        warnings = [f"It has ended ({job.state})."] if job.ended else []
        if last_paid and last_paid.tally:
            paid, count = last_paid.tally.paid, last_paid.tally.landed
            who = f"{count:,} of {counted(paid.payees, 'payee')}" if paid else counted(count, "payee")
            when = self._moment(last_paid.ended or last_paid.at)
            warnings.append(f"Everyone on the list is paid again. It last paid {who} on {when}.")
            question = question._replace(verb="Pay everyone again", grave=True)
        if question.instead:
            warnings.append("Retry pays only those who were not paid.")
        return self._costing([job], question._replace(warning=" ".join(warnings)))

    def run_many(self, jobs: list[JobRecord], left_out: list[JobRecord]) -> Question:
        question = Question(
            f"Run {named(jobs)} now?",
            "Each gets an extra run, and its schedule stays as it is.",
            "Run now",
            [self._by_hand(job) for job in jobs[:MOST_ITEMS]],
            f"{_others(jobs)} {leaving_out(left_out)}".strip(),
        )
        if payouts := [job for job in jobs if isinstance(job.definition.action, Payout)]:
            whole = f"Everyone on the list of {named(payouts)} is paid, even those who were paid before."
            risks = [
                f"{named([job])}: {said(job.forewarning, self._zone)}" for job in payouts if job.forewarning
            ]
            question = question._replace(warning=" ".join([whole, *risks[:_MOST_NAMED]]), grave=True)
        return self._costing(jobs, question)

    def retry(self, runs: list[Run], left_out: str = "") -> Question:
        by_job: dict[JobId, list[Run]] = defaultdict(list)
        for run in sorted(runs, key=lambda run: run.at):
            by_job[run.job].append(run)
        jobs = [self._state.jobs[job_id] for job_id in by_job]
        question = Question(
            f"Retry {counted(_times_retried(runs), 'run')} of {named(jobs)}?",
            "A retry goes on under the run's own time. What has landed is not paid again.",
            "Retry",
            [self._retried(job, by_job[job.id]) for job in jobs[:MOST_ITEMS]],
            f"{_others(jobs)} {left_out}".strip(),
        )
        return self._costing(jobs, question)

    def decide(self, job: JobRecord, missed: Run, choice: Choice) -> Question:
        verb = {"skip": "Run none", "latest": "Run the latest", "all": "Run all"}[choice]
        title, times = f"{verb} of the missed times?", times_chosen(job, missed, choice)
        if not times:
            return Question(title, "They are recorded as missed.", verb)
        held = job.state != "active" or job.held or self._state.settings.paused_all
        detail = (
            f"{counted(len(times), 'run')} will go {'as soon as the job can run' if held else 'at once'}."
        )
        item = self._for_times(job, times)
        item = item._replace(note=f"{item.note} {self._last_run(job)}")
        return self._costing([job], Question(title, detail, verb, [item]))

    def skip_next(self, jobs: list[JobRecord]) -> Question:
        items = [Item(job.definition.name, self._skipping(job)) for job in jobs[:MOST_ITEMS]]
        listeners = [job for job in jobs if job.listening]
        if listeners == jobs:
            detail = "They never run, and cannot be brought back. Later events are not affected."
            title = f"Skip the waiting events of {named(jobs)}?"
            return Question(title, detail, "Skip them", items, _others(jobs), grave=True)
        detail = "It is recorded as skipped, and cannot be brought back. Later runs are not affected."
        warning = f"Every event that waits for {named(listeners)} is skipped." if listeners else ""
        return Question(
            f"Skip the next run of {named(jobs)}?", detail, "Skip it", items, _others(jobs), warning
        )

    def _costing(self, jobs: list[JobRecord], question: Question) -> Question:
        if cost := real_cost(self._state.settings, (job.definition for job in jobs)):
            return question._replace(warning=f"{question.warning} {cost}".strip(), grave=True)
        return question

    def _released(self, job: JobRecord, prospect: Prospect) -> Item:
        if prospect.events_since is None:
            return self._for_times(job, prospect.times)
        note = f"Every event since {self._moment(prospect.events_since)} will run, in order.{_seen_by(job)}"
        retries = f" So will {counted(len(prospect.times), 'retried run')}." if prospect.times else ""
        return self._paying(job, self._now, note + retries)

    def _for_times(self, job: JobRecord, times: list[int]) -> Item:
        if len(times) > _MOST_NAMED:
            when = f"{len(times):,} times, from {self._moment(min(times))} to {self._moment(max(times))}"
        else:
            when = "; ".join(map(self._moment, times))
        return self._paying(job, times[0], f"For {when}.")

    def _by_hand(self, job: JobRecord) -> Item:
        note = self._last_run(job)
        if job.backlog:
            note += f" Besides this run, it still owes {counted(len(job.backlog), 'run')}."
        if job.is_task and (again := job.coming):
            proviso = "" if next_fire(job, self._state) else ", if it is resumed"
            note += f" It will run again at its time, {self._moment(again)}{proviso}."
        if _call_at(job, self._now) != _call_at(job, self._now + MINUTE):
            note += " The time in its arguments will be that of your click."
        return self._paying(job, self._now, note)

    def _last_run(self, job: JobRecord) -> str:
        if (run := job.last_run) is None:
            return "It has not run yet."
        return f"Its last run was for {self._moment(run.last_at)} ({RUN_STATUS[run.state].word.lower()})."

    def _retried(self, job: JobRecord, runs: list[Run]) -> Item:
        if len(runs) > _MOST_NAMED:
            first, last = self._moment(runs[0].at), self._moment(runs[-1].last_at)
            when = f"{_times_retried(runs):,} times, from {first} to {last}"
        else:
            when = "; ".join(map(self._span, runs))
        landed = sum(run.tally.landed for run in runs if run.tally)
        is_payout = isinstance(job.definition.action, Payout)
        done = (
            f"It has paid {counted(landed, 'payee')}."
            if is_payout
            else f"{counted(landed, 'call')} had landed."
        )
        note = f"For {when}." + (f" {done}" if landed else "")
        item = self._paying(job, runs[0].at, note, runs[0])
        if not (is_payout and landed):
            return item
        return item._replace(pays=f"{item.pays}, less the {counted(landed, 'payment')} already made")

    def _paying(self, job: JobRecord, at: int, note: str, run: Run | None = None) -> Item:
        definition, payer = job.definition, job.definition.payer
        if condition := proviso(definition, self._state.settings):
            note += f" Its condition is read first: it runs only if {condition}."
        pays = what_it_pays(definition.action, self._state.settings, payer.network)
        return Item(
            definition.name,
            note,
            _call_at(job, at, run),
            "" if isinstance(definition.action, Read) else payer.key,
            payer.network,
            pays,
        )

    def _span(self, run: Run) -> str:
        if run.until is None:
            return self._moment(run.at)
        which = f"the newest {MAX_BACKLOG} of " if run.count > MAX_BACKLOG else ""
        return f"{which}{run.count:,} times, from {self._moment(run.at)} to {self._moment(run.until)}"

    def _skipping(self, job: JobRecord) -> str:
        if (since := job.events_owed_since) is not None:
            return f"Skips every event from {self._moment(since)} until now.{_seen_by(job)}"
        if job.listening:
            return "No event waits for it."
        at = job.coming
        if at is not None and at <= self._now and next_fire(job, self._state) is None:
            at = job.timetable.next_after(self._now)  # The times of a pause do not run anyway.
        return "It has no run to come." if at is None else f"Skips {self._moment(at)}."

    def _moment(self, at: int) -> str:
        return moment(at, self._zone)


def runs_without_doubt(job: JobRecord) -> bool:
    """Whether Run now may reach it among others."""
    return doubt_about_running(job) is None and not (job.listening or awaits_its_only_time(job))


def leaving_out(jobs: list[JobRecord]) -> str:
    if not jobs:
        return ""
    names = [f"{named([job])} ({_hindrance(job)})" for job in jobs[:_MOST_NAMED]]
    rest = f", and {len(jobs) - _MOST_NAMED:,} more" if len(jobs) > _MOST_NAMED else ""
    return f"Left out: {', '.join(names)}{rest}."


def _seen_by(job: JobRecord) -> str:
    return f" It has {waiting}, and there may be more." if (waiting := waiting_in_words(job)) else ""


def _hindrance(job: JobRecord) -> str:
    if job.listening:
        return "it runs on an event"
    if job.ended:
        return job.state
    return "undecided" if awaits_its_only_time(job) else "its last run paid in part"


def _call_at(job: JobRecord, at: int, run: Run | None = None) -> str:
    action = job.definition.action
    if isinstance(action, Payout):
        return ""
    args = action.columns().args if run is None or run.args is None else run.args
    # Each event brings its own time and fields, so until there is one the placeholders are shown.
    if isinstance(action, Invoke | Read) and (run or not job.listening):
        with suppress(Refused):  # An event may lack a field that they name.
            args = fill(args, Moment(at, job.definition.trigger.timezone, run.event if run else None))
    return f"{action.summary()} {as_json(args)}" if args else action.summary()


def _times_retried(runs: list[Run]) -> int:
    return sum(min(run.count, MAX_BACKLOG) for run in runs)


def _others(jobs: list[JobRecord]) -> str:
    return f"And {counted(len(jobs) - MOST_ITEMS, 'more job')}." if len(jobs) > MOST_ITEMS else ""
