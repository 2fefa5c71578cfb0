"""What a button does to jobs and runs. Jobs are named by their ids, with commas between."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from starwheel.api.commands import Act, ActOnJobs, PauseAll, Report, Retry
from starwheel.api.queries import Foresee, GetRun, ListRuns
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import now
from starwheel.model.actions import Payout
from starwheel.model.foresight import doubt_about_running
from starwheel.model.history import RunFilter
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.life import JobState
from starwheel.model.reasons import Doubt
from starwheel.model.run import Run
from starwheel.model.words import counted
from starwheel.ui.actions import jobs_named
from starwheel.ui.batches import in_batches, tell_progress
from starwheel.ui.model.attention import past_trouble
from starwheel.ui.model.consent import leaving_out, runs_without_doubt
from starwheel.ui.model.reports import summary_of
from starwheel.ui.model.status import awaits_its_only_time, may_retry, starts_afresh
from starwheel.ui.model.words import named, said
from starwheel.ui.pacing import load, paced
from starwheel.ui.questions import QuestionDialog, ask, consent_on
from starwheel.ui.screen import Page

T = TypeVar("T")


class JobActions:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._client = page.client

    async def do_resume_all(self, _: str) -> None:
        prospects = await self._client.send(Foresee("pause_all"))
        jobs = self._client.state.active()
        question = consent_on(self._page).resume(jobs, prospects, "Resume all jobs?", "Resume all")
        if await ask(self._page, question) and not await self._client.send(PauseAll(paused=False)):
            raise Refused("The jobs had been resumed already.")

    async def do_pause(self, ids: str) -> None:
        await self._act("pause", self._chosen(ids, "active"))

    async def do_resume(self, ids: str) -> None:
        jobs = self._chosen(ids, "paused")  # So a cancelled job comes back only when it is named alone.
        revives = jobs[0].state == "cancelled"
        prospects = await self._client.send(Foresee("pause", [job.id for job in jobs]))
        question = consent_on(self._page).resume(jobs, prospects, f"Resume {named(jobs)}?", "Resume")
        matters = prospects or revives or question.grave or any(map(starts_afresh, jobs))
        if not matters or await ask(self._page, question):
            await self._act("resume", jobs, confirmed=revives)

    async def do_run_now(self, ids: str) -> None:
        jobs = jobs_named(self._page, ids)
        await (self._run_many(jobs) if "," in ids else self._run_one(jobs[0].id))

    async def do_stop(self, ids: str) -> None:
        """At once, since a question would let more be paid, and Retry undoes it."""
        await self._act("stop", jobs_named(self._page, ids))

    async def do_skip_next(self, ids: str) -> None:
        jobs, asked_at = self._chosen(ids, "active", "paused"), now()
        if await ask(self._page, consent_on(self._page).skip_next(jobs)):
            await self._act("skip_next", jobs, asked_at=asked_at)

    async def do_cancel(self, ids: str) -> None:
        jobs, left_out = self._undeclared(ids)
        detail = (
            "A cancelled job stays in the list and runs no more. A call that is already sent may still land."
        )
        verb = "Cancel job" if len(jobs) == 1 else "Cancel jobs"
        if await self._page.confirm(f"Cancel {named(jobs)}?", detail + left_out, verb, grave=True):
            await self._act("cancel", jobs)

    async def do_delete(self, ids: str) -> None:
        jobs, left_out = self._undeclared(ids)
        detail = (
            "This cannot be undone. Past runs stay in the history, and a call already sent may still land."
        )
        if await self._page.confirm(f"Delete {named(jobs)}?", detail + left_out, "Delete", grave=True):
            await self._act("delete", jobs)

    async def do_acknowledge(self, ids: str) -> None:
        await self._act("acknowledge", jobs_named(self._page, ids))

    async def do_retry(self, ids: str) -> None:
        """The last run of each."""
        jobs = jobs_named(self._page, ids)
        runs = [job.last_run for job in jobs if job.last_run and may_retry(job.last_run, job)]
        idle = len(jobs) - len(runs)
        await self.retry(runs, f"Left out: {counted(idle, 'job')} with nothing to retry." if idle else "")

    async def do_retry_run(self, run_id: str) -> None:
        run = await self._client.send(GetRun(RunId.parse(run_id)))
        if run is None:
            raise Refused("This run is no longer kept.")
        await self.retry([run])

    async def do_retry_trouble(self, kind: str) -> None:
        await self.retry(past_trouble(self._client.state)[kind])

    async def retry(self, runs: list[Run], left_out: str = "") -> None:
        """Those of them that can be."""
        runs = [run for run in runs if may_retry(run, self._client.state.jobs.get(run.job))]
        if not runs:
            raise Refused("There is no run here that can be retried.")
        if not await self._may_retry(runs, left_out):
            return
        ids = [run.id for run in sorted(runs, key=lambda run: run.at)]
        reports = await self._send(ids, Retry)
        for index, report in enumerate(reports):
            if isinstance(report.said.code, Doubt):
                doubt = said(report.said, self._page.zone)
                if not await self._page.confirm(
                    "Retry this run too?" if len(ids) > 1 else "Retry it all the same?",
                    doubt,
                    "Retry anyway",
                    grave=True,
                ):
                    break
                [reports[index]] = await self._client.send(Retry([ids[index]], confirmed=True))
        self._tell(reports)

    async def _may_retry(self, runs: list[Run], left_out: str) -> bool:
        if len(runs) == 1 and isinstance(self._client.state.jobs[runs[0].job].definition.action, Payout):
            unpaid = await load("model.payments", "model.list_changes", "payee_list", "dialogs.unpaid")
            return bool(await unpaid.confirm_retry(self._page, runs[0], left_out))
        return await ask(self._page, consent_on(self._page).retry(runs, left_out))

    async def _run_one(self, job_id: JobId) -> None:
        asked_at = now()
        [job] = jobs_named(self._page, str(job_id))
        if is_payout := isinstance(job.definition.action, Payout):
            last = await (await load("model.payments")).last_run_that_paid(self._client, job_id)
        else:
            successes = await self._client.send(ListRuns(RunFilter(job_id, "succeeded"), limit=1))
            last = next(iter(successes.runs), None)
        [job] = jobs_named(self._page, str(job_id))
        if awaits_its_only_time(job):
            raise Refused(f"{named([job])} waits for your decision about its time. Decide that instead.")
        doubted = doubt_about_running(job) is not None
        if is_payout:
            question = consent_on(self._page).run_payout(job, last)
            module = await load("model.list_changes", "payee_list", "dialogs.review", "dialogs.pay_now")
            dialog = module.PayNowDialog(self._page, job, question)
        else:
            dialog = QuestionDialog(self._page, consent_on(self._page).run_one(job, last))
        if await dialog.show():
            await self._act("run_now", [job], confirmed=doubted, asked_at=asked_at)
        elif dialog.chose_instead:
            await self.do_retry(str(job_id))

    async def _run_many(self, selected: list[JobRecord]) -> None:
        asked_at = now()
        judged = [(job, runs_without_doubt(job)) async for job in paced(selected)]
        jobs, left_out = [job for job, runs in judged if runs], [job for job, runs in judged if not runs]
        if not jobs:
            raise Refused(f"None of these can be run along with others. {leaving_out(left_out)}")
        if await ask(self._page, consent_on(self._page).run_many(jobs, left_out)):
            await self._act("run_now", jobs, asked_at=asked_at)

    def _chosen(self, ids: str, *states: JobState) -> list[JobRecord]:
        """Of several, those in one of the states. For a job that is named alone, the leader answers."""
        jobs = [job for job in jobs_named(self._page, ids) if job.state in states or "," not in ids]
        if not jobs:
            raise Refused(f"No selected job is {' or '.join(states)}.")
        return jobs

    def _undeclared(self, ids: str) -> tuple[list[JobRecord], str]:
        """With a sentence about the others, which only their file can stop."""
        chosen = jobs_named(self._page, ids)
        jobs, declared = [job for job in chosen if not job.source], [job for job in chosen if job.source]
        if not jobs:
            raise Refused(declared[0].declared_elsewhere)
        return jobs, f" Left out: {named(declared)}, declared in {declared[0].source}." if declared else ""

    async def _act(
        self, action: Act, jobs: list[JobRecord], *, confirmed: bool = False, asked_at: int | None = None
    ) -> None:
        ids = [job.id for job in jobs]
        self._tell(await self._send(ids, lambda some: ActOnJobs(action, some, confirmed, asked_at)))

    async def _send(self, ids: Sequence[T], command: Callable[[list[T]], ActOnJobs | Retry]) -> list[Report]:
        reports: list[Report] = []
        for start, some in in_batches(self._client, ids):
            tell_progress(self._page, start, len(ids))
            try:
                reports += await self._client.send(command(some))
            except (Refused, StorageFailed) as error:
                if not reports:
                    raise
                rest = f"It stopped there, with {len(ids) - start:,} to go. {error}"
                raise Refused(f"{summary_of(reports, self._page.zone)} {rest}") from None
        return reports

    def _tell(self, reports: list[Report]) -> None:
        summary = summary_of(reports, self._page.zone)
        if not all(report.changed for report in reports):
            raise Refused(summary)
        self._page.toast(summary)
