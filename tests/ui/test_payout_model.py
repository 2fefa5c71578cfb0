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
from starwheel.model.reasons import Paying
from starwheel.model.run import Tally
from starwheel.model.tokens import Token
from starwheel.model.trigger import Trigger
from starwheel.model.words import shortened
from starwheel.ui.model import review
from starwheel.ui.model.allowance import proposal_for
from starwheel.ui.model.consent import Consent
from starwheel.ui.model.list_changes import changes_in
from starwheel.ui.model.payments import Payments
from starwheel.ui.model.payroll import total_in
from starwheel.ui.model.sheet_kind import looks_like_payees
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
    assert changes.summary == "2 with another amount, 1 with another address, 1 new, 1 gone"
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
