"""Jobs, runs and calls as the dashboard is given them."""

from starwheel.model.actions import Invoke
from starwheel.model.call import Call
from starwheel.model.definition import Definition
from starwheel.model.fields import amended
from starwheel.model.ids import CallId, Due, RunId
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Why
from starwheel.model.run import Run
from starwheel.model.settings import Key, Payer, Settings
from starwheel.model.state import State
from starwheel.model.trigger import Trigger
from starwheel.schedules import parse_instant

NOW = parse_instant("2027-03-15T12:00:00Z", "UTC")
HOUR = 3_600_000
LOCKED = Why.KEY_LOCKED(key="operator")
KEYS = {"operator": Key("G", "test")}


def definition(name="job", schedule="every 1h", app="dashboard", **fields):
    return amended(Definition(name, Trigger(schedule), Invoke("meter", "count"), app=app), **fields)


def job(id_=1, made_from=None, **fields):
    made_from = made_from or definition(f"job {id_}")
    return JobRecord(id_, made_from, made_from.trigger.times.next_after(NOW), **fields)


def state_of(*jobs, runs=(), **settings):
    state = State()
    state.jobs, state.settings = {each.id: each for each in jobs}, Settings(**settings)
    for run in runs:
        state.note_run(run)
    return state


def ended(job_id, state, at=NOW, **fields):
    return Run(RunId(job_id, Due(at)), "app", f"job {job_id}", state, ended=at, **fields)


def call(operation, position=0, **fields):
    return Call(CallId(RunId(1, Due(NOW)), str(position)), position, operation, Payer(), NOW, **fields)
