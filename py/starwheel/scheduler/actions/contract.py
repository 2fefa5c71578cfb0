"""A job that calls a contract's function."""

from starwheel.model.actions import Invoke
from starwheel.scheduler.actions.call import CallPerformer


class ContractPerformer(CallPerformer):
    performs = (Invoke,)
    prepares = True
