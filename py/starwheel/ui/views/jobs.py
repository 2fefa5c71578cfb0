"""The jobs table, with its filters, its selection and the menu of a row."""

from dataclasses import replace
from typing import Any

import js

from starwheel.interop import now
from starwheel.model.definition import MAX_JOBS
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.spending import deed, token_of
from starwheel.model.words import counted
from starwheel.ui.buttons import buttons_for
from starwheel.ui.dom import Element, document, set_options
from starwheel.ui.grid import Grid, Row
from starwheel.ui.model import keeping, words
from starwheel.ui.model.listing import JobQuery, Searching, list_jobs
from starwheel.ui.model.status import glance_at, job_status, next_event, next_fire, run_status
from starwheel.ui.pacing import Settling
from starwheel.ui.screen import Page, View

_FILTERS = ("search", "group", "app", "network")


class JobsView(View):
    def __init__(self, page: Page, root: Element) -> None:
        super().__init__(page, root)
        self._query = JobQuery()
        self._listed_for = self._query
        self._searching = Searching()
        self._selected: set[JobId] = set()
        self._choices: dict[str, list[str]] = {}
        self._toggles = Settling(self.redraw.request)
        self._grid: Grid[JobId] = Grid(self.parts["scroller"].element, "job-row", self._paint)

    def enter(self, query: dict[str, str]) -> None:
        if "group" in query:
            self._set_filters(group=query["group"])

    def edited(self, control: Element) -> None:
        if control.name in _FILTERS:
            self._query = replace(self._query, **{control.name: control.value})
        elif control.name == "all":
            self._selected = set(self._grid.keys) if control.checked else set()
        else:
            choose = self._selected.add if control.checked else self._selected.discard
            choose(JobId(int(control.closest("tr").dataset.key)))
        self.redraw.request()

    def pressed(self, event: Any) -> None:
        target = event.target
        if event.key == "/" and not target.matches("input[type=search], select"):
            event.preventDefault()
            self.parts["search"].element.focus()
        elif event.key in ("ArrowDown", "ArrowUp") and (menu := target.closest("[popover]")):
            event.preventDefault()
            items = [*menu.querySelectorAll("button:not([hidden])")]
            items[(items.index(target) + (1 if event.key == "ArrowDown" else -1)) % len(items)].focus()
        else:
            self._grid.pressed(event)

    async def draw(self) -> None:
        jobs = self.state.listed()
        self._offer("app", "All apps", {job.definition.app for job in jobs})
        self._offer("network", "All networks", {job.definition.payer.network for job in jobs})
        query = self._query
        if query != self._listed_for and len(jobs) > MAX_JOBS:
            self.parts["count"].text("Looking…")
        ids = await list_jobs(self.state, query, self._searching, lambda: query is not self._query)
        if query is not self._query:
            self.redraw.request()
            return
        if query != self._listed_for:
            self._listed_for = query
            self._grid.rewind()
        if self._selected:
            self._selected &= set(ids)  # A bulk action must not reach jobs that a filter has hidden.
        self._draw_selection(ids)
        total = counted(len(jobs), "job")
        self.parts["count"].text(total if len(ids) == len(jobs) else f"{len(ids):,} of {total}")
        self.parts["empty"].set(hidden=bool(jobs))
        has_sandbox = self.page.default_network == "sandbox"
        self.parts["examples"].set(hidden=not (jobs and has_sandbox))
        self.parts["first-examples"].set(hidden=not has_sandbox)
        self.parts["about-examples"].set(hidden=not has_sandbox)
        self.parts["no-match"].set(hidden=bool(ids) or not jobs)
        if self.root.querySelector("[hidden] :focus"):
            self.parts["scroller"].element.focus()
        await self._grid.show(ids)

    async def do_sort(self, order: str) -> None:
        """Ascending, descending, and then back to the order of creation."""
        old = self._query
        again = order == old.order
        self._query = replace(
            old, order="" if again and old.reverse else order, reverse=again and not old.reverse
        )
        for sorter in self.root.querySelectorAll("[data-action=sort]"):
            direction = "descending" if self._query.reverse else "ascending"
            sorter.parentElement.ariaSort = direction if sorter.value == self._query.order else "none"

    async def do_clear_filters(self, _: str) -> None:
        self._set_filters()
        self.parts["search"].element.focus()

    async def do_clear_selection(self, _: str) -> None:
        self._selected.clear()
        self.parts["all"].element.focus()

    async def do_menu(self, job_id: str) -> None:
        menu, job = self.parts["menu"].element, self.state.jobs.get(JobId(int(job_id)))
        if job is None:
            return
        opener = self.root.querySelector(f'tr[data-key="{job_id}"] [data-part=more]')
        offered = buttons_for(job) | {"open_job"}
        for item in menu.querySelectorAll("button"):
            item.hidden = item.dataset.action not in offered
        self.parts["skip"].text("Skip waiting events" if job.listening else "Skip next")
        self.parts["elsewhere"].say(words.said(job.declared_elsewhere))
        menu.dataset.key = job_id
        menu.showPopover()
        box, height = opener.getBoundingClientRect(), menu.offsetHeight
        menu.style.top = (
            f"{box.bottom if box.bottom + height < js.innerHeight else max(0, box.top - height)}px"
        )
        menu.style.right = f"{document.documentElement.clientWidth - box.right}px"

    def _set_filters(self, **chosen: str) -> None:
        for name in _FILTERS:
            self.parts[name].element.value = chosen.get(name, "")
        self._query = replace(self._query, search="", group=chosen.get("group", ""), app="", network="")

    def _offer(self, name: str, everything: str, values: set[str]) -> None:
        chosen = getattr(self._query, name)
        choices = sorted((values | {chosen}) - {""})
        if choices != self._choices.get(name):
            self._choices[name] = choices
            set_options(
                self.parts[name].element, [("", everything), *zip(choices, choices, strict=True)], chosen
            )
            self.parts[name].set(hidden=len(choices) < 2 and not chosen)

    def _draw_selection(self, ids: list[JobId]) -> None:
        selected = self._selected
        everything = bool(ids) and selected.issuperset(ids)
        check_all = self.parts["all"].element
        check_all.checked, check_all.indeterminate = everything, bool(selected) and not everything
        self.parts["bulk"].set(hidden=not selected)
        self.parts["tools"].set(hidden=bool(selected))
        self.parts["selected"].text(f"{len(selected):,} selected")
        self.parts["bulk"].data.set(key=",".join(map(str, sorted(selected))))

    def _paint(self, row: Row, job_id: JobId) -> None:
        job = self.state.jobs.get(job_id)
        if job is None:
            return
        definition, name = job.definition, job.definition.name
        trigger, network = definition.trigger, definition.payer.network
        selected, real = job_id in self._selected, self.state.settings.is_real(network)
        status = job_status(job, self.state, self.page.zone)
        row.whole.set(className="selected" if selected else "")
        row["select"].set(ariaLabel=f"Select {name}")
        row["select"].element.checked = selected  # The operator changes it too, so it is always written.
        row["name"].set(textContent=name, title=name)
        target = deed(definition.action, token_of(definition, self.state.settings))
        row["target"].set(textContent=target, title=target)
        row["real"].say(network if real else "")
        row["app"].text(definition.app)
        row["where"].text(words.lifespan(self.state.settings) if job.page_only else network)
        row["declared"].set(hidden=not job.source, title=words.said(job.declared_elsewhere))
        sentence = keeping.when_it_runs(job, self.state.settings)
        proviso = keeping.proviso(definition, self.state.settings)
        rule = sentence.removesuffix(f" ({trigger.timezone})")
        row["sentence"].set(textContent=rule, title=f"{sentence}: {trigger.schedule}".removesuffix(": "))
        terms = " · ".join(
            filter(None, [trigger.timezone * (rule != sentence), proviso and f"Only if {proviso}"])
        )
        row["zone"].set(textContent=terms, title=terms)
        row["status"].set(textContent=status.word, className=f"status {status.tone}")
        row["detail"].set(textContent=status.detail, title=status.detail)
        row["missed"].set(textContent=f"{job.missed:,}", className="missed some" if job.missed else "missed")
        self._paint_times(row, job)
        self._paint_actions(row, job)

    def _paint_times(self, row: Row, job: JobRecord) -> None:
        instant = self.client.home.stale_since or now()  # A job is not overdue for being out of sight.
        at = next_fire(job, self.state)
        row["countdown"].text(
            (next_event(job, self.state) or "—") if at is None else words.countdown(at, instant)
        )
        row["next"].text("" if at is None else words.short_moment(at, instant, self.page.zone))
        if run := job.last_run:
            word, tone, _ = run_status(run)
            row["outcome"].set(textContent=word, className=f"status {tone}")
        else:
            row["outcome"].set(textContent="Not yet", className="muted")
        row["ago"].text(words.ago(run.last_at, instant) if run else "")
        glance = glance_at(run, self.page.zone, self.state.settings) if run else ""
        row["result"].set(textContent=glance, title=glance)

    def _paint_actions(self, row: Row, job: JobRecord) -> None:
        name, offered = job.definition.name, buttons_for(job)
        verb = "Pause" if job.state == "active" else "Resume"
        can_toggle = self._toggles.is_settled(job.id, verb) and verb.lower() in offered
        row["toggle"].set(
            className=f"icon {verb.lower()}",
            title=verb,
            ariaLabel=f"{verb} {name}",
            ariaDisabled=str(not can_toggle).lower(),
        )
        row["toggle"].data.set(action=verb.lower())
        row["run"].set(ariaLabel=f"Run {name} now", ariaDisabled=str("run_now" not in offered).lower())
        row["run"].style.set(visibility="hidden" if job.listening else "")  # The others keep their places.
        row["cancel"].set(ariaLabel=f"Cancel {name}", ariaDisabled=str("cancel" not in offered).lower())
        row["more"].set(ariaLabel=f"More for {name}")
