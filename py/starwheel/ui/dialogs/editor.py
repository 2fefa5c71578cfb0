"""Makes a job, or changes one. What the job does is left to the form of its kind."""

from dataclasses import replace
from typing import Any

import js

from starwheel.api.commands import ActOnJobs, CreateJob, ImportJobs, SetBudget
from starwheel.api.queries import CheckJobs, DryRun, Foresee
from starwheel.errors import Refused
from starwheel.interop import background, now
from starwheel.model.actions import KINDS, Invoke
from starwheel.model.amount import lumens, xlm
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, amended, read_definition
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.life import JobEvent
from starwheel.model.readings import Trial
from starwheel.model.reasons import Forecast, Upkeep, Why
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from starwheel.model.words import shortened
from starwheel.schedules import to_datetime, to_iso, zone_names
from starwheel.schedules.instants import MINUTE
from starwheel.ui.dialogs.dry_run import DryRunPanel
from starwheel.ui.dialogs.preview import TIMING, Preview
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, copyable, set_options
from starwheel.ui.forms import FORMS
from starwheel.ui.forms.form import Form
from starwheel.ui.model import draft, words
from starwheel.ui.model.lifetimes import headline
from starwheel.ui.pacing import give_way, load, paced
from starwheel.ui.questions import confirm_release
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
        self._was_cancelled = bool(job and job.state == "cancelled")  # If so, ticking “Resume” confirms it.
        self._original = job.definition if job else _blank(page)
        if copy:
            taken = {other.definition.name for other in self.state.listed()}
            self._original = replace(self._original, name=draft.copy_name(self._original.name, taken))
        self._file = file
        self._kind = kind or self._original.action.kind
        self._controls = self.root.querySelector("form").elements
        self._forms: dict[str, Form] = {}
        self._keys: list[str] | None = None
        self._progress = job and (job.runs, job.coming)
        self._preview = Preview(self, self._job.id if self._job else None)
        self._dry_run = DryRunPanel(self, self._original)

    @property
    def _form(self) -> Form:
        return self._forms[self.value("kind")]

    @property
    def _stored(self) -> JobRecord | None:
        """The job as it is now: it may have run since the editor opened."""
        return self._job and self.state.jobs.get(self._job.id)

    @property
    def _verb(self) -> str:
        return "Save" if self._job else "Save it paused" if self._starts_paused else "Schedule it"

    async def prepare(self) -> None:
        job, original = self._job, self._original
        for kind, (module, name) in FORMS.items():
            self._forms[kind] = getattr(await load(module), name)(self)
            await self._forms[kind].prepare(original if kind == original.action.kind else None)
        await give_way()
        self.parts["title"].text(f"Edit “{original.name}”" if job else "New job")
        self.parts["kinds"].set(hidden=job is not None)
        self.parts["resume"].set(hidden=not (job and job.can(JobEvent.RESUME)))
        is_restored = job and job.note and job.note.code is Why.RESTORED  # Its source may still be running.
        self._controls.resume.checked = bool(job and job.stopped_by_fault and not is_restored)
        networks = dict.fromkeys([*self.state.settings.networks, original.payer.network])
        set_options(self._controls.network, zip(networks, networks, strict=True))
        texts = draft.texts_of(original) | {"kind": self._kind}
        async for name, text in paced(texts.items()):
            self._controls.namedItem(name).value = text
        self._offer_keys(original.payer.key)
        self._arrange()
        self._form.edited("kind")
        if self._file:
            self._form.take(self._file)
        self._preview.updating.request()
        background(self._offer_zones())

    async def draw(self) -> None:
        added = [name for name in self.state.settings.keys if name not in (self._keys or [])]
        if added:
            self._offer_keys(added[-1])
        job = self._stored
        if job and self._progress != (progress := (job.runs, job.coming)):
            self._progress = progress
            self._preview.updating.request()

    def edited(self, control: Element) -> None:
        if self._form.browsed(control):
            return
        name = control.name
        self.edits += 1
        if not self._dry_run.approvals.edited(control) and name not in ("name", "resume"):
            self._dry_run.outdate()
        if name == "network":
            self._offer_keys("")
        if name in ("kind", "network"):
            self._arrange()
        if name == "owner":
            self._show_address()
        self._form.edited(name)
        if name in TIMING:
            self._preview.updating.request()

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
        return super().response_to(action) or getattr(self._form, f"do_{action}", None)

    def control(self, name: str) -> Element:
        return super().control(self._form.control_names.get(name, name))

    def value(self, name: str) -> str:
        return str(self._controls.namedItem(name).value).strip()

    async def do_preset(self, schedule: str) -> None:
        if schedule == "once":
            soon = to_datetime(now() + 5 * MINUTE, self.value("timezone"))
            schedule = f"{soon:%Y-%m-%d %H:%M}"
        self._controls.schedule.value = schedule
        self.edited(self._controls.schedule)

    async def do_dry_run(self, _: str) -> None:
        fields = await self._fields()
        # A call can be tried before it has a name or a schedule.
        job = read_definition(fields | {"name": "dry run", "schedule": fields["schedule"] or to_iso(now())})
        await self._dry_run.show(await self._try(job), job, self._stored)

    async def do_remove_approval(self, entry: str) -> None:
        self.edits += 1
        self._dry_run.approvals.remove(entry)
        self._dry_run.outdate()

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
        await self._check_open()
        if (reviewed := await self._form.review(job, self._stored, self._verb)) is None:
            return
        fields, job = fields | reviewed, amended(job, **reviewed) if reviewed else job
        trial = await self._try(job) if self._form.can_be_tried else Trial()
        if not await self._vet(job, trial) or not await self._confirm_real(job):
            return
        resumes = self._controls.resume.checked
        saved = await (self._change(self._job.id, fields) if self._job else self._create(job))
        if saved is None:
            return
        self.accept()
        self.page.toast(f"{saved} {words.said(trial.warning)}".strip(), "bad" if trial.warning else "ok")
        if self._job and resumes:
            await self._resume(self._job.id, job.name)

    async def _create(self, job: Definition) -> str:
        if not self._starts_paused:
            await self.commit(CreateJob(job))
            return f"Saved “{job.name}”."
        # An import is the one way to add a job that is never active, but it refuses less.
        if job.trigger.times.next_after(now()) is None:
            raise Refused("That time has passed. Choose a later one.", "schedule")
        if flaw := (await self.client.send(CheckJobs([job])))[0]:
            raise Refused(flaw)
        if not await self.commit(ImportJobs([job])):
            raise Refused(f"There is a job named “{job.name}” already.", "name")
        return f"Saved “{job.name}”. It is paused, like the job that it copies."

    async def _change(self, job_id: JobId, fields: Fields) -> str | None:
        saved = await self.edit_job(job_id, self._original, fields)
        return words.said(saved, self.page.zone) if saved else None

    async def _resume(self, job_id: JobId, name: str) -> None:
        """After the save, so that what is said to go at once is what the job now does."""
        job = self.state.jobs.get(job_id)
        if job is None or not job.can(JobEvent.RESUME):
            return
        if not await confirm_release(self.page, Foresee("pause", [job_id]), f"Resume “{name}”?", "Resume"):
            return
        [report] = await self.client.send(ActOnJobs("resume", [job_id], confirmed=self._was_cancelled))
        said = words.said(report.said, self.page.zone)
        self.page.toast(f"Saved. {said}", "ok" if report.changed else "bad")

    async def _try(self, job: Definition) -> Trial:
        edits = self.edits
        trial = await self.client.send(DryRun(job))
        if self.edits != edits:
            raise Refused("The form changed while its call was being tried. Try again.")
        return trial

    async def _vet(self, job: Definition, trial: Trial) -> bool:
        """A refusal only asks, since the contract may accept the call later."""
        refusal, warning = trial.refusal, trial.warning
        if self._dry_run.approvals.unreviewed(trial):
            await self._dry_run.show(trial, job, self._stored)
            raise Refused("This call makes sub-calls with your key. Review them, then save again.")
        if trial.unapproved:
            await self._dry_run.show(trial, job, self._stored)
            refusal = trial.unapproved[0].refusal
        unchecked = (
            refusal.because if refusal and refusal.code is Forecast.UNCHECKED else self._form.why_untried
        )
        if unchecked:
            detail = f"{unchecked} A mistake in the call would show only when it runs."
            return await self.confirm("Its call could not be checked.", detail, "Save it unchecked")
        if refusal:
            return await self.confirm("It would fail if it ran now.", str(refusal), "Save it anyway")
        if warning and isinstance(warning.code, Upkeep):
            await self._dry_run.show(trial, job, self._stored)
            return await self.confirm(
                f"This job {headline(warning.code)}.", words.said(warning), "Save it anyway"
            )
        if warning and warning.code is Forecast.FEE_OVER_CEILING:
            return await self.confirm("It would wait if it ran now.", str(warning), "Save it anyway")
        return True

    async def _confirm_real(self, job: Definition) -> bool:
        key, network = job.payer.key, job.payer.network
        if self._starts_paused or not self.state.settings.is_real(network):
            return True
        detail = f"{words.sentence(job.trigger)}, it spends real funds of the key “{key}”."
        return await self.confirm(f"Schedule this on {network}?", detail, "Schedule it", grave=True)

    async def _fields(self) -> Fields:
        for each in self._forms.values():  # The operator may choose another meanwhile.
            await each.settle()
        form = self._form
        texts = {name: self.value(name) for name in draft.texts_of(self._original)}
        if not texts["owner"]:
            place = " in the configuration" if self.state.settings.declared else ""
            raise Refused(f"No key can sign on {texts['network']} yet. Add one{place}.", "owner")
        shared = draft.fields_of(texts) | {"kind": self.value("kind"), "app": self._original.app}
        approvals = {"approved": self._dry_run.approvals.approved} if form.takes_approvals else {}
        return shared | form.fields() | approvals

    def _offer_keys(self, chosen: str) -> None:
        """Those that may sign on the network. A job's own key is never swapped unasked."""
        settings, own = self.state.settings, self._original.payer.key
        self._keys, network = list(settings.keys), self.value("network")
        names = [name for name in self._keys if settings.may_sign(Payer(name, network))]
        if chosen == own and chosen not in names and self._original.name:
            names.append(chosen)
        # Code needs a key only if it makes calls.
        if not names and not KINDS[self.value("kind")].always_calls:
            names = [own]
        options = [*zip(names, names, strict=True)] or [("", "No key for this network")]
        set_options(self._controls.owner, options, chosen or self.value("owner"))
        self._show_address()

    def _show_address(self) -> None:
        name = self.value("owner")
        key = self.state.settings.keys.get(name)
        shown = [copyable(key.address, shortened(key.address), f"the address of {name}")] if key else []
        self.parts["address"].element.replaceChildren(*shown)

    def _arrange(self) -> None:
        kind, network = self.value("kind"), self.value("network")
        for element in self.root.querySelectorAll("[data-for]"):
            element.hidden = kind not in element.getAttribute("data-for").split()
        self._offer_keys(self.value("owner"))
        self.parts["save"].text("Review it" if self._form.is_reviewed else self._verb)
        self.parts["real"].say(f"{network} · real funds" if self.state.settings.is_real(network) else "")

    async def _offer_zones(self) -> None:
        zones = self.parts["zones"].element
        async for name in paced(zone_names()):
            zones.append(js.Option.new("", name))


def _blank(page: Page) -> Definition:
    return Definition("", Trigger("", page.zone), Invoke("", ""), payer=Payer(network=page.default_network))
