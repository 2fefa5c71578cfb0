"""Entries of `approved`, as a person writes them."""

import pytest

from starwheel.errors import Refused
from starwheel.model.approvals import entry_in, extended, named_in
from starwheel.model.example_payees import EXAMPLE_PAYEES
from starwheel.model.fields import Reading, read_definition
from starwheel.model.payments import amount_place

JOB = {"name": "Buy", "schedule": "every 1h", "contract": "shop", "function": "buy"}
TO = EXAMPLE_PAYEES[0]


@pytest.mark.parametrize(
    "text",
    [
        f"usd.transfer(payer, {TO}, up to 12.50 USD)",
        "my pool.v2.swap(up to u64:7, {{args.deadline}}, bool:false, void, bytes:00ff, symbol:fast)",
        'pool.swap([usd, [], [i32:-1]], {"string": "a, ) \\" ["})#2',
        "pool.claim()",
    ],
)
def test_an_entry_reads_back_as_it_was_written(text):
    assert read_definition(JOB | {"approved": [text]}).policy.approved == (str(entry_in(text)),) == (text,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("usd.transfer up to 5", "Write it as in"),
        ("usd.transfer(a, b, up to 5)", "as whole tokens, as in 12.5 XLM, or with a type"),
        ("usd.transfer(a, b, up to -5 USD)", "as whole tokens"),
        ("usd.transfer(a, b, up to 1,500 USD)", "as whole tokens"),
        ("usd.transfer(a, b, up to i128:-5)", "zero or more"),
        ("usd.transfer(a, up to b, 5 USD)", "A bound is a number"),
        ("usd.transfer(a, b, up to 5 USD)#2", "leave out #2"),
        ("pool.swap(up to 5 USD, a)", "Argument 1 is no token's amount"),
        ("pool.swap({{at+5m}})", "The only placeholder"),
        ("pool.swap(u32:1.5)", "is no u32"),
        ('pool.swap({"u32": "x"})', "no tagged value"),
        ('pool.swap({"vec": [{"": 1}]})', "no tagged value"),
        ('pool.swap({"symbol": "a, u32:1"})', "no tagged value"),
        ('pool.swap({"vec": [{"address": "a, b"}]})', "no tagged value"),
        ('pool.swap({"string": 1e9999})', "cannot be read"),
        ("pool.swap(a, )", "neither an address nor a name"),
        (f"pool.swap({TO[:-1]})", "Check for a typo"),
        (f"pool.swap({'[' * 400}{']' * 400})", "nested"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        read_definition(JOB | {"approved": [text]})
    assert refusal.value.field == "approved"


def test_whatever_a_stored_job_holds_still_opens_and_approves_nothing():
    text = "token.transfer(anything at all!)"
    assert Reading(JOB | {"approved": [text]}, exported=True).definition().policy.approved == (text,)
    assert (entry_in(text), named_in([text])) == (None, [])


def test_only_a_lower_bound_of_the_same_call_gives_way_to_a_new_one():
    lower, new, higher = (f"usd.transfer(a, b, up to {amount} USD)" for amount in ("9", "10.00", "11"))
    others = [higher, "usd.transfer(a, c, up to 1 USD)", "usd.transfer(a, b, 1 USD)", "digest"]
    assert extended([lower, *others], [new]) == extended([*others, new], [new]) == [*others, new]


def test_an_entry_for_more_sub_calls_does_not_give_way_to_one_for_fewer():
    low, high = "pool.buy(u32:1, up to u32:5)", "pool.buy(u32:1, up to u32:6)"
    assert extended([low], [f"{high}#2"]) == [f"{high}#2"]
    assert extended([f"{low}#2"], [high]) == [f"{low}#2", high]


def test_where_a_tokens_function_has_its_amount():
    calls = ("transfer", 3), ("approve", 4), ("burn", 2), ("swap", 2), ("mint", 0)
    assert [amount_place(*call) for call in calls] == [2, 2, 1, None, None]
