"""Makes a job, or changes one."""

import inspect
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import js

from starwheel.browser.interop import background, now
from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.record import JobRecord
from starwheel.jobs.validation import parse_args, read_definition, write_definition
from starwheel.schedules import to_datetime, zone_names
from starwheel.schedules.instants import MINUTE
from starwheel.ui.dialogs.arguments import CallForm
from starwheel.ui.dialogs.dry_run import DryRun
from starwheel.ui.dialogs.preview import TIMING, Preview
from starwheel.ui.dom import Element, set_options
from starwheel.ui.model import draft, words
from starwheel.ui.model.status import stopped_by_fault
from starwheel.ui.pacing import give_way, paced
from starwheel.ui.screen import Dialog

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard

_KEEP_ALIVE = ("threshold_days", "extend_to_days")


class Editor(Dialog):
    def __init__(self, page: "Dashboard", job: JobRecord | None = None, *, copy: bool = False) -> None:
        super().__init__(page, "editor-dialog")
        self._job = None if copy else job
        self._original = (
            job.definition if job else Definition("", "", page.zone, network=page.default_network)
        )
        if copy:
            taken = {other.definition.name for other in self.store.listed()}
            self._original = replace(self._original, name=draft.copy_name(self._original.name, taken))
        self._form = self.root.querySelector("form").elements
        self._handlers = {
            f"{name} ({app.name})": (app.name, name)
            for app in self.station.apps.by_name.values()
            for name in app.handlers
        }
        self._keys: list[str] | None = None
        self._preview = Preview(self, self._job.id if self._job else None)
        self._dry_run = DryRun(self, self._original.approved)

    async def prepare(self) -> None:
        job, original = self._job, self._original
        calls = original.kind == "contract"
        self._call = CallForm(self, original.function if calls else "", original.args if calls else {})
        await give_way()
        self.parts["title"].text(f"Edit “{original.name}”" if job else "New job")
        self.parts["save"].text("Save" if job else "Schedule it")
        self.parts["kinds"].set(hidden=job is not None)
        self.parts["handler-kind"].set(hidden=not self._handlers)
        self.parts["resume"].set(hidden=not (job and job.state in ("paused", "cancelled")))
        self._form.resume.checked = bool(job and stopped_by_fault(job))
        networks = dict.fromkeys([*self.store.settings.networks, original.network])
        set_options(self._form.network, zip(networks, networks, strict=True))
        handler = f"{original.function} ({original.app})"
        if original.kind == "handler":
            self._handlers[handler] = (original.app, original.function)
            self._form.handler_args.value = words.as_json(original.args or [])
        set_options(self._form.handler, zip(self._handlers, self._handlers, strict=True), handler)
        texts = draft.texts_of(original) | {"kind": original.kind, "contract": original.contract}
        if original.kind == "keep_alive":
            texts |= {name: str(original.args.get(name, "")) for name in _KEEP_ALIVE}
        async for name, text in paced(texts.items()):
            self._form.namedItem(name).value = text
        self._offer_keys(original.owner if original.name else "")
        self._arrange()
        self._call.reading.request()
        self._preview.updating.request()
        background(self._offer_zones())

    async def draw(self) -> None:
        added = [name for name in self.store.settings.identities if name not in (self._keys or [])]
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
            self.unmark(self._form.contract)
            self._offer_keys("")
        if name in ("kind", "network", "handler"):
            self._arrange()
        if name in ("kind", "network", "contract"):
            self._call.reading.request()
        elif name == "function":
            background(self._call.choose_function())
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

    def control(self, name: str) -> Element:
        if self._form.kind.value == "handler":
            name = {"args": "handler_args", "function": "handler"}.get(name, name)
        return super().control(name)

    def value(self, name: str) -> str:
        return str(self._form.namedItem(name).value).strip()

    async def do_preset(self, schedule: str) -> None:
        if schedule == "once":
            soon = to_datetime(now() + 5 * MINUTE, self.value("timezone"))
            schedule = f"{soon:%Y-%m-%d %H:%M}"
        self._form.schedule.value = schedule
        self.edited(self._form.schedule)

    async def do_reread(self, _: str) -> None:
        self._form.contract.focus()
        self._call.reading.request()

    async def do_switch_mode(self, _: str) -> None:
        await self._call.switch_mode()

    async def do_dry_run(self, _: str) -> None:
        fields = await self._fields()
        # A call can be tried before it has a name or a schedule.
        job = read_definition(fields | {"name": "dry run", "schedule": fields["schedule"] or "1970-01-01"})
        await self._dry_run.show(job, await self._simulate(job))

    async def do_save(self, _: str) -> None:
        fields = await self._fields()
        job = read_definition(fields)
        if not await self._vet(job) or self.closed.is_set() or not await self._confirm_real(job):
            return
        if self._job is None:
            await self.station.command("create", fields=fields)
            caveats = []
        else:
            caveats = await self._change(self._job.id, fields)
        self.accept()
        self.page.toast(" ".join([f"Saved “{job.name}”.", *caveats]), "bad" if caveats else "ok")

    async def _change(self, job_id: int, fields: dict[str, Any]) -> list[str]:
        """Returns why the job will not run, though it is saved."""
        await self.station.command("edit", id=job_id, fields=fields, seen=write_definition(self._original))
        refusals: list[str] = []
        if self._form.resume.checked:
            refusals = await self.station.command("act", action="resume", ids=[job_id])
        job = self.store.jobs.get(job_id)
        return refusals or ([f"It is {job.state}, so no run is to come."] if job and job.ended else [])

    async def _simulate(self, job: Definition) -> dict[str, Any]:
        edits = self.edits
        result = await self._dry_run.simulate(job)
        if self.edits != edits:
            raise Refused("The form changed while its call was being tried. Try again.")
        return result

    async def _vet(self, job: Definition) -> bool:
        """Finds mistyped arguments. A refusal only asks, since the contract may accept the call later."""
        if job.kind == "handler" or (job.kind == "contract" and not self._call.functions):
            return True
        result = await self._simulate(job)
        if self._dry_run.unreviewed(result):
            await self._dry_run.show(job, result)
            raise Refused("This call makes sub-calls with your key. Review them, then save again.")
        if "refusal" not in result or self.closed.is_set():
            return True
        return await self.page.confirm("It would fail if it ran now.", result["refusal"], "Save it anyway")

    async def _confirm_real(self, job: Definition) -> bool:
        if not self.page.is_real(job.network):
            return True
        detail = f"{words.sentence(job)}, it spends real funds of the key “{job.owner}”."
        return await self.page.confirm(f"Schedule this on {job.network}?", detail, "Schedule it", grave=True)

    async def _fields(self) -> dict[str, Any]:
        await self._call.reading.done()
        kind = self.value("kind")
        texts = {name: self.value(name) for name in draft.texts_of(self._original)}
        if not texts["owner"]:
            raise Refused(f"No key can sign on {texts['network']} yet. Add one.", "owner")
        fields = draft.fields_of(texts) | {"kind": kind, "app": self._original.app}
        if kind == "handler":
            app, function = self._handlers[self.value("handler")]
            return fields | {
                "app": app,
                "function": function,
                "args": parse_args(self.value("handler_args") or "[]"),
            }
        fields["contract"] = self.value("contract")
        if kind == "keep_alive":
            return fields | {"args": draft.keep_alive_args({name: self.value(name) for name in _KEEP_ALIVE})}
        if self._call.fault and not self._call.function:
            raise self._call.fault
        approved = sorted(self._dry_run.approved)
        return fields | {"function": self._call.function, "args": self._call.args(), "approved": approved}

    def _offer_keys(self, chosen: str) -> None:
        """Those that may sign on the network. A job's own key is never swapped unasked."""
        settings = self.store.settings
        self._keys = list(settings.identities)
        network = settings.networks.get(self.value("network"))
        names = [name for name in self._keys if network and settings.may_sign(name, network)]
        if chosen == self._original.owner and chosen not in names and self._original.name:
            names.append(chosen)
        # A handler needs a key only if it makes calls.
        if not names and self.value("kind") == "handler":
            names = [self._original.owner]
        options = [*zip(names, names, strict=True)] or [("", "No key for this network")]
        set_options(self._form.owner, options, chosen or self.value("owner"))

    def _arrange(self) -> None:
        kind, network = self.value("kind"), self.value("network")
        for element in self.root.querySelectorAll("[data-for]"):
            element.hidden = kind not in element.getAttribute("data-for").split()
        self._offer_keys(self.value("owner"))
        aliases = self.store.settings.aliases.get(network, {})
        set_options(
            self.parts["aliases"].element, [(alias, words.shortened(aliases[alias])) for alias in aliases]
        )
        self.parts["real"].say(f"{network} · real funds" if self.page.is_real(network) else "")
        self.parts["contract"].set(placeholder=f"C… or {next(iter(aliases))}" if aliases else "C…")
        if kind == "handler":
            app, name = self._handlers[self.value("handler")]
            function = getattr(self.station.apps.by_name.get(app), "handlers", {}).get(name)
            self.parts["signature"].text(f"{name}{inspect.signature(function)}" if function else "")

    async def _offer_zones(self) -> None:
        zones = self.parts["zones"].element
        async for name in paced(zone_names()):
            zones.append(js.Option.new("", name))
