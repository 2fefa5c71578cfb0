"""Makes a job, or changes one. What the job does is left to the form of its kind."""

from dataclasses import replace
from typing import Any

from starwheel.api.commands import SetBudget
from starwheel.api.queries import DryRun, Foresee
from starwheel.errors import Refused
from starwheel.interop import background, now
from starwheel.model.actions import Invoke, Read
from starwheel.model.amount import lumens, xlm
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, amended
from starwheel.model.job import JobRecord
from starwheel.model.life import JobEvent
from starwheel.model.readings import Trial
from starwheel.model.reasons import Keeping, Why
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from starwheel.schedules import to_iso
from starwheel.ui.dialogs.dry_run import DryRunPanel
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dialogs.storing import Storing
from starwheel.ui.dialogs.vetting import Vetting
from starwheel.ui.dom import Element
from starwheel.ui.forms import FORMS
from starwheel.ui.forms.condition import ConditionSection
from starwheel.ui.forms.form import Form
from starwheel.ui.forms.payer import PayerFields
from starwheel.ui.forms.trigger import TriggerSection
from starwheel.ui.model import draft
from starwheel.ui.pacing import give_way, load, paced
from starwheel.ui.screen import Page, Response


class Editor(SavingDialog):
    def __init__(
        self,
        page: Page,
        job: JobRecord | None = None,
        *,
        copy: bool = False,
        kind: str = "",
        file: Element = None,
    ) -> None:
        """A new job can be given its `kind`, and a `file` for its form."""
        super().__init__(page, "editor-dialog")
        self._job = None if copy else job
        self._starts_paused = bool(copy and job and job.state == "paused")
        self._original = job.definition if job else _blank(page)
        if copy:
            taken = {other.definition.name for other in self.state.listed()}
            self._original = replace(self._original, name=draft.copy_name(self._original.name, taken))
        self._file = file
        self._kind = kind or self._original.action.kind
        self._controls = self.root.querySelector("form").elements
        self._forms: dict[str, Form] = {}
        self._payer = PayerFields(self, self._original)
        self._trigger = TriggerSection(self, self._job.id if self._job else None, self._offer_placeholders)
        self._condition = ConditionSection(self)
        self._storing = Storing(self, self._job, starts_paused=self._starts_paused)
        self._progress = job and (job.runs, job.coming)
        self._dry_run = DryRunPanel(self, self._original)

    @property
    def _form(self) -> Form:
        return self._forms[self.value("kind")]

    @property
    def _stored(self) -> JobRecord | None:
        """The job as it is now: it may have run since the editor opened."""
        return self._job and self.state.jobs.get(self._job.id)

    @property
    def _replaces(self) -> bool:
        return self._job is not None and self.value("kind") != self._original.action.kind

    @property
    def _looks_first(self) -> bool:
        """Whether there is something to try, whatever the job does."""
        return self._trigger.is_on_event or self._condition.is_wanted

    @property
    def _verb(self) -> str:
        if self._replaces:
            return "Replace it"
        return "Save" if self._job else "Save it paused" if self._starts_paused else "Schedule it"

    async def prepare(self) -> None:
        job, original = self._job, self._original
        for place in dict.fromkeys(FORMS.values()):
            form = getattr(await load(place[0]), place[1])(self)
            self._forms |= {kind: form for kind in FORMS if FORMS[kind] == place}
            await form.prepare(original if FORMS[original.action.kind] == place else None)
        await give_way()
        self.parts["title"].text(f"Edit “{original.name}”" if job else "New job")
        for fixed in ("kinds", "triggers"):
            self.parts[fixed].set(hidden=job is not None)
        self.parts["resume"].set(hidden=not (job and job.can(JobEvent.RESUME)))
        is_restored = job and job.note and job.note.code is Why.RESTORED  # Its source may still be running.
        self._controls.resume.checked = bool(job and job.stopped_by_fault and not is_restored)
        texts = draft.texts_of(original) | {"kind": self._kind}
        async for name, text in paced(texts.items()):
            self._controls.namedItem(name).value = text
        self._payer.offer_keys(original.payer.key)
        self._trigger.prepare(original)
        self._condition.prepare(original)
        self._arrange()
        self._form.edited("kind")
        if self._file:
            self._form.take(self._file)

    async def draw(self) -> None:
        self._payer.take_new_key()
        job = self._stored
        if job and self._progress != (progress := (job.runs, job.coming)):
            self._progress = progress
            self._trigger.preview.updating.request()

    def edited(self, control: Element) -> None:
        if self._form.browsed(control):
            return
        name = control.name
        self.edits += 1
        if not self._dry_run.approvals.edited(control) and name not in ("name", "resume"):
            self._dry_run.outdate()
        for each in (self._payer, self._form, self._trigger, self._condition):
            each.edited(name)
        if name in ("kind", "trigger", "only_if"):
            self._arrange()

    def pressed(self, event: Any) -> None:
        if event.key == "Escape" and self.edits:
            event.preventDefault()
            background(self.do_close(""))

    async def do_close(self, _: str) -> None:
        if not self.edits or await self.page.confirm(
            "Discard your changes?", "They have not been saved.", "Discard", grave=True
        ):
            self.close()

    def response_to(self, action: str) -> Response | None:
        section, _, action = action.rpartition(".")
        pickers = {"on": self._trigger.picker, "only_if": self._condition.picker}
        owners = [pickers[section]] if section else [self, self._trigger, self._form]
        return next(filter(None, (getattr(owner, f"do_{action}", None) for owner in owners)), None)

    def control(self, name: str) -> Element:
        return super().control(self._form.control_names.get(name, name))

    def value(self, name: str) -> str:
        return str(self._controls.namedItem(name).value).strip()

    async def do_own_address(self, control_id: str) -> None:
        control = self.root.querySelector(f"#{control_id}")
        control.value = self.state.settings.key(self.value("owner")).address
        self.edited(control)
        control.focus()

    async def do_dry_run(self, _: str) -> None:
        fields = await self._fields()
        # A call can be tried before it has a name or a schedule.
        schedule = "" if fields["on"] else fields["schedule"] or to_iso(now())
        job = self._form.read(fields | {"name": "dry run", "schedule": schedule})
        await self._dry_run.show(await self._try(job), job, self._stored)

    async def do_remove_approval(self, entry: str) -> None:
        self.edits += 1
        self._dry_run.approvals.remove(entry)
        self._dry_run.outdate()

    async def do_read_instead(self, _: str) -> None:
        self._choose(Read.kind)
        self.parts["save"].element.focus()
        await self.do_dry_run("")

    async def do_call_after_all(self, _: str) -> None:
        self._choose(Invoke.kind)
        self.parts["save"].element.focus()

    async def do_use_ceiling(self, stroops: str) -> None:
        self._controls.max_fee.value = xlm(int(stroops))
        self.edited(self._controls.max_fee)
        await self.do_dry_run("")

    async def do_raise_budget(self, stroops: str) -> None:
        key = self.value("owner")
        if (declared := self.state.settings.declared) and key in declared.keys:
            raise Refused(declared.place_of(f"keys.{key}.daily_budget_xlm"))
        if await self.confirm_release(
            Foresee("budget", key=key), f"Raise the budget of “{key}”?", "Raise it"
        ):
            await self.commit(SetBudget(key, int(stroops)))
            self.page.toast(f"The daily budget of “{key}” is now {lumens(int(stroops))}.", "ok")
            self.page.balances.outdate()
            await self.do_dry_run("")

    async def do_save(self, _: str) -> None:
        fields = await self._fields()
        job = self._form.read(fields)
        await self.check_open()
        if (reviewed := await self._form.review(job, self._stored, self._verb)) is None:
            return
        fields, job = fields | reviewed, amended(job, **reviewed) if reviewed else job
        is_tried = self._form.can_be_tried or (self._looks_first and not self._form.why_untried)
        trial = await self._try(job) if is_tried else Trial()
        vetting = Vetting(self, self._dry_run, job, self._stored)
        if (choice := await vetting.ask_about_reading(trial)) == "read":
            self._choose(Read.kind)
            await self.do_save("")
        if choice != "save" or not await vetting.passes(trial, self._form.why_untried):
            return
        if self._starts_paused or await vetting.confirm_real():
            # That no event has come lately is no news to spoil a success with.
            warning = (
                trial.warning if trial.warning and trial.warning.code is not Keeping.NO_RECENT_EVENT else None
            )
            await self._storing.save(job, fields, warning, resumes=self._controls.resume.checked)

    def _choose(self, kind: str) -> None:
        self._controls.kind.value = kind
        self.edited(self.root.querySelector("[name=kind]"))

    async def _try(self, job: Definition) -> Trial:
        edits = self.edits
        trial = await self.client.send(DryRun(job))
        if self.edits != edits:
            raise Refused("The form changed while its call was being tried. Try again.")
        return trial

    async def _fields(self) -> Fields:
        for each in self._forms.values():  # The operator may choose another meanwhile.
            await each.settle()
        for picker in (self._trigger.picker, self._condition.picker):
            await picker.settle()
        form = self._form
        self._payer.check()
        texts = {name: self.value(name) for name in draft.texts_of(self._original)}
        shared = draft.fields_of(texts) | {"kind": self.value("kind"), "app": self._original.app}
        approvals = {"approved": self._dry_run.approvals.approved} if form.takes_approvals else {}
        return self._trigger.applied_to(shared | form.fields() | approvals) | self._condition.fields()

    def _offer_placeholders(self) -> None:
        event_fields = self._trigger.event_fields
        self._forms[Invoke.kind].offer(event_fields)
        self._condition.picker.arguments.offer(event_fields or ())

    def _arrange(self) -> None:
        self.show_for(self.value("kind"))
        if self._looks_first:
            self.parts["try"].element.hidden = False
        self.parts["replacing"].set(hidden=not self._replaces)
        self.parts["save"].text("Review it" if self._form.is_reviewed else self._verb)


def _blank(page: Page) -> Definition:
    return Definition("", Trigger("", page.zone), Invoke("", ""), payer=Payer(network=page.default_network))
