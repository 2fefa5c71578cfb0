# The idea that a run is its job and its scheduled time comes from Temporal's schedules.
"""What a job, a run and a call are known by. An identity never changes, and only this file spells one."""

import re
from dataclasses import dataclass
from typing import NewType

from starwheel.errors import Refused

JobId = NewType("JobId", int)

_RUN = re.compile(r"([0-9]{1,15})@(-?[0-9]{1,15})(?:(m)|e([\w-]+))?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Due:
    """A time on the job's schedule."""

    at: int

    def __str__(self) -> str:
        return str(self.at)


@dataclass(frozen=True, slots=True)
class ByHand:
    """The instant at which the operator asked for an extra run."""

    at: int

    def __str__(self) -> str:
        return f"{self.at}m"


@dataclass(frozen=True, slots=True)
class OnEvent:
    """An event, and when it happened. Several can share an instant."""

    at: int
    event: str

    def __str__(self) -> str:
        return f"{self.at}e{self.event}"


#: Why a job runs this once.
Occasion = Due | ByHand | OnEvent


@dataclass(frozen=True, slots=True)
class RunId:
    job: JobId
    occasion: Occasion

    def __str__(self) -> str:
        return f"{self.job}@{self.occasion}"

    @classmethod
    def parse(cls, text: str) -> "RunId":
        if not (parts := _RUN.fullmatch(text)):
            raise Refused(f"{text[:60]!r} is not a run's id, such as 12@1801386000000.")
        job, at, by_hand, event = JobId(int(parts[1])), int(parts[2]), parts[3], parts[4]
        return cls(job, OnEvent(at, event) if event else ByHand(at) if by_hand else Due(at))


@dataclass(frozen=True, slots=True)
class CallId:
    run: RunId
    step: str = "0"  # By default, the call's position in its run.

    def __str__(self) -> str:
        return f"{self.run}#{self.step}"

    @classmethod
    def parse(cls, text: str) -> "CallId":
        run, _, step = text.partition("#")
        if not step:
            raise Refused(f"{text[:60]!r} is not a call's id, such as 12@1801386000000#0.")
        return cls(RunId.parse(run), step)
