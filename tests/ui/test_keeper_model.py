"""Conditions and events in the page's words, and a job with no schedule in every state."""

from dataclasses import replace
from typing import get_args

import pytest

from starwheel import Refused
from starwheel.api.queries import Prospect
from starwheel.model.condition import Condition
from starwheel.model.events import Event, Listening
from starwheel.model.ids import OnEvent, RunId
from starwheel.model.life import JobState, RunState
from starwheel.model.reasons import Fault, Keeping
from starwheel.model.search import matches_job
from starwheel.model.settings import Settings
from starwheel.ui.buttons import buttons_for
from starwheel.ui.model.attention import needs_attention
from starwheel.ui.model.consent import Consent, leaving_out, runs_without_doubt
from starwheel.ui.model.draft import argument_texts
from starwheel.ui.model.operands import Leaf
from starwheel.ui.model.status import RUN_STATUS, job_status, next_event, result_of
from support.builders import HOUR, KEYS, LOCKED, NOW, definition, ended, job, state_of
from support.treasury import USD

SWEEP = definition("Sweep", "", on={"contract": "usd", "event": "transfer"}, args={"at": "{{event.amount}}"})
EVENT = Event(USD.contract, "transfer", {"amount": 1250}, "1-1", 7, NOW, "ab" * 32)
AMOUNT, NUMBER = Leaf("", "i128", "integer", token=USD), Leaf("", "u32", "integer")
TEXT = Leaf("", "String", "text", optional=True)


def listener(waiting=0, trouble=None, **fields):
    return job(1, SWEEP, listening=Listening(NOW - HOUR, waiting=waiting, trouble=trouble), **fields)


def of_event(state, **fields):
    return replace(ended(1, state, **fields), id=RunId(1, OnEvent(NOW, EVENT.id)))


def read_back(leaf, text):
    return Condition.read({"contract": "c", "function": "f", "test": f"== {leaf.operand_of(text)}"}).operand


@pytest.mark.parametrize(
    ("leaf", "text", "operand"),
    [
        (AMOUNT, "12.5", 1250),
        (AMOUNT, "0", 0),
        (AMOUNT, "{{event.amount}}", "{{event.amount}}"),
        (NUMBER, "-3", -3),
        (NUMBER, "{{at-1h}}", "{{at-1h}}"),
        (TEXT, "true", "true"),
        (TEXT, "12.5 and more", "12.5 and more"),
        (TEXT, "null", None),
        (TEXT, '"null"', "null"),
        (TEXT, '""', ""),
        (Leaf("0"), '{"a": [1]}', {"a": [1]}),
    ],
)
def test_a_conditions_value_and_its_field_turn_into_each_other_exactly(leaf, text, operand):
    assert (read_back(leaf, text), leaf.text_of(operand)) == (operand, text)


@pytest.mark.parametrize(
    ("leaf", "text"), [(AMOUNT, "1,250"), (AMOUNT, "0.001"), (NUMBER, "1.5"), (TEXT, "")]
)
def test_a_value_that_does_not_suit_its_part_is_refused_beside_its_field(leaf, text):
    with pytest.raises(Refused) as refusal:
        leaf.operand_of(text)
    assert refusal.value.field == "value"


@pytest.mark.parametrize("wanted", [None, ""])
def test_a_filter_that_an_empty_field_would_widen_stays_json(wanted):
    field = {"name": "memo", "type": "Option<String>", "widget": "text", "optional": True, "blank": "Any"}
    assert argument_texts([field], {"memo": wanted}) is None


@pytest.mark.parametrize(
    ("listening", "word", "upcoming"),
    [
        (listener(), "Listening", "On an event"),
        (listener(3, held=LOCKED), "Waiting", "3 events waiting"),
        (listener(trouble=Keeping.DEAF(Fault.RPC_HTTP_ERROR(status=503))), "Cannot hear", "On an event"),
        (listener(state="paused"), "Paused", ""),
        (listener(3, state="cancelled"), "Cancelled", ""),
    ],
)
def test_the_table_says_whether_a_job_listens(listening, word, upcoming):
    state = state_of(listening)
    assert (job_status(listening, state).word, next_event(listening, state)) == (word, upcoming)


@pytest.mark.parametrize("state", get_args(JobState))
def test_a_job_on_an_event_is_never_run_by_hand_and_every_question_about_it_can_be_put(state):
    failed = of_event("failed", event=EVENT)
    sweep = listener(2, state=state, last_run=failed)
    consent = Consent(state_of(sweep), NOW, "UTC")
    assert "run_now" not in buttons_for(sweep)
    assert not runs_without_doubt(sweep)
    assert leaving_out([sweep]) == "Left out: “Sweep” (it runs on an event)."
    assert consent.retry([failed]).items[0].call == 'meter.count {"at": 1250}'
    assert consent.skip_next([sweep]).verb == "Skip them"
    [item] = consent.resume([sweep], [Prospect(1, [], NOW - HOUR)], "Resume?", "Resume").items
    assert item.note.startswith("Every event since Mon 15 Mar 2027, 11:00:00 will run")
    assert item.call == 'meter.count {"at": "{{event.amount}}"}'


def test_a_copy_has_no_events_to_skip_and_none_is_promised():
    copy = job(1, SWEEP, state="paused", listening=Listening(NOW - HOUR, is_a_copy=True))
    consent = Consent(state_of(copy), NOW, "UTC")
    assert "skip_next" in buttons_for(listener(state="paused"))
    assert "skip_next" not in buttons_for(copy)
    assert consent.skip_next([copy]).items[0].note == "No event waits for it."
    assert "Earlier events do not run" in consent.resume([copy], [], "Resume?", "Resume").detail


def test_the_time_of_an_event_to_come_is_not_made_up():
    timed = definition("Timed", "", on={"contract": "usd", "event": "transfer"}, args={"at": "{{at}}"})
    made = job(1, timed, state="paused", listening=Listening(NOW - HOUR))
    [item] = Consent(state_of(made), NOW, "UTC").release([Prospect(1, [], NOW - HOUR)], "", "").items
    assert item.call == 'meter.count {"at": "{{at}}"}'


def test_a_job_that_goes_on_failing_is_not_said_to_have_stopped_and_has_one_cause():
    causes = (Keeping.UNREADABLE(Keeping.CANNOT_COMPARE(value=value, test="== true")) for value in "12")
    runs = [ended(1, "failed", NOW - HOUR + step, cause=cause) for step, cause in enumerate(causes)]
    state = state_of(job(1, last_run=runs[-1], acknowledged=False), runs=runs, keys=KEYS)
    now, past = needs_attention(state, NOW, "UTC")
    assert (now.title, now.detail) == ("“job 1” is failing.", str(runs[-1].cause))
    assert past.detail == f"The latest: {runs[-1].cause}"


def test_a_stretch_of_today_leaves_room_for_its_cause():
    cause = Keeping.NOT_NEEDED(value="3", test="< 3")
    stretch = ended(1, "not_needed", NOW - HOUR, count=60, until=NOW, cause=cause)
    assert result_of(stretch, zone="UTC", now=NOW) == f"60 times, until 12:00:00. {cause}"


def test_skipping_among_other_jobs_warns_that_every_waiting_event_goes():
    jobs = [listener(2), job(2)]
    assert (
        "Every event that waits for “Sweep”" in Consent(state_of(*jobs), NOW, "UTC").skip_next(jobs).warning
    )


@pytest.mark.parametrize("note", [Keeping.FLOOD(count=1_000), Keeping.LOOP()])
def test_a_flood_and_a_loop_are_listed_with_their_ways_out(note):
    [notice] = needs_attention(state_of(listener(state="paused", note=note), keys=KEYS), NOW, "UTC")
    assert [offer.action for offer in notice.offers] == ["edit", "skip_next", "resume", "open_job"]


def test_a_gap_is_not_counted_as_one_missed_run_and_offers_no_retry():
    gap = of_event("missed", cause=Keeping.GAP(first=5, last=9))
    [notice] = needs_attention(state_of(listener(), runs=[gap], keys=KEYS), NOW, "UTC")
    assert (notice.title, notice.dismissible) == ("“job 1” may have missed events.", True)
    assert [offer.action for offer in notice.offers] == ["open_run"]


def test_every_state_of_a_run_has_a_word():
    assert set(get_args(RunState)) <= RUN_STATUS.keys()


def test_a_job_is_found_by_its_filter_and_its_condition():
    on = {"contract": "usd", "event": "transfer", "where": {"to": "payer"}}
    made = job(1, definition("Sweep", "", on=on, only_if={"contract": "pool", "function": "is_due"}))
    assert matches_job(made, "payer pool.is_due", Settings())
    assert not matches_job(made, "payer vault", Settings())
