"""What each command leaves in the audit trail. No entry holds a URL."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from starwheel.api import commands
from starwheel.api.requests import Command
from starwheel.model.backup import Restoration
from starwheel.model.declaration import Difference
from starwheel.model.ids import JobId
from starwheel.model.reasons import Did, Reason
from starwheel.model.state import State

#: From the command, its answer, and the state after it.
Deeds = Callable[[Any, Any, State], Iterable[Reason]]


def _its_answer(_: object, answer: Reason, __: State) -> list[Reason]:
    return [answer]


def _its_reports(_: object, reports: list[commands.Report], __: State) -> list[Reason]:
    return [report.said for report in reports if report.changed]


def _new_job(_: object, job: JobId, state: State) -> list[Reason]:
    return [Did.CREATED(name=state.jobs[job].definition.name)]


def _imported(_: object, jobs: list[JobId], state: State) -> list[Reason]:
    return [Did.IMPORTED(name=state.jobs[job].definition.name) for job in jobs if job in state.jobs]


def _applied(request: commands.ApplyJobs, differences: list[Difference], _: State) -> list[Reason]:
    return [each.deed for each in differences if each.changes and not request.dry_run]


def _saying(deed: Callable[[Any], Reason]) -> Deeds:
    return lambda request, *_: [deed(request)]


def _paused_all(request: commands.PauseAll, changed: bool, _: State) -> list[Reason]:
    return [Did.PAUSED_ALL() if request.paused else Did.RESUMED_ALL()] if changed else []


def _if_changed(deed: Did) -> Deeds:
    return lambda _, changed, __: [deed()] if changed else []


def _restored(_: object, restoration: Restoration, __: State) -> list[Reason]:
    opening, jobs, *_rest = restoration.summary
    return [Did.RESTORED(jobs, at=opening.data["at"])]


DEEDS: Mapping[type[Command[Any]], Deeds] = {
    commands.CreateJob: _new_job,
    commands.ResizeChannels: _new_job,
    commands.EditJob: _its_answer,
    commands.Approve: _its_answer,
    commands.Decide: _its_answer,
    commands.MoveJobs: _its_answer,
    commands.ActOnJobs: _its_reports,
    commands.Retry: _its_reports,
    commands.ImportJobs: _imported,
    commands.ApplyJobs: _applied,
    commands.PauseAll: _paused_all,
    commands.Restore: _restored,
    commands.BeginMove: _if_changed(Did.BEGAN_MOVE),
    commands.HandOver: _if_changed(Did.HANDED_OVER),
    commands.GiveUpMove: _if_changed(Did.GAVE_UP_MOVE),
    commands.Resolve: _saying(
        lambda it: (Did.RESOLVED_LANDED if it.landed else Did.RESOLVED_NOT_LANDED)(call=str(it.call_id))
    ),
    commands.Dismiss: _saying(lambda it: Did.DISMISSED(until=it.until)),
    commands.SetNetwork: _saying(lambda it: Did.SET_NETWORK(name=it.name)),
    commands.RemoveNetwork: _saying(lambda it: Did.REMOVED_NETWORK(name=it.name)),
    commands.AcceptReset: _saying(lambda it: Did.ACCEPTED_RESET(network=it.network)),
    commands.SetAlias: _saying(
        lambda it: Did.SET_ALIAS(alias=it.alias, network=it.network, contract=it.contract)
    ),
    commands.RemoveAlias: _saying(lambda it: Did.REMOVED_ALIAS(alias=it.alias, network=it.network)),
    commands.RegisterKey: _saying(lambda it: Did.ADDED_KEY(key=it.key, address=it.address)),
    commands.UnregisterKey: _saying(lambda it: Did.REMOVED_KEY(key=it.key)),
    commands.SetBudget: _saying(lambda it: Did.SET_BUDGET(key=it.key, stroops=it.stroops)),
    commands.SetCap: _saying(
        lambda it: (Did.REMOVED_CAP if it.amount is None else Did.SET_CAP)(
            key=it.payer.key, network=it.payer.network, token=it.token, amount=it.amount
        )
    ),
    commands.Fund: _saying(lambda it: Did.FUNDED(key=it.payer.key, network=it.payer.network)),
    commands.SetChannels: _saying(
        lambda it: Did.SET_CHANNELS(key=it.payer.key, network=it.payer.network, count=it.count)
    ),
    commands.SetAlerts: _saying(lambda _: Did.SET_ALERTS()),
    commands.SendTestAlert: _saying(lambda _: Did.TESTED_ALERTS()),
}
