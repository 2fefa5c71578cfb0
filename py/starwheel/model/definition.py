"""What a job is asked to do: the part that is edited, exported and imported."""

import json
from dataclasses import dataclass, replace

from starwheel.model.actions import Action, Invoke, Read
from starwheel.model.bookmark import Bookmark
from starwheel.model.condition import Condition
from starwheel.model.placeholders import event_fields_in
from starwheel.model.policy import Policy
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger

MAX_JOBS = 1_000  # In a tab,
MAX_SERVICE_JOBS = 10_000  # and in a service.
DEFAULT_APP = "dashboard"

_USUAL_POLICY, _USUAL_PAYER = Policy(), Payer()


@dataclass(frozen=True, slots=True)
class Definition:
    name: str  # Unique within the app.
    trigger: Trigger
    action: Action
    policy: Policy = _USUAL_POLICY
    payer: Payer = _USUAL_PAYER
    app: str = DEFAULT_APP
    bookmark: Bookmark | None = None  # Only on the way from an export to an import.
    only_if: Condition | None = None

    @property
    def file_key(self) -> str:
        """How a file of jobs knows it again. It is stored, as the job's `startup_key`."""
        return json.dumps(["file", self.app, self.name])

    @property
    def in_full(self) -> "Definition":
        """An exported job's `max_runs` is only what remained."""
        return replace(self, trigger=self.bookmark.in_full(self.trigger)) if self.bookmark else self

    @property
    def uses_network(self) -> bool:
        """Whatever its code may do."""
        return not self.action.runs_code or self.only_if is not None or self.trigger.on is not None

    @property
    def watched(self) -> dict[str, str]:
        """By field, the contracts of its event and its condition, as it names them."""
        parts = {"on": self.trigger.on, "only_if": self.only_if and self.only_if.call}
        return {name: part.contract for name, part in parts.items() if part}

    @property
    def event_source(self) -> tuple[str, ...]:
        on = self.trigger.on
        return (self.payer.network, on.contract, on.event) if on else ()

    @property
    def event_fields(self) -> list[str]:
        """Those that its placeholders name."""
        args = self.action.columns().args if isinstance(self.action, Invoke | Read) else None
        return event_fields_in([args, self.only_if and self.only_if.template])

    @property
    def call_terms(self) -> object:
        """All that decides what a call does."""
        return self.action, self.payer, self.policy.approved, self.only_if
