"""Makes a job, or changes one. What the job does is left to the form of its kind."""

from dataclasses import replace
from typing import Any

import js

from starwheel.api.commands import ActOnJobs, CreateJob, EditJob
from starwheel.api.queries import DryRun
from starwheel.errors import Refused
from starwheel.interop import background, now
from starwheel.model.actions import KINDS, Invoke
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, read_definition, write_definition
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.life import JobEvent
from starwheel.model.readings import Trial
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from starwheel.schedules import to_datetime, zone_names
from starwheel.schedules.instants import MINUTE
from starwheel.ui.dialogs.dry_run import DryRunPanel
from starwheel.ui.dialogs.preview import TIMING, Preview
from starwheel.ui.dom import Element, set_options
from starwheel.ui.forms import FORMS
from starwheel.ui.forms.form import Form
from starwheel.ui.model import draft, words
from starwheel.ui.pacing import give_way, load, paced
from starwheel.ui.screen import Dialog, Page, Response


class Editor(Dialog):
    def __init__(self, page: Page, job: JobRecord | None = None, *, copy: bool = False) -> None:
        super().__init__(page, "editor-dialog")
        self._job = None if copy else job
        self._original = job.definition if job else _blank(page)
        if copy:
            taken = {other.definition.name for other in self.state.listed()}
            self._original = replace(self._original, name=draft.copy_name(self._original.name, taken))
        self._controls = self.root.querySelector("form").elements
        self._forms: dict[str, Form] = {}
        self._keys: list[str] | None = None
        self._preview = Preview(self, self._job.id if self._job else None)
        self._dry_run = DryRunPanel(self, self._original.policy.approved)

    @property
    def _form(self) -> Form:
        return self._forms[self.value("kind")]

    async def prepare(self) -> None:
        job, original = self._job, self._original
        for kind, (module, name) in FORMS.items():
            self._forms[kind] = getattr(await load(module), name)(self)
            await self._forms[kind].prepare(original if kind == original.action.kind else None)
        await give_way()
        self.parts["title"].text(f"Edit “{original.name}”" if job else "New job")
        self.parts["save"].text("Save" if job else "Schedule it")
        self.parts["kinds"].set(hidden=job is not None)
        self.parts["resume"].set(hidden=not (job and job.can(JobEvent.RESUME)))
        self._controls.resume.checked = bool(job and job.stopped_by_fault)
        networks = dict.fromkeys([*self.state.settings.networks, original.payer.network])
        set_options(self._controls.network, zip(networks, networks, strict=True))
        texts = draft.texts_of(original) | {"kind": original.action.kind}
        async for name, text in paced(texts.items()):
            self._controls.namedItem(name).value = text
        self._offer_keys(original.payer.key if original.name else "")
        self._arrange()
        self._form.edited("kind")
        self._preview.updating.request()
        background(self._offer_zones())

    async def draw(self) -> None:
        added = [name for name in self.state.settings.keys if name not in (self._keys or [])]
        if added:
            self._offer_keys(added[-1])

    def edited(self, control: Element) -> None:
        name = control.name
        self.edits += 1
        if name == "approve":
            self._dry_run.approve(control)
        elif name not in ("name", "resume"):
            self._dry_run.outdate()
        if name == "network":
            self._offer_keys("")
        if name in ("kind", "network"):
            self._arrange()
        self._form.edited(name)
        if name in TIMING:
            self._preview.updating.request()

    def pressed(self, event: Any) -> None:
        if event.key == "Escape" and self.edits:
            event.preventDefault()
            background(self._discard())

    async def _discard(self) -> None:
        if await self.page.confirm(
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
        job = read_definition(fields | {"name": "dry run", "schedule": fields["schedule"] or "1970-01-01"})
        await self._dry_run.show(await self._try(job))

    async def do_save(self, _: str) -> None:
        fields = await self._fields()
        job = read_definition(fields)
        if not await self._vet(job) or self.closed.is_set() or not await self._confirm_real(job):
            return
        if self._job is None:
            await self.client.send(CreateJob(job))
            caveats = []
        else:
            caveats = await self._change(self._job.id, fields)
        self.accept()
        self.page.toast(" ".join([f"Saved “{job.name}”.", *caveats]), "bad" if caveats else "ok")

    async def _change(self, job_id: JobId, fields: Fields) -> list[str]:
        """Returns why the job will not run, though it is saved."""
        await self.client.send(EditJob(job_id, fields, seen=write_definition(self._original)))
        refusals: list[str] = []
        if self._controls.resume.checked:
            refusals = await self.client.send(ActOnJobs("resume", [job_id]))
        job = self.state.jobs.get(job_id)
        return refusals or ([f"It is {job.state}, so no run is to come."] if job and job.ended else [])

    async def _try(self, job: Definition) -> Trial:
        edits = self.edits
        trial = await self.client.send(DryRun(job))
        if self.edits != edits:
            raise Refused("The form changed while its call was being tried. Try again.")
        return trial

    async def _vet(self, job: Definition) -> bool:
        """Finds mistyped arguments. A refusal only asks, since the contract may accept the call later."""
        if not self._form.can_be_tried:
            return True
        trial = await self._try(job)
        if self._dry_run.unreviewed(trial):
            await self._dry_run.show(trial)
            raise Refused("This call makes sub-calls with your key. Review them, then save again.")
        if trial.refusal is None or self.closed.is_set():
            return True
        return await self.page.confirm("It would fail if it ran now.", str(trial.refusal), "Save it anyway")

    async def _confirm_real(self, job: Definition) -> bool:
        key, network = job.payer.key, job.payer.network
        if not self.state.settings.is_real(network):
            return True
        detail = f"{words.sentence(job.trigger)}, it spends real funds of the key “{key}”."
        return await self.page.confirm(f"Schedule this on {network}?", detail, "Schedule it", grave=True)

    async def _fields(self) -> Fields:
        for each in self._forms.values():  # The operator may choose another meanwhile.
            await each.settle()
        form = self._form
        texts = {name: self.value(name) for name in draft.texts_of(self._original)}
        if not texts["owner"]:
            raise Refused(f"No key can sign on {texts['network']} yet. Add one.", "owner")
        shared = draft.fields_of(texts) | {"kind": self.value("kind"), "app": self._original.app}
        approvals = {"approved": sorted(self._dry_run.approved)} if form.takes_approvals else {}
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

    def _arrange(self) -> None:
        kind, network = self.value("kind"), self.value("network")
        for element in self.root.querySelectorAll("[data-for]"):
            element.hidden = kind not in element.getAttribute("data-for").split()
        self._offer_keys(self.value("owner"))
        self.parts["real"].say(f"{network} · real funds" if self.state.settings.is_real(network) else "")

    async def _offer_zones(self) -> None:
        zones = self.parts["zones"].element
        async for name in paced(zone_names()):
            zones.append(js.Option.new("", name))


def _blank(page: Page) -> Definition:
    return Definition("", Trigger("", page.zone), Invoke("", ""), payer=Payer(network=page.default_network))
