"""What is said before a click, and after it."""

from dataclasses import replace

import pytest

from starwheel.api.commands import Report
from starwheel.api.queries import Prospect
from starwheel.model.actions import Handler, Invoke
from starwheel.model.call import Outcome
from starwheel.model.foresight import times_chosen
from starwheel.model.reasons import Done, Why
from starwheel.model.run import Tally
from starwheel.ui.buttons import buttons_for
from starwheel.ui.model.consent import Consent, Item, leaving_out, runs_without_doubt
from starwheel.ui.model.reports import summary_of
from support.builders import HOUR, NOW, call, definition, ended, job, state_of

DATED = Invoke("meter", "snapshot", {"day": "{{date}}"})
HALF_PAID = ended(1, "partial", tally=Tally.of([call(DATED, outcome=Outcome("succeeded"))]))


def consent(*jobs, **settings):
    return Consent(state_of(*jobs, **settings), NOW, "Europe/Berlin")


def doing(action, schedule="every 1h", **fields):
    return job(1, replace(definition("Rent", schedule), action=action), **fields)


def test_run_now_says_what_it_pays_with_which_key_and_when_it_last_did():
    rent = doing(DATED, last_run=ended(1, "failed", NOW - HOUR))
    question = consent(rent).run_one(rent, ended(1, "succeeded", NOW - 24 * HOUR))
    note = (
        "Its last run was for Mon 15 Mar 2027, 12:00:00 (failed). "
        "It last succeeded for Sun 14 Mar 2027, 13:00:00."
    )
    assert question.items == [
        Item("Rent", note, 'meter.snapshot {"day": "2027-03-15"}', "operator", "sandbox")
    ]
    assert (question.verb, question.warning, question.instead) == ("Run now", "", "")


def test_run_now_says_that_a_one_off_will_run_again():
    once = doing(Handler("pay", ["{{date}}"]), "2027-04-01T07:00:00Z")
    [item] = consent(once).run_one(once, None).items
    assert item.note == "It has not run yet. It will run again at its time, Thu 1 Apr 2027, 09:00:00."
    assert item.call == 'pay() ["{{date}}"]'  # A handler gets its arguments as they are.


def test_run_now_shows_a_doubt_and_offers_retry_only_where_that_can_work():
    half, cancelled = job(last_run=HALF_PAID), job(last_run=HALF_PAID, state="cancelled")
    question = consent(half).run_one(half, None)
    assert (question.verb, question.instead) == ("Run it anyway", "Retry instead")
    assert "A new run would make those again" in question.warning
    assert consent(cancelled).run_one(cancelled, None).instead == ""


def test_run_now_among_others_leaves_out_and_names_the_doubtful():
    undecided = job(4, definition("job 4", "2020-01-01"), questions=[ended(4, "asking")])
    jobs = [job(1, last_run=HALF_PAID), job(2, state="done"), job(3, state="paused"), undecided]
    assert leaving_out([each for each in jobs if not runs_without_doubt(each)]) == (
        "Left out: “job 1” (its last run paid in part), “job 2” (done), “job 4” (undecided)."
    )
    assert "run_now" not in buttons_for(undecided)


def test_retry_names_the_runs_own_times():
    rent, new_year = doing(DATED), ended(1, "failed", NOW - 73 * 24 * HOUR)
    span = ended(1, "missed", NOW - 300 * HOUR, count=250, until=NOW - 51 * HOUR)
    question = consent(rent).retry([span, new_year])
    assert question.title == "Retry 101 runs of “Rent”?"
    assert question.items[0][1:3] == (
        "For Fri 1 Jan 2027, 13:00:00; the newest 100 of 250 times, "
        "from Wed 3 Mar 2027, 01:00:00 to Sat 13 Mar 2027, 10:00:00.",
        'meter.snapshot {"day": "2027-01-01"}',
    )


def test_run_now_says_when_an_argument_is_still_moving():
    timed = doing(Invoke("meter", "snapshot", {"at": "{{at}}"}))
    assert consent(timed).run_one(timed, None).items[0].note.endswith("will be that of your click.")


def test_real_funds_are_named_even_if_their_job_is_too_far_down_to_be_listed():
    jobs = [*map(job, range(60)), job(60, definition(network="mainnet"))]
    question = consent(*jobs).release([Prospect(each.id, [NOW]) for each in jobs], "Unlock?", "Unlock")
    assert (question.detail, question.footnote) == ("61 runs will go at once.", "And 11 more jobs.")
    assert (question.warning, question.grave) == ("Calls on mainnet spend real funds.", True)


def test_a_decision_names_no_more_times_than_the_job_has_runs_left():
    times = [NOW - n * HOUR for n in (3, 2, 1)]
    missed = ended(1, "asking", times[0], count=3, until=times[-1], choices=times)
    limited = job(1, definition(max_runs=5), runs=3)
    assert times_chosen(limited, missed, "all") == times[1:]
    assert times_chosen(job(1, limited.definition, runs=5), missed, "latest") == []
    assert consent(limited).decide(limited, missed, "all").detail == "2 runs will go at once."
    held = consent(limited, paused_all=True).decide(limited, missed, "latest")
    assert held.detail == "1 run will go as soon as the job can run."


def test_skip_next_names_the_first_time_that_would_run():
    twice, paused = job(1, skipped=[NOW + HOUR]), job(2, state="paused")
    paused.next_at = NOW - 5 * HOUR
    assert [item.note for item in consent(twice, paused).skip_next([twice, paused]).items] == [
        "Skips Mon 15 Mar 2027, 15:00:00.",
        "Skips Mon 15 Mar 2027, 14:00:00.",
    ]


CANCELLED, ENDED = Done.CANCELLED(name="a"), Why.TEXT(text="It has ended.")


@pytest.mark.parametrize(
    ("reports", "summary"),
    [
        ([(1, True, Done.SKIPPED(name="a", at=NOW))], "Skipped the run of “a” at Mon 15 Mar 2027, 13:00:00."),
        ([(1, False, ENDED), (2, False, ENDED)], "2 were left as they were. The first: It has ended."),
        ([(1, True, CANCELLED), (2, False, ENDED)], "Cancelled “a”. It has ended."),
        (
            [(1, True, CANCELLED), (2, True, Done.CALL_IS_OUT(CANCELLED))],
            "Cancelled 2 jobs. A call of 1 of them is on its way, and may still land.",
        ),
        (
            [(1, True, Done.RESUMED(name="a")), (2, True, Done.RESUMED_TO_END(name="b"))],
            "Resumed “a”. “b” had no time left to run at, and has ended.",
        ),
        ([(1, True, Done.RETRYING(name="a", runs=n)) for n in (1, 5)], "Retrying 6 runs of 1 job."),
    ],
)
def test_a_summary_says_only_what_the_reports_say(reports, summary):
    assert summary_of([Report(*report) for report in reports], "Europe/Berlin") == summary
