"""The editor's answer to a schedule, while it is typed: a sentence, the next runs, and any warning."""

from collections.abc import Iterator

from starwheel.api.queries import CheckLoad
from starwheel.errors import Refused
from starwheel.interop import now
from starwheel.model.actions import KINDS, CronEvent
from starwheel.model.fields import read_definition
from starwheel.model.ids import JobId
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from starwheel.ui.dom import Element, badge, el
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model import draft, words
from starwheel.ui.model.forecast import Upcoming, next_runs, runs_left
from starwheel.ui.pacing import Latest, give_way
from starwheel.ui.screen import Dialog

#: The fields that the answer depends on.
TIMING = ("schedule", "timezone", "start", "end", "max_runs", "network", "owner", "kind", "trigger")


class Preview:
    def __init__(self, editor: Dialog, job_id: JobId | None) -> None:
        self.updating = Latest(self._update)
        self._parts = editor.parts
        self._value = editor.value
        self._client = editor.client
        self._job_id = job_id
        self._trigger: Trigger | None = None
        self._load = Inquiry(self._ask_load)

    async def _update(self) -> None:
        await give_way()
        trigger, sentence, runs, fault = None, "", [], ""
        has_schedule = self._value("trigger") == "schedule" and self._value("schedule")
        if has_schedule:
            try:
                trigger = self._read_trigger()
                await give_way()
                job = None if self._job_id is None else self._client.state.jobs.get(self._job_id)
                sentence, runs = words.sentence(trigger), next_runs(trigger, now(), job)
                if runs_left(trigger, job) == 0:
                    fault = "It has made all the runs that “Most runs” allows."
                elif not runs:
                    fault = "No time is left to run at."
            except Refused as refusal:
                fault = str(refusal)
        self._trigger = trigger
        self._load.ask_now()
        self._parts["sentence"].say(sentence)
        self._parts["fault"].say(fault)
        self._parts["preview"].set(hidden=not has_schedule)
        self._parts["times"].set(hidden=not runs)
        self._parts["zone"].text(self._value("timezone"))
        in_utc = all(run.local == run.utc for run in runs)
        self._parts["utc"].set(hidden=in_utc)
        await self._parts["runs"].fill(runs, lambda: _upcoming(runs, in_utc))

    def _read_trigger(self) -> Trigger:
        """As that of a job whose action needs nothing, since the rest may not be filled in yet."""
        timing = draft.timing_fields({name: self._value(name) for name in TIMING})
        return read_definition({"name": "preview", "kind": CronEvent.kind, **timing}).trigger

    async def _ask_load(self) -> None:
        payer, warning = Payer(self._value("owner"), self._value("network")), None
        calls = KINDS[self._value("kind")].always_calls and payer.key in self._client.state.settings.keys
        try:
            if self._trigger and calls:
                warning = await self._client.send(CheckLoad(self._trigger, payer, self._job_id))
        finally:
            self._parts["throughput"].say(words.said(warning))


def _upcoming(runs: list[Upcoming], in_utc: bool) -> Iterator[Element]:
    for run in runs:
        if run.note:
            yield el("tr", el("td", badge(run.note, "warn"), colspan="2"))
        yield el("tr", el("td", run.local), None if in_utc else el("td", run.utc))
