"""How the opening or closing of a key's channel accounts is going."""

from starwheel.model.actions import CloseChannels, OpenChannels
from starwheel.model.settings import Payer
from starwheel.model.state import State
from starwheel.ui.model.status import Tone
from starwheel.ui.model.words import said

_DOINGS = {
    OpenChannels.kind: "Opening the channel accounts",
    CloseChannels.kind: "Closing the channel accounts",
}


def resizing(state: State, payer: Payer) -> tuple[str, Tone]:
    """Of the latest attempt. There is nothing to say of one that has succeeded."""
    jobs = [
        job
        for job in state.listed()
        if job.definition.action.kind in _DOINGS and job.definition.payer == payer
    ]
    job = max(jobs, key=lambda job: job.id, default=None)
    if job is None or job.state == "done":
        return "", "ok"
    doing = _DOINGS[job.definition.action.kind]
    if job.state == "failed":
        return f"{doing} failed. {said(job.result.cause if job.result else None)}", "bad"
    if job.state != "active":
        return f"{doing} is {job.state}. {said(job.note)}".strip(), "warn"
    if job.obstacle:
        return f"{doing} has to wait. {job.obstacle}", "warn"
    return f"{doing}…", "busy"
