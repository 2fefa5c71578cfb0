"""What a webhook's or a heartbeat URL's answer means for the operator."""

from starwheel.model.reasons import Problem, Reason
from starwheel.monitoring.ports import Answer

_UNHEARD = {None: Problem.UNREACHABLE, "unread": Problem.UNREAD, "unknown": Problem.UNANSWERED}


def has_failed(answer: Answer) -> bool:
    """Whether it is certain that the request was not taken."""
    return answer is None or (isinstance(answer, int) and answer >= 300)


def worded(target: str, answer: Answer) -> Reason:
    if isinstance(answer, int):
        return Problem.ANSWERED(target=target, status=answer)
    return _UNHEARD[answer](target=target)
