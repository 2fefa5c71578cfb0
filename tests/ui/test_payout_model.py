"""What the treasurer is told about a list of payees."""

from dataclasses import replace

import pytest
from stellar_sdk import Keypair

from starwheel.api.queries import Prospect
from starwheel.model.actions import Invoke, Payout
from starwheel.model.call import Outcome
from starwheel.model.payees import Payee, as_lines
from starwheel.model.payments import Payment
from starwheel.model.readings import Assessment, Holding
from starwheel.model.reasons import Fault, Paying
from starwheel.model.run import Tally
from starwheel.model.tokens import Token
from starwheel.model.trigger import Trigger
from starwheel.model.words import shortened
from starwheel.ui.model import review
from starwheel.ui.model.allowance import proposal_for
from starwheel.ui.model.consent import Consent
from starwheel.ui.model.list_changes import changes_in, is_this_meant, left_alone, unpaid_lines
from starwheel.ui.model.payments import Payments
from starwheel.ui.model.payroll import Line, total_in
from starwheel.ui.model.sheet_kind import looks_like_payees
from starwheel.ui.model.status import Status
from support.builders import HOUR, NOW, call, definition, ended, job, state_of
from support.dashboard import finish

USD = Token("C" * 56, "USD", 7)
A, B, C, D, E = (Keypair.from_raw_ed25519_seed(bytes([seed]) * 32).public_key for seed in range(5))


def earning(*amounts):
    return [Payee(f"G{number}", str(amount), f"P{number}") for number, amount in enumerate(amounts)]


def test_changes_name_the_new_the_gone_and_those_with_another_address_or_amount():
    before = [Payee(A, "100", "Ada"), Payee(B, "100", "Bo"), Payee(C, "100", "Cy"), Payee(D, "100", "Di")]
    payees = [Payee(C, "1000", "Cy"), Payee(E, "100", "ada"), Payee(B, "110", "Bo"), Payee("G", "90", "Ed")]
    changes = finish(changes_in(payees, before))
    assert (
        changes.summary == "2 with another amount, 1 with another address, 1 with another name, 1 new, 1 gone"
    )
    assert changes.gone == [before[3]]
    assert changes.striking == [
        "Cy: 1,000 is 10 times its earlier 100.",
        f"ada: Its address was {shortened(A)}.",
    ]
    assert finish(changes_in(before[::-1], before)).summary == "No change"


@pytest.mark.parametrize(
    ("amounts", "striking"),
    [
        ((1250, 1400, 12500, 900, 2000), ["P2: 12,500 is 8.9 times the usual amount."]),
        ((1250, 1400, 1.3, 900, 2000), ["P2: 1.30 is under 1% of the usual amount."]),
        ((800, 1200, 2500, 3100, 5200), []),
        ((80, 1250), []),
    ],
)
def test_an_outlier_stands_out_in_a_first_list_and_not_once_it_has_been_paid(amounts, striking):
    assert finish(changes_in(earning(*amounts), [])).striking == striking
    assert not finish(changes_in(earning(*amounts), earning(*amounts))).striking


def test_a_row_that_differs_only_in_its_reference_is_questioned():
    payees = [Payee(A, "5", "", "INV-1"), Payee(A, "5", "", "INV-2")]
    assert finish(changes_in(payees, [])).striking == ["INV-2: The same address and amount as INV-1."]


def test_another_name_or_reference_is_a_change_but_no_slip():
    before = [Payee(A, "5", "Ada", "March"), Payee(B, "5")]
    changes = finish(changes_in([Payee(A, "5", "Ada", "April"), Payee(B, "5", "Bo")], before))
    assert (changes.summary, changes.striking) == ("1 with another reference, 1 with another name", [])
    assert [changes.notes[at][0].text for at in (0, 1)] == ["Its reference was “March”.", "It had no name."]


def test_a_tenfold_jump_is_questioned_before_changed_addresses():
    before = earning(100, 100, 100, 114)
    moved = [payee._replace(to=to) for payee, to in zip(before, (A, B, C), strict=False)]
    striking = finish(changes_in([*moved, before[3]._replace(amount="1140")], before)).striking
    assert is_this_meant(striking) == (
        "Is this meant? P3: 1,140 is 10 times its earlier 114. "
        f"P0: Its address was {shortened('G0')}. P1: Its address was {shortened('G1')}. "
        "The list marks 1 more."
    )


def test_a_retry_puts_changed_rows_first_and_leaves_the_paid_alone():
    paid, same, moved, jumped = before = earning(100, 100, 100, 114)
    statuses = [
        Status("Paid", "ok"),
        Status("Unpaid", "bad", "No trustline."),
        *[Status("Unpaid", "bad")] * 2,
    ]
    tried = list(map(Line, before, statuses))
    unpaid = [same, moved._replace(to=A), jumped._replace(amount="1140")]
    lines = finish(unpaid_lines(unpaid, tried))
    assert [(line.needs_a_look, *(note.text for note in line.notes)) for line in lines] == [
        (True, "1,140 is 10 times its earlier 114."),
        (True, f"Its address was {shortened('G2')}."),
        (False, "Last time: No trustline."),
    ]
    assert finish(left_alone([paid, *unpaid], tried)) == ""
    assert finish(left_alone([paid._replace(amount="7"), *unpaid], tried)).endswith(
        "no difference is paid: P0."
    )


@pytest.mark.parametrize(("state", "paid"), [("succeeded", 2), ("partial", 1)])
def test_run_now_and_retry_speak_of_the_people_paid(state, paid):
    outcomes = [Outcome("succeeded" if at < paid else "failed") for at in range(2)]
    calls = [
        call(Invoke("usd", "transfer"), outcome=each, payment=Payment(USD, A, B, 1)) for each in outcomes
    ]
    run, payout = ended(1, state, tally=Tally.of(calls)), Payout("usd", as_lines(earning(1, 2)))
    payroll = job(1, replace(definition(), action=payout), last_run=run, forewarning=Paying.NO_ACCOUNT())
    consent = Consent(state_of(payroll), NOW, "UTC")
    question = consent.run_payout(payroll, run)
    assert question.warning == (
        f"Everyone on the list is paid again. It last paid {paid} of 2 payees on Mon 15 Mar 2027, 12:00:00."
        + " Retry pays only those who were not paid." * (paid == 1)
    )
    assert (question.verb, question.grave) == ("Pay everyone again", True)
    assert f"It has paid {paid} payee" in consent.retry([run]).items[0].note
    among_others = consent.run_many([payroll], []).warning
    assert "even those who were paid before" in among_others
    assert among_others.endswith("There is no such account.")


def test_funding_is_offered_when_the_key_lacks_lumens():
    shortages = (
        Fault.NO_ACCOUNT(address=A, network="sandbox"),
        Paying.OVER_CAP(needed="2", available="1"),
        None,
    )
    offered = [review.key_needs_lumens(Assessment(USD, 3, 0, Holding(9), each)) for each in shortages]
    assert offered == [True, False, False]


def test_a_total_is_exact_over_many_slices():
    assert finish(total_in(earning(*["0.0000001"] * 4_999, 10**20))) == "100000000000000000000.0004999"


def test_fees_are_held_against_the_ceiling_and_the_budget_and_a_long_list_is_offered_channels():
    payees, found = (
        earning(1, 1, 1),
        Assessment(USD, 3, 0, Holding(9), None, {0: Paying.NEEDS_MEMO()}, 200, 100),
    )
    assert review.refusal(found, payees) == "1 payee must be changed or removed: P0."
    assert not list(review.troubles(found, payees, 100, 200, NOW, "UTC"))
    ceiling, budget = review.troubles(found, payees, 99, 199, NOW, "UTC")
    assert ("ceiling" in ceiling, "daily budget" in budget) == (True, True)
    expiring = replace(found, holding=Holding(9, 9, NOW - HOUR))
    assert "expires before the next run" in next(review.troubles(expiring, payees, 100, 200, NOW, "UTC"))
    assert [review.channels_for(*each) for each in ((25, 1), (1_000, 1), (1_000, 50))] == [0, 42, 0]


@pytest.mark.parametrize(
    ("schedule", "proposal"), [("0 9 1 * *", (3, 85)), ("0 9 * * *", (13, 20)), ("2027-08-01", (1, 146))]
)
def test_an_approval_is_proposed_for_a_quarter_or_for_the_one_run(schedule, proposal):
    assert proposal_for(Trigger(schedule), NOW) == proposal


def test_questions_say_what_is_paid_in_whole_tokens():
    payout = Payout(USD.contract, as_lines([Payee(A, "1250.5"), Payee(B, "80")]))
    transfer = Invoke(USD.contract, "transfer", {"from": A, "to": B, "amount": 1250})
    jobs = [job(number, replace(definition(), action=each)) for number, each in enumerate((payout, transfer))]
    consent = Consent(state_of(*jobs, tokens={"sandbox": {USD.contract: USD}}), NOW, "UTC")
    for question in (
        consent.run_many(jobs, []),
        consent.release([Prospect(n, [NOW]) for n in (0, 1)], "", ""),
    ):
        pays = [item.pays for item in question.items]
        assert pays == ["1,330.50 USD to 2 payees", f"0.000125 USD to {shortened(B)}"]
        assert A not in question.items[0].call


def test_a_live_run_is_read_again_only_where_it_can_have_changed():
    class Leader:
        async def send(self, query):
            asked.append(query.first)
            return calls[query.first : query.first + query.limit]

    def pay(count):
        for each in calls[:count]:
            each.outcome = Outcome("succeeded")

    def paid():
        asked.clear()
        return sum(line.status.word == "Paid" for line in finish(payments.of(run)))

    waiting = {"outcome": Outcome("withdrawn", cause=Paying.NOT_REACHED()), "payment": Payment(USD, A, B, 1)}
    calls, asked = [call(Invoke("usd", "transfer"), position, **waiting) for position in range(1_000)], []
    run, payments = (
        replace(ended(1, "running", tally=Tally.of(calls), listed_in=0), ended=None),
        Payments(Leader()),
    )
    pay(120)
    assert (paid(), len(asked)) == (120, 20)
    pay(260)
    assert (paid(), asked) == (260, [100, 150, 200, 250, 300])


@pytest.mark.parametrize(
    ("text", "is_sheet"),
    [
        (f"Payment schedule,,\nName;Wallet;Pay\nAda;{A};1", True),
        (f"{A}\t1", True),
        (f"name,Schedule,from\nRent,never,{A}", False),
        (f'[{{"name": "x", "args": {{"to": "{A}"}}}}]', False),
    ],
)
def test_import_tells_payees_from_faulty_jobs(text, is_sheet):
    assert [looks_like_payees(text.encode(each)) for each in ("utf-8", "utf-16-le")] == [is_sheet] * 2
