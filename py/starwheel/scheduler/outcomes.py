# The table follows the design of tasks in ThingsDB.
"""What the end of a run does to its job."""

from enum import Enum, auto


class Effect(Enum):
    AGAIN = auto()  # Note success and go on to the next time.
    ERROR = auto()  # Note the error. Without AGAIN the job keeps its time and does not fire again.
    DELETE = auto()  # The job has done its work.


#: Keyed by (the run raised, the job was deleted, the job was re-armed). A recurring schedule with
#: times still to come counts as re-armed. Effects apply in order, so ERROR overwrites AGAIN's success.
OUTCOMES: dict[tuple[bool, bool, bool], tuple[Effect, ...]] = {
    (False, False, False): (Effect.DELETE,),
    (False, False, True): (Effect.AGAIN,),
    (False, True, False): (),
    (False, True, True): (),
    (True, False, False): (Effect.ERROR,),
    (True, False, True): (Effect.AGAIN, Effect.ERROR),
    (True, True, False): (),
    (True, True, True): (),
}
