"""A keep-alive job's days follow its schedule, and the operator hears of whatever endangers the contract."""

import json
from dataclasses import asdict, replace
from unittest.mock import patch

import pytest
from stellar_sdk import StrKey

from starwheel.api.commands import CreateJob
from starwheel.errors import Refused
from starwheel.jobfiles import read_jobs
from starwheel.model.actions import Invoke
from starwheel.model.amount import STROOPS_PER_XLM as XLM
from starwheel.model.call import Outcome
from starwheel.model.fields import amended, read_definition, write_definition
from starwheel.model.lifetimes import days_between_runs, days_for
from starwheel.model.reasons import Upkeep
from starwheel.model.trigger import Trigger
from starwheel.model.upkeep import Finding, Lifetime, Limits
from starwheel.schedules.instants import DAY
from starwheel.ui.model.attention import needs_attention
from starwheel.ui.model.lifetimes import as_lines, entries_in, name_of
from starwheel.ui.model.status import job_status, run_status
from support.world import HOUR, World, virtual

JOB = {"name": "rent", "kind": "keep_alive", "contract": "meter", "schedule": "0 9 1 * *"}
TOKEN = StrKey.encode_contract(bytes([9]) * 32)
SAFE = Finding(False, False, 100, 100 * 86_400, XLM // 2, 4 * XLM)


@pytest.mark.parametrize(
    ("schedule", "given", "days"),
    [
        ("every 10s", {}, (14, 30)),
        ("0 9 * * MON", {}, (14, 30)),
        ("2031-01-01 09:00", {}, (14, 30)),
        ("0 9 1 * *", {}, (39, 55)),
        ("every 1 month", {}, (39, 55)),
        ("0 9 31 * *", {}, (76, 92)),
        ("0 9 1 */3 *", {}, (115, 131)),
        ("* * * 1-10 *", {}, (76, 92)),
        ("0 9 1 * *", {"extend_to_days": 35}, (35, 35)),
    ],
)
def test_the_defaults_outlast_the_longest_gap(schedule, given, days):
    assert days_for(given, days_between_runs(Trigger(schedule, "Europe/Berlin"))) == days


@pytest.mark.parametrize(
    ("schedule", "days", "gap"),
    [
        ("0 9 1 * *", {"threshold_days": 14}, 31),
        ("0 9 1 * *", {"extend_to_days": 30}, 31),
        ("0 9 * * MON-FRI", {"threshold_days": 2}, 3),
        ("0 9 * 1-10 *", {"threshold_days": 2}, 62),
    ],
)
def test_days_within_a_gap_are_refused(schedule, days, gap):
    with pytest.raises(Refused, match=f"up to {gap} days between runs") as refusal:
        read_definition(JOB | {"schedule": schedule, "args": days})
    assert [refusal.value.field] == list(days)


@virtual
async def test_such_days_open_from_a_backup_but_make_no_new_job():
    world = World()
    await world.load()
    await world.create(**JOB)
    days = {"threshold_days": 14, "extend_to_days": 30}
    [exported] = await world.command("export")
    for entry in (exported, write_definition(read_definition(JOB))):
        [job] = read_jobs(json.dumps({"format": 1, "jobs": [entry | {"args": days}]}).encode())
        assert job.action.days == days
    with pytest.raises(Refused, match="between runs"):
        await world.send(CreateJob(amended(read_definition(JOB | {"name": "new"}), args=days)))


def test_the_proposal_covers_a_restore_and_lowers_nothing():
    assert SAFE.proposal(Limits(XLM, 10 * XLM)) == (5 * XLM, 10 * XLM)
    assert SAFE.proposal(Limits(9 * XLM, 2 * XLM)) == (9 * XLM, 7 * XLM)


async def finding(found, schedule="every 1 day", fee=0, **fields):
    world, orders = World(), []
    world.answer = lambda order: orders.append(order) or Outcome("succeeded", fee, value=asdict(found))
    await world.load()
    job = await world.create(**JOB | {"schedule": schedule} | fields)
    return world, world.job(job), orders


@virtual
async def test_a_monthly_job_tells_its_call_the_gap_and_all_is_quiet():
    world, job, orders = await finding(SAFE, JOB["schedule"])
    await world.run(32 * DAY)
    assert {order.operation.gap_days for order in orders} == {31}
    assert (job.last_run.cause, world.outside.notifications) == (None, [])


@virtual
async def test_a_ceiling_that_will_block_is_told_weekly_and_shown_until_it_is_raised():
    world, job, _ = await finding(replace(SAFE, extension_fee=5 * XLM))
    await world.run(10 * DAY + HOUR)
    told = world.outside.notifications
    assert [title for _, title, _ in told] == ["Starwheel runs: 1 with a warning"] * 2
    assert "about 5 XLM, above this job's fee ceiling of 1 XLM" in told[0][2]
    state = world.page.state
    [notice] = needs_attention(state, world.now(), "UTC")
    assert (notice.title, job_status(job, state)[0]) == ("“rent” will let a contract lapse.", "At risk")
    job.definition = amended(job.definition, max_fee=6 * XLM)
    assert needs_attention(state, world.now(), "UTC") == []


@pytest.mark.parametrize(
    ("changes", "fee", "code"),
    [
        ({"extension_fee": 900 * XLM}, 0, Upkeep.OVER_BUDGET),
        ({"own_seconds_left": 3_600}, 0, Upkeep.WILL_LAPSE),
        ({"days_left": 0.5}, 0, Upkeep.DATA_WILL_LAPSE),
        ({"left_out": 3}, 0, Upkeep.DATA_LEFT_OUT),
        ({"restored": True, "extended": True}, 9, Upkeep.WAS_ARCHIVED),
        ({"entries": [Lifetime("persistent", "Total", restored=True)]}, 9, Upkeep.DATA_WAS_ARCHIVED),
        ({"entries": [Lifetime("missing", "Totl", named=True)]}, 0, Upkeep.ENTRIES_MISSING),
        ({"entries": [Lifetime("persistent", unpaid=True)], "short_of": "funds"}, 0, Upkeep.DATA_OVER_FUNDS),
    ],
)
@virtual
async def test_a_danger_is_no_plain_success(changes, fee, code):
    world, job, _ = await finding(replace(SAFE, **changes), fee=fee, max_fee=1_000 * XLM)
    await world.run(DAY + HOUR)
    assert (job.last_run.cause.code, run_status(job.last_run)[0]) == (code, "Warning")
    assert world.outside.notifications[0][2].startswith(f"rent: {str(job.last_run.cause)[:40]}")


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        ({"entries": "Total"}, "must be a list"),
        ({"entries": list(range(501))}, "can name 500 entries, not 501"),
        ({"entries": ["Total", None]}, "Entry 2 is no storage key"),
        ({"entires": []}, "Did you mean entries"),
        ({"touched": "no"}, "true or false"),
    ],
)
def test_a_mistake_in_what_to_cover_is_named(args, complaint):
    with pytest.raises(Refused, match=complaint):
        read_definition(JOB | {"args": args})


def test_entries_go_through_the_form_unchanged():
    entries = [
        "Total",
        "7",
        7,
        -(2**100),
        True,
        "true",
        " a\nb",
        "AAAAAwAAAAE=",
        {"Balance": "payer"},
        ["a", 1],
    ]
    assert json.dumps(entries_in(as_lines(entries) + "\n\n")) == json.dumps(entries)
    with pytest.raises(Refused, match="line 3: This is not valid JSON"):
        entries_in('Total\n\n{"Balance": G}')


def test_a_key_reads_with_the_names_of_its_addresses():
    keys = {"Allowance": ["G" * 56, "C" * 56]}, {"meter": "m1", "at": 7}
    names = [name_of(Lifetime("persistent", key), {"G" * 56: "payer"}) for key in keys]
    assert names == ["Allowance(payer, CCCCCC…CCCC)", "{meter: m1, at: 7}"]


@virtual
async def test_a_call_is_told_what_other_jobs_ask_of_its_contract_and_its_run_keeps_no_entries():
    world, job, orders = await finding(replace(SAFE, entries=[Lifetime("instance")]))
    meter = world.page.state.settings.contract(job.definition.payer.network, "meter")
    yearly = {"schedule": "0 9 1 6 *", "contract": "meter"}
    count = {"contract": meter, "function": "count", "args": {"meter": "if", "at": 1}}
    for name in ("one", "its twin"):
        await world.create(name=name, **yearly, function="snapshot", args={"at": "{{at}}"}, only_if=count)
    await world.run(DAY + HOUR)
    [order] = orders
    assert [each.call for each in order.neighbours] == [
        Invoke(meter, "snapshot", {"at": str(order.due // 1000)}),
        Invoke(meter, "count", count["args"]),
    ]
    assert job.last_run.tally.value.keys() == asdict(SAFE).keys() - {"entries"}


@virtual
async def test_a_call_looks_only_at_the_jobs_that_it_can_use_as_they_are_now():
    world, _, orders = await finding(SAFE)
    yearly, on = {"schedule": "0 9 1 6 *"}, {"schedule": "", "on": {"contract": "meter", "event": "recorded"}}
    for number in range(100):
        for name, fields in {
            "twin": {"contract": "meter", "args": {"at": 1}, **yearly},
            "elsewhere": {"contract": TOKEN, "args": {"at": number}, **yearly},
            "listener": {"contract": "meter", "args": {"at": "{{event.at}}", "meter": number}, **on},
        }.items():
            await world.create(name=f"{name} {number}", function="snapshot", **fields)
    control = world.page.apps.link.control
    moved, gone = control.registry.named(world.job(1).definition.app, "elsewhere 7"), world.job(2)
    control.editing.edit(moved, amended(moved.definition, contract="meter"))
    control.delete(gone)
    with patch.object(Invoke, "bound", autospec=True, side_effect=Invoke.bound) as binding:
        await world.run(DAY + HOUR)
    assert ([each.call.args for each in orders[0].neighbours], binding.call_count) == (
        [{"at": 1}, {"at": 7}],
        2,
    )
