"""A job as flat fields, as job files and forms hold it. Every job from outside is checked here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields as fields_of
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import KINDS, Action, Columns, CronEvent, Invoke, Payout
from starwheel.model.approvals import check_entries
from starwheel.model.checks import refuse_secret
from starwheel.model.definition import DEFAULT_APP, Definition
from starwheel.model.field_values import read_field
from starwheel.model.policy import Policy
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from starwheel.schedules import (
    Steps,
    plain_zone,
    to_iso,
)
from starwheel.schedules.wording import quoted, suggestion

Fields = dict[str, Any]

SHORTEST_CALL_INTERVAL_MS = 1_000

_TRIGGER, _POLICY = ([field.name for field in fields_of(part)] for part in (Trigger, Policy))
_PAYER = {"network": "network", "owner": "key"}

KEEPER_FIELDS = ("on", "only_if")  # Objects, and written only if they are set.
#: Every event has its run, in its turn.
_EVENT_POLICY = {"missed": "all", "overlap": "queue"}

#: In this order, the zone is known before the times that are read in it.
FIELDS = (
    *("name", "schedule", "timezone", "app", "kind", *Columns._fields, *_PAYER),
    *("start", "end", "max_runs", *_POLICY, *KEEPER_FIELDS),
)
PAYOUT_FIELDS = ("payees", "from")
READABLE = (*FIELDS, *PAYOUT_FIELDS, "bookmark")  # Only an export writes the last.

_MOST_UNKNOWN = 20  # Fields that are reported for one job.


class Reading:
    """JSON-typed fields, checked as new input. `refusals` has the cause for each field at fault."""

    def __init__(
        self, fields: Mapping[str, Any], unread: Mapping[str, Refused] = {}, *, exported: bool = False
    ) -> None:
        """`unread` are fields that the caller has found fault with already.

        A job that is `exported`, or has a bookmark, opens even if its action does not suit its times.
        """
        if not isinstance(fields, Mapping):
            raise Refused("A job is an object with a name and a schedule.")
        self.values: Fields = {}
        self.refusals = dict(unread)
        for name in islice((str(name) for name in fields if name not in READABLE), _MOST_UNKNOWN):
            self._attempt(name, _refuse_unknown, name)
        given = {"name": "", "schedule": "", **fields}
        self._is_on_event = given.get("on") is not None or "on" in unread
        if self._is_on_event and not given["schedule"]:
            del given["schedule"]
        for name in READABLE:
            if name in given:
                self._attempt(name, self._read, name, given[name])
        if "kind" not in self.refusals:
            for name in (*PAYOUT_FIELDS, "function", "args"):
                self._attempt(name, self._check_belongs, name)
            for name, check in self._kind.checks.items():
                self._attempt(name, check, getattr(self._columns, name))
        if self._is_on_event:
            for name in ("schedule", "kind", *_EVENT_POLICY):
                self._attempt(name, self._check_suits_events, name)
            self.values |= {"schedule": "", **_EVENT_POLICY}
        else:
            self._attempt("schedule", self._check_schedule)
        self._attempt("end", check_end, self.values.get("start"), self.values.get("end"))
        if not (self.refusals or self._is_on_event):
            self._attempt("on", self._check_names_no_event)
        if not (self.refusals or exported or "bookmark" in given):
            self._attempt("args", self._check_fit)
        if not exported:
            self._attempt("approved", check_entries, self.values.get("approved", ()))

    def definition(self) -> Definition:
        """Raises the first refusal, if there is one."""
        if self.refusals:
            raise next(iter(self.refusals.values()))
        return self._definition

    @cached_property
    def _definition(self) -> Definition:
        values = self.values
        trigger, policy = Trigger(**_among(values, _TRIGGER)), Policy(**_among(values, _POLICY))
        payer = Payer(**{_PAYER[name]: value for name, value in _among(values, _PAYER).items()})
        action, app = self._kind.read(self._columns), values.get("app", DEFAULT_APP)
        bookmark, only_if = values.get("bookmark"), values.get("only_if")
        return Definition(values["name"], trigger, action, policy, payer, app, bookmark, only_if)

    @property
    def _kind(self) -> type[Action]:
        return KINDS[self.values.get("kind", Invoke.kind)]

    @property
    def _columns(self) -> Columns:
        values = self.values
        of_payout = {name: values.get(name, "") for name in PAYOUT_FIELDS} if self._kind is Payout else None
        return Columns(
            values.get("contract", ""), values.get("function", ""), of_payout or values.get("args", {})
        )

    def _check_belongs(self, name: str) -> None:
        is_payout = self._kind is Payout
        if self.values.get(name) and is_payout != (name in PAYOUT_FIELDS):
            advice = "Its payees say what it pays." if is_payout else 'Give the job "kind": "payout".'
            raise Refused(f"A job of this kind has no {name}. {advice}", name)
        if is_payout and name == "payees" and name not in self.values:
            raise Refused("A payout needs its payees.", name)

    def _attempt(self, name: str, check: Callable[..., object], *args: Any) -> None:
        if name not in self.refusals:
            try:
                check(*args)
            except Refused as refusal:
                self.refusals[name] = refusal

    def _read(self, name: str, value: Any) -> None:
        self.values[name] = read_field(name, value, self.values.get("timezone", "UTC"))

    def _check_schedule(self) -> None:
        text = self.values["schedule"]
        if "timezone" in self.refusals and "TZ=" in text.upper():
            return  # There is no zone to compare its own with.
        rule = Trigger(text, self.values.get("timezone", "UTC")).times
        fixed = isinstance(rule, Steps) and rule.measure == "milliseconds" and rule.length
        calls = "kind" not in self.refusals and not self._kind.runs_code
        if (calls or self.values.get("only_if")) and fixed and fixed < SHORTEST_CALL_INTERVAL_MS:
            raise Refused(
                "A job that calls the network cannot run more often than once a second.", "schedule"
            )

    def _check_suits_events(self, name: str) -> None:
        value = self.values.get(name)
        if name == "schedule" and value:
            raise Refused("A job runs on a schedule or on an event, not both. Leave one out.", name)
        if name == "kind" and value == CronEvent.kind:
            raise Refused("A cron entry needs a schedule.", name)
        if name in _EVENT_POLICY and value not in (None, _EVENT_POLICY[name]):
            raise Refused(f"Every event has its run, in its turn, so leave out {name}.", name)

    def _check_names_no_event(self) -> None:
        if named := self.definition().event_fields:
            raise Refused(f"{{{{event.{named[0]}}}}} needs a job that runs on an event.", "args")

    def _check_fit(self) -> None:
        job = self.definition()
        job.action.check_against(job.trigger)


def check_end(start: int | None, end: int | None) -> None:
    if start is not None and end is not None and end < start:
        raise Refused(f"The end ({to_iso(end)}) is before the start ({to_iso(start)}).", "end")


def read_definition(fields: Mapping[str, Any]) -> Definition:
    """A checked definition from JSON-typed fields. A refusal's `field` names the one at fault."""
    return Reading(fields).definition()


def write_definition(definition: Definition) -> Fields:
    """Plain JSON values that `read_definition` turns back into the same definition."""
    fields = flattened(definition)
    times = {name: to_iso(time) for name in ("start", "end") if (time := fields[name]) is not None}
    bookmark = {"bookmark": definition.bookmark.write()} if definition.bookmark else {}
    if isinstance(action := definition.action, Payout):
        fields |= {"args": {}, "from": action.source, "payees": [each.written() for each in action.payees]}
    fields = {name: value for name, value in fields.items() if value or name not in KEEPER_FIELDS}
    return fields | times | {"approved": list(fields["approved"])} | bookmark


def flattened(definition: Definition) -> Fields:
    """Every field, with its value as the definition holds it, but no zone under a name that misleads."""
    fields = {
        "name": definition.name,
        "app": definition.app,
        "kind": definition.action.kind,
        **definition.action.columns()._asdict(),
        **{name: getattr(definition.payer, ours) for name, ours in _PAYER.items()},
        **{name: getattr(definition.trigger, name) for name in _TRIGGER},
        **{name: getattr(definition.policy, name) for name in _POLICY},
        "timezone": plain_zone(definition.trigger.timezone),
        "on": definition.trigger.on and definition.trigger.on.write(),
        "only_if": definition.only_if and definition.only_if.write(),
    }
    return {name: fields[name] for name in FIELDS}


def amended(definition: Definition, **changed: Any) -> Definition:
    """With other values in some fields of it, spelled as `flattened` does. They are not checked."""
    action = definition.action
    changed |= {name: read_field(name, changed[name], "UTC") for name in _among(changed, KEEPER_FIELDS)}
    return replace(
        definition,
        only_if=changed.get("only_if", definition.only_if),
        trigger=replace(definition.trigger, **_among(changed, _TRIGGER)),
        action=action.read(action.columns()._replace(**_among(changed, Columns._fields))),
        policy=replace(definition.policy, **_among(changed, _POLICY)),
        payer=replace(definition.payer, **{_PAYER[name]: changed[name] for name in _among(changed, _PAYER)}),
    )


def _among(fields: Fields, names: Iterable[str]) -> Fields:
    return {name: fields[name] for name in names if name in fields}


def _refuse_unknown(name: str) -> None:
    refuse_secret(name)
    raise Refused(f"Unknown field {quoted(name)}.{suggestion(name, READABLE)}", name)
