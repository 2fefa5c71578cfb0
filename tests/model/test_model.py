import ast
import json
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

import starwheel
from starwheel.model.actions import KINDS
from starwheel.model.codec import decode, encode
from starwheel.model.fields import read_definition
from starwheel.model.ids import Due, RunId
from starwheel.model.job import JobRecord
from starwheel.model.life import JOB_LIFE, RUN_LIFE, JobEvent, JobState, RunEvent, RunState
from starwheel.model.reasons import Code, Reason, Why
from starwheel.model.run import Run
from starwheel.scheduler.actions import PERFORMERS
from support.treasury import people

CODES = [code for family in Code.__subclasses__() for code in family]


@pytest.mark.parametrize(
    ("table", "states", "events"), [(JOB_LIFE, JobState, JobEvent), (RUN_LIFE, RunState, RunEvent)]
)
def test_a_table_has_a_row_for_each_state_and_a_use_for_each_event(table, states, events):
    assert table.keys() == set(get_args(states))
    assert {event for row in table.values() for event in row} == set(events)


def test_only_the_tables_change_the_state_of_a_job_or_a_run():
    package = Path(starwheel.__file__).parent
    assigning = {
        f"{path.parent.name}/{path.name}"
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute) and node.attr == "state" and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) != "self" or path.parent.name == "model"
    }
    assert assigning == {"model/job.py", "model/run.py"}


def test_every_reason_has_a_sentence_and_survives_storage():
    for code in CODES:
        names = {name for _, name, _, _ in Formatter().parse(code.value) if name} - {"because"}
        reason = code(Why.PAUSED(), **dict.fromkeys(names, 2))
        assert "{" not in str(reason) != ""
        assert decode(encode(reason), Reason) == reason


def test_text_in_a_reason_stays_text():
    assert (
        str(Why.PARTLY_LANDED(Why.RAISED(error="{calls}"), landed=1, calls=2))
        == "{calls} 1 of its 2 calls landed."
    )


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_job_has_one_performer_and_is_stored_whole_even_beside_an_unknown_field(kind):
    assert sum(KINDS[kind] in performer.performs for performer in PERFORMERS) == 1
    args = {"count": 2} if kind == "open_channels" else {}
    own = {"payees": people(2)} if kind == "payout" else {"function": "f", "args": args}
    definition = read_definition({"name": "a", "schedule": "@daily", "kind": kind, "contract": "m", **own})
    text = encode(JobRecord(1, definition, 5, last_run=Run(RunId(1, Due(2)), "app", "a")))
    job = decode(json.dumps(json.loads(text) | {"colour": "red"}), JobRecord)
    assert (job.definition, encode(job)) == (definition, text)
