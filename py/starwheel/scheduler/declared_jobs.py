"""Brings the jobs in line with a file that declares them: first what would change, then all of it at once.

A declared job is known again by its app and name. It remembers its fields as the file last gave them, so
that only what the file changes follows, and what its own code has set since stays.
A new name for the same call at the same times is the same job, or renaming it would make it pay afresh.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import KINDS, Operation, Payout
from starwheel.model.declaration import Difference
from starwheel.model.definition import Definition
from starwheel.model.fields import FIELDS, Fields, amended, flattened
from starwheel.model.foresight import doubt_about_edit, due_at_once, is_retimed
from starwheel.model.life import JobEvent
from starwheel.model.payees import from_lines
from starwheel.model.reasons import Declared, Reason, Why
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.backups import restore
from starwheel.scheduler.control import Control
from starwheel.scheduler.live import LiveJob
from starwheel.schedules import without
from starwheel.schedules.wording import first_few

_TERMS = (
    *("kind", "network", "contract", "function", "args", "only_if"),
    *("schedule", "timezone", "start", "max_runs", "on"),
)


@dataclass(frozen=True, slots=True)
class Step:
    difference: Difference | None  # None if only our own notes change.
    take: Callable[[], object] = lambda: None
    room: int = 0  # How many more jobs count against the limit afterwards.


class DeclaredJobs:
    def __init__(self, control: Control, performers: Performers) -> None:
        self._control = control
        self._registry = control.registry
        self._performers = performers

    def plan(self, file: str, definitions: Sequence[Definition]) -> list[Step]:
        """Changes nothing. The steps are to be taken in this same turn, and then none of them fails."""
        finished, seen = set(self._control.state.finished), set()
        names = {(definition.app, definition.name) for definition in definitions}
        absent = [
            job
            for job in self._control.state.live()
            if (job.definition.app, job.definition.name) not in names
        ]
        renamed = self._renamed(absent, (each for each in definitions if each.file_key not in finished))
        steps, mistakes = list(self._removals(absent, set(renamed.values()))), []
        for definition in definitions:
            try:
                if (key := definition.file_key) in seen:
                    raise Refused("The file has two jobs of this name.")
                seen.add(key)
                if job := self._registry.named(definition.app, definition.name):
                    steps.append(self._following(job, definition, file))
                elif job := renamed.get(key):
                    steps.append(_as_renaming(self._following(job, definition, file), job))
                elif key not in finished:
                    steps.append(self._creation(definition, file))
                elif _is_still_to_come(definition, self._control.clock()):
                    steps.append(Step(_stays_finished(definition)))
            except Refused as refusal:
                mistakes.append(f"{file}: “{definition.name}”: {refusal}")
        if mistakes:
            raise Refused("\n".join(first_few(mistakes)))
        self._registry.check_room(sum(step.room for step in steps))
        return steps

    def take(self, steps: Sequence[Step], read_at: int | None) -> None:
        with self._registry.keeping_retired():
            for step in steps:
                step.take()
        now = self._control.clock()
        self._registry.note_applied(min(read_at or now, now))

    def _renamed(self, absent: Sequence[LiveJob], definitions: Iterable[Definition]) -> dict[str, LiveJob]:
        """By their new keys. One that left the file earlier is known for as long as it is listed."""
        by_terms: dict[str, list[LiveJob]] = defaultdict(list)
        for job in sorted(absent, key=lambda job: bool(job.source)):
            if job.came_from_file or _was_removed(job):
                by_terms[_terms(_last_declared(job))].append(job)
        if not by_terms:
            return {}
        new = (each for each in definitions if not self._registry.named(each.app, each.name))
        return {each.file_key: like.pop() for each in new if (like := by_terms.get(_terms(_declared(each))))}

    def _removals(self, absent: Sequence[LiveJob], renamed: set[LiveJob]) -> Iterator[Step]:
        for job in absent:
            app, name = job.definition.app, job.definition.name
            if job.source and job not in renamed:
                said = None if _is_finished(job) else Difference(app, Declared.REMOVED(name=name))
                yield Step(said, partial(self._remove, job), -(not job.ended))

    def _creation(self, definition: Definition, file: str) -> Step:
        checked = self._performers.of(definition).checked(definition)
        first = self._control.creation.first_time(checked)
        if checked.bookmark:
            first, _ = checked.bookmark.resumed(checked.trigger, self._control.clock())
        if first is not None:
            self._registry.check_time(checked, first)
        said = (Declared.TOO_LATE if first is None else Declared.CREATED)(name=checked.name)
        create = partial(self._create, checked, first, _declared(definition), file)
        return Step(Difference(checked.app, said), create, first is not None)

    def _following(self, job: LiveJob, definition: Definition, file: str) -> Step:
        app, name, fields = definition.app, definition.name, _declared(definition)
        if job.page_only or job.startup_key not in ("", job.definition.file_key):
            raise Refused("The handlers file makes a job of this name.")
        last = _last_declared(job)
        changed = {each: [last[each], fields[each]] for each in FIELDS if last[each] != fields[each]}
        comes_back = _was_removed(job)
        note = partial(self._note, job, fields, file)
        if not changed and not comes_back:
            if job.state == "cancelled" and not job.source:
                return Step(_stays_finished(definition), note)
            adopted = not job.source and not _is_finished(job)
            return Step(Difference(app, Declared.ADOPTED(name=name)) if adopted else None, note)
        if "kind" in changed:
            raise Refused("A job cannot change its kind. Give this one another name.")
        if bool(last["on"]) != bool(fields["on"]):
            raise Refused("A job cannot change between a schedule and an event. Give this one another name.")
        wanted = flattened(definition.in_full)
        new = amended(replace(job.definition, app=app, name=name), **{each: wanted[each] for each in changed})
        if isinstance(new.action, Payout) and "args" in changed:
            changed |= _of_payout(*changed.pop("args"))
        new = self._performers.of(new).checked(new)
        now, retimed = self._control.clock(), is_retimed(job, new)
        has_time = new.trigger.goes_on_after(max(now, job.last_due))
        is_spent = job.is_task and job.runs > 0 and not (job.steps or job.run)  # Removed in its only run.
        if job.ended and not (comes_back and has_time and not is_spent):
            # All but its times follow, so that a failed run can be mended and retried.
            mend = partial(self._mend, job, replace(new, trigger=job.definition.trigger))
            if comes_back or new.trigger != job.definition.trigger:
                kept = fields | {each: last[each] for each in asdict(new.trigger)}  # So it is said each time.
                note = partial(self._note, job, kept, file)
                return Step(Difference(app, Declared.FINISHED(name=name), False, changed), _both(mend, note))
            return Step(Difference(app, Declared.CHANGED(name=name), fields=changed), _both(mend, note))
        if retimed and job.is_task and (job.run or job.retries):
            return Step(Difference(app, Declared.PUT_OFF(name=name), False, changed))
        self._control.editing.check_edit(job, new)
        said = (Declared.BROUGHT_BACK if comes_back else Declared.CHANGED)(name=name)
        repeat = self._repeat(job, new, now) if retimed else None
        doubt = repeat or doubt_about_edit(job, new, now)
        change = partial(self._change, job, new, repeat.data["first"] if repeat else None, comes_back)
        return Step(Difference(app, said, True, changed, doubt), _both(change, note), comes_back)

    def _repeat(self, job: LiveJob, new: Definition, now: int) -> Reason | None:
        """If the next time would be the last run over again, as when 9:00 becomes 10:00, the one after it.

        Nobody is there to be asked at a start. The last run may be one that is about to catch up.
        """
        is_stopped = job.state != "active" or self._control.state.settings.paused_all
        runs, latest = due_at_once(job, now, was_paused=is_stopped), job.run or job.last_run
        if latest and (job.runs > len(job.backlog) or latest.by_hand):
            runs = [*runs, latest.at]
        since, times = max(now, job.last_due), without(new.trigger.times, job.skipped)
        was = job.coming if (job.coming or 0) > now else job.timetable.next_after(since)
        coming = times.next_after(since)
        if not runs or was is None or coming is None or coming >= was:
            return None
        last, following = max(runs), times.next_after(coming)
        if following is None or 2 * (coming - last) >= following - coming:
            return None
        return Declared.NOT_TWICE(first=following, last=last, next=coming)

    def _create(self, definition: Definition, first: int | None, fields: Fields, file: str) -> None:
        job = self._registry.add(definition, first)
        if definition.bookmark:
            restore(job, definition.bookmark, self._control.clock())
        if not job.has_more:
            self._registry.move(job, JobEvent.CANCEL, Why.IMPORTED_TOO_LATE())
        self._note(job, fields, file)
        self._control.editing.change(job, job.definition)

    def _change(self, job: LiveJob, new: Definition, first: int | None, comes_back: bool) -> None:
        if (
            job.has_unsent_call
            and isinstance(new.action, Operation)
            and new.call_terms != job.definition.call_terms
        ):
            self._control.call_back(job, Why.REDECLARED())
        self._control.editing.edit(job, new)
        if comes_back:
            self._control.resume(job)
        if first is not None:
            job.next_at = first
            self._control.editing.change(job, job.definition)

    def _mend(self, job: LiveJob, new: Definition) -> None:
        self._registry.redefine(job, new)
        self._control.editing.change(job, job.definition)

    def _remove(self, job: LiveJob) -> None:
        if not _is_finished(job):  # One that is finished stays known, so that it is never run again.
            self._registry.know_by(job, "", {})
            self._control.cancel(job, Why.UNDECLARED())
        job.source = ""
        self._control.save(job)

    def _note(self, job: LiveJob, fields: Fields, file: str) -> None:
        if job.state != "deleted":
            self._registry.know_by(job, job.definition.file_key, fields)
        if job.source != file:
            job.source = file
            self._control.save(job)


def _declared(definition: Definition) -> Fields:
    """As storage gives them back."""
    return flattened(definition.in_full) | {"approved": list(definition.policy.approved)}


def _last_declared(job: LiveJob) -> Fields:
    return job.declared if job.startup_key else _declared(job.definition)


def _was_removed(job: LiveJob) -> bool:
    return job.note is not None and job.note.code is Why.UNDECLARED


def _terms(fields: Fields) -> str:
    """What a job does and when, without its labels and its limits."""
    terms = {name: fields[name] for name in _TERMS}
    if fields["kind"] == Payout.kind:
        payees = from_lines(fields["args"]["payees"])
        terms["args"] = sorted((payee.to, payee.amount) for payee in payees)
    if KINDS[fields["kind"]].runs_code:
        terms["app"] = fields["app"]
    return json.dumps(terms, sort_keys=True)


def _as_renaming(step: Step, job: LiveJob) -> Step:
    if step.difference is None or step.difference.said.code is not Declared.CHANGED:
        return step
    said = Declared.RENAMED(was=job.definition.name, **step.difference.said.data)
    return replace(step, difference=replace(step.difference, said=said))


def _is_still_to_come(definition: Definition, now: int) -> bool:
    """A one-off whose time lies ahead is not the one that has run."""
    times = definition.trigger.times
    return not times.recurring and times.next_after(now) is not None


def _stays_finished(definition: Definition) -> Difference:
    return Difference(definition.app, Declared.FINISHED(name=definition.name), False)


def _of_payout(old: Fields, new: Fields) -> dict[str, list[Any]]:
    """Of its payees, only the rows that differ."""
    before, after = from_lines(old["payees"]), from_lines(new["payees"])
    same = set(before) & set(after)
    rows = [[payee.written() for payee in payees if payee not in same] for payees in (before, after)]
    return {"payees": rows} | ({"from": [old["from"], new["from"]]} if old["from"] != new["from"] else {})


def _is_finished(job: LiveJob) -> bool:
    return job.ended and not (job.run or job.retries)


def _both(first: Callable[[], object], second: Callable[[], object]) -> Callable[[], object]:
    return lambda: (first(), second())
