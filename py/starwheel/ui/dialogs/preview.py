"""The editor's answer to a schedule, while it is typed: a sentence, the next runs, and any warning."""

from collections.abc import Iterator
from dataclasses import replace

from starwheel.browser.interop import now
from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.validation import read_definition
from starwheel.ui.dom import Element, badge, el
from starwheel.ui.model import draft, words
from starwheel.ui.model.forecast import Upcoming, next_runs, throughput_warning
from starwheel.ui.model.funds import Payer, jobs_of
from starwheel.ui.pacing import Latest, give_way
from starwheel.ui.screen import Dialog

#: The fields that the answer depends on.
TIMING = ("schedule", "timezone", "start", "end", "max_runs", "network", "owner", "kind")


class Preview:
    def __init__(self, editor: Dialog, job_id: int | None) -> None:
        self.updating = Latest(self._update)
        self._parts = editor.parts
        self._value = editor.value
        self._store = editor.store
        self._job_id = job_id

    async def _update(self) -> None:
        await give_way()
        sentence, runs, warning, fault = "", [], "", ""
        if self._value("schedule"):
            try:
                timing = draft.timing_fields({name: self._value(name) for name in TIMING})
                job = read_definition({"name": "preview", "kind": "event", **timing})
                await give_way()
                sentence, runs = words.sentence(job), next_runs(job, now())
                fault = "" if runs else "No time is left to run at."
                warning = await self._throughput(replace(job, kind="contract", owner=self._value("owner")))
            except Refused as refusal:
                fault = str(refusal)
        self._parts["sentence"].say(sentence)
        self._parts["fault"].say(fault)
        self._parts["throughput"].say(warning)
        self._parts["preview"].set(hidden=not self._value("schedule"))
        self._parts["times"].set(hidden=not runs)
        self._parts["zone"].text(self._value("timezone"))
        await self._parts["runs"].fill(runs, lambda: _upcoming(runs))

    async def _throughput(self, job: Definition) -> str:
        payer = Payer(job.owner, self._value("network"))
        settings = self._store.settings
        if payer.key not in settings.identities or self._value("kind") == "handler":
            return ""
        others = [other for other in jobs_of(self._store, payer) if other.id != self._job_id]
        return await throughput_warning(job, others, settings.accounts_of(*payer), now())


def _upcoming(runs: list[Upcoming]) -> Iterator[Element]:
    for run in runs:
        if run.note:
            yield el("tr", el("td", badge(run.note, "warn"), colspan="2"))
        yield el("tr", el("td", run.local), el("td", run.utc))
