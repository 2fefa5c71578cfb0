"""Which jobs call or read each contract, so that a keep-alive call need not look through them all."""

from collections.abc import Iterator

from starwheel.model.actions import Invoke, Read
from starwheel.model.definition import Definition
from starwheel.model.ids import JobId
from starwheel.model.placeholders import event_fields_in
from starwheel.scheduler.live import LiveJob

_Contract = tuple[str, str]  # Its network, and its id or alias as a job writes it.
_Alike = dict[JobId, tuple[LiveJob, Invoke]]  # Jobs that ask the same.


class Callers:
    def __init__(self) -> None:
        self._by_contract: dict[_Contract, dict[int, _Alike]] = {}
        self._places: dict[JobId, set[tuple[_Contract, int]]] = {}

    def note(self, job: LiveJob) -> None:
        """It is new, or has another definition."""
        self.forget(job)
        definition = job.definition
        for call in _calls_of(definition) if definition.uses_network else ():
            contract = definition.payer.network, call.contract
            likeness = hash((call.function, repr(call.args), definition.trigger.timezone))
            self._by_contract.setdefault(contract, {}).setdefault(likeness, {})[job.id] = job, call
            self._places.setdefault(job.id, set()).add((contract, likeness))

    def forget(self, job: LiveJob) -> None:
        for contract, likeness in self._places.pop(job.id, ()):
            calls = self._by_contract[contract]
            del calls[likeness][job.id]
            if not calls[likeness]:
                del calls[likeness]

    def of(self, network: str, contract: str) -> Iterator[tuple[LiveJob, Invoke]]:
        """One job for each different call. A paused one counts, since it may be resumed."""
        for alike in self._by_contract.get((network, contract), {}).values():
            if first := next(
                (each for each in alike.values() if each[0].state in ("active", "paused")), None
            ):
                yield first


def _calls_of(definition: Definition) -> list[Invoke]:
    """But for those that need an event: only their runs show what they touch."""
    action, condition = definition.action, definition.only_if
    calls = [action.call if isinstance(action, Read) else action, condition and condition.call]
    return [
        call
        for call in calls
        if isinstance(call, Invoke) and not (definition.trigger.on and event_fields_in(call.args))
    ]
