"""A condition and an event's filter, as a person writes them."""

import random

import pytest

from starwheel import Refused
from starwheel.jobfiles import read_jobs
from starwheel.model.condition import Condition
from starwheel.model.events import Emitted, Event, EventFilter
from starwheel.model.fields import read_definition, write_definition
from starwheel.model.placeholders import Moment, fill
from starwheel.model.reasons import Keeping
from starwheel.schedules import parse_instant
from support.world import METER, OPERATOR

READ = {"contract": "pool", "function": "get"}
JOB = {"name": "x", "contract": "meter", "function": "snapshot"}
ON = {"contract": "native", "event": "transfer"}


def condition(test="", path=""):
    return Condition.read(READ | {"test": test, "path": path})


@pytest.mark.parametrize(
    ("test", "path", "result", "holds"),
    [
        ("", "", True, True),
        ("", "", False, False),
        ("false", "", False, True),
        ("== False", "", False, True),
        ("<3", "", 2, True),
        ("< 3", "", 3, False),
        ("<= 3", "", 3, True),
        ("> -1", "", 0, True),
        (f">= {2**127 - 1}", "", 2**127 - 2, False),
        ('> "170000000"', "", 170000001, True),
        ("!= 0", "1", [5, 0], False),
        ("> 4", "reserves.0", {"reserves": [5, 0]}, True),
        ("== Open", "", "Open", True),
        ('== "Open"', "", {"Closed": 5}, False),
        ("== 007", "", "007", True),
        ("== 00FF", "", "00ff", True),
        ("!= null", "", None, False),
        ("== null", "price", None, True),
        ("!= []", "", [1], True),
        ('== [1, "2"]', "", [1, 2], True),
    ],
)
def test_what_holds(test, path, result, holds):
    assert (condition(test, path).why_not(result) is None) == holds


@pytest.mark.parametrize(
    ("test", "path", "result", "code"),
    [
        ("", "", 1, Keeping.CANNOT_COMPARE),
        ("== 1", "", True, Keeping.CANNOT_COMPARE),
        ("> 0", "", [1, 2], Keeping.CANNOT_COMPARE),
        ("!= 0", "", [1, 2], Keeping.CANNOT_COMPARE),
        ("!= 0", "", {"price": 0}, Keeping.CANNOT_COMPARE),
        ("< 3", "", None, Keeping.CANNOT_COMPARE),
        ("< 3", "2", [1, 2], Keeping.NO_SUCH_PATH),
        ("< 3", "prize", {"price": 1}, Keeping.NO_SUCH_PATH),
    ],
)
def test_a_mistake_is_neither_true_nor_false(test, path, result, code):
    with pytest.raises(Refused) as refusal:
        condition(test, path).why_not(result)
    assert refusal.value.cause.code is code


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"test": "= 3"}, "is no test"),
        ({"test": "=> 3"}, "is no test"),
        ({"test": "3"}, "is no test"),
        ({"test": "< 1.5"}, "smallest units"),
        ({"test": "< 1,000"}, "digits alone"),
        ({"test": "< 1e7"}, "digits alone"),
        ({"test": "< soon"}, "Only whole numbers"),
        ({"test": "< {{now}}"}, "Unknown placeholder"),
        ({"test": "< 3 and > 1"}, "not valid JSON"),
        ({"test": 3}, "test must be text"),
        ({"path": "reserves[0]"}, "is no path"),
        ({"tests": "< 3"}, "Did you mean"),
        ({"function": None}, "needs its function"),
        ({"args": {"id": "{{event.id}}"}}, "needs a job that runs on an event"),
    ],
)
def test_a_bad_condition_is_refused_with_its_cause(changed, said):
    with pytest.raises(Refused, match=said):
        read_definition(JOB | {"schedule": "every 1m", "only_if": READ | changed})


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"schedule": "every 1m"}, "not both"),
        ({"missed": "skip"}, "leave out missed"),
        ({"overlap": "skip"}, "leave out overlap"),
        ({"kind": "event"}, "needs a schedule"),
        ({"on": "transfer"}, "must be an object"),
        ({"on": {"contract": "native"}}, "needs its event"),
        ({"on": ON | {"filter": {}}}, "has no 'filter'"),
        ({"on": ON | {"where": {"amount": 1.5}}}, "only whole numbers"),
        ({"on": ON | {"where": {"a b": 1}}}, "not a field's name"),
    ],
)
def test_a_bad_trigger_is_refused_with_its_cause(changed, said):
    with pytest.raises(Refused, match=said):
        read_definition(JOB | {"on": ON} | changed)


def test_any_test_is_refused_or_is_read_back_the_same():
    chance, accepted = random.Random(1), 0
    pieces = [*'<>=!"[]{}:,.- 019ae_\\', "==", "true", "null", "{{at-1h}}", "{{event.n}}", "\ud800", "é"]
    for _ in range(6_000):
        test = chance.choice(["== ", "< ", "!=", ""]) + "".join(
            chance.choices(pieces, k=chance.randint(1, 4))
        )
        try:
            job = read_definition(JOB | {"on": ON, "only_if": READ | {"test": test}})
        except Refused as refusal:
            assert refusal.field == "only_if"
        else:
            accepted += 1
            assert read_definition(write_definition(job)) == job, test
    assert accepted > 200


def test_a_table_can_hold_both():
    table = (
        "name,on,only if,contract,function\n"
        'x,"{""contract"": ""native"", ""event"": ""transfer""}",'
        '"{""contract"": ""pool"", ""function"": ""get""}",meter,snapshot\n'
    )
    assert read_jobs(table.encode()) == [read_definition(JOB | {"on": ON, "only_if": READ})]


def test_a_filter_takes_a_value_in_any_spelling_of_an_argument():
    event = Emitted(METER, "paid", {"to": OPERATOR, "amount": 5, "final": True})
    spellings = [{}, {"to": "operator"}, {"to": OPERATOR, "amount": "5"}, {"amount": 5, "final": True}]
    others = [{"to": "payer"}, {"amount": 6}, {"final": 1}, {"memo": "x"}]
    matching = [
        where
        for where in spellings + others
        if EventFilter(METER, "paid", where, {"operator": OPERATOR}).matches(event)
    ]
    assert matching == spellings


def test_an_events_field_keeps_its_type_and_is_not_filled_again():
    event = Event(METER, "paid", {"amount": 10**30, "memo": "{{at}}", "id": 7}, "1-2", 40, 5_000, "ab")
    args = ["{{event.amount}}", "for {{ event.amount }}", "{{event.memo}}", "{{event.id}}", "{{event.hash}}"]
    assert fill(args, Moment(5_000, "UTC", event)) == [10**30, f"for {10**30}", "{{at}}", 7, "ab"]


def test_yesterday_is_yesterday_after_a_short_day():
    moment = Moment(parse_instant("2027-03-29T00:00", "Europe/Berlin"), "Europe/Berlin")
    assert fill(["{{date-1d}}", "{{iso-1d}}"], moment) == ["2027-03-28", "2027-03-27T22:00:00Z"]
