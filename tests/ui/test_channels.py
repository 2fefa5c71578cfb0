"""What the Funds dialog says of an opening or a closing of channel accounts."""

from starwheel.model.actions import CloseChannels, OpenChannels
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord, Result
from starwheel.model.reasons import Fault
from starwheel.model.settings import Payer
from starwheel.model.state import State
from starwheel.model.trigger import Trigger
from starwheel.ui.model.channels import resizing


def test_a_failure_is_shown_for_its_key_until_a_later_attempt_succeeds():
    state, cause = State(), Fault.FAILED_IN_LEDGER(ledger=7, result="txFAILED")
    closing = Definition("close", Trigger("2027-01-01"), CloseChannels())
    state.jobs = {1: JobRecord(1, closing, None, "failed", result=Result(1, cause))}
    assert resizing(state, Payer()) == (f"Closing the channel accounts failed. {cause}", "bad")
    assert resizing(state, Payer("other"))[0] == ""
    state.jobs[2] = JobRecord(2, Definition("open", Trigger("2027-01-01"), OpenChannels(2)), None, "done")
    assert resizing(state, Payer())[0] == ""
