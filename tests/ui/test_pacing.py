"""How much the dashboard does between two rests, in virtual time."""

import asyncio
from itertools import groupby

import pytest

from starwheel.ui import pacing
from support.virtual import run_virtual


@pytest.mark.parametrize(("jobs_are_due", "rest"), [(False, pacing.REST_S), (True, pacing.FRAME_S)])
def test_work_left_to_the_browser_ends_a_slice_and_due_jobs_lengthen_the_rest(
    monkeypatch, jobs_are_due, rest
):
    async def draw():
        clock, times = asyncio.get_running_loop().time, []
        monkeypatch.setattr(pacing, "monotonic", clock)
        async for _ in pacing.paced(range(6)):
            pacing.spend(pacing.SLICE_S * 0.6)
            times.append(clock())
        return [(time, len(list(items))) for time, items in groupby(times)]

    monkeypatch.setattr(pacing, "_slice_ends", 0.0)
    monkeypatch.setattr(pacing, "_has_due_jobs", lambda: jobs_are_due)
    assert run_virtual(draw()) == [(pytest.approx(rest * turn), 2) for turn in (1, 2, 3)]


def test_a_button_settles_only_a_while_after_its_last_change_of_meaning():
    async def watch():
        redraws = []
        buttons = pacing.Settling(lambda: redraws.append(asyncio.get_running_loop().time()))
        seen = []
        for meaning in ("Pause", "Resume", "Pause", "Pause", "Pause"):
            seen.append(buttons.is_settled(1, meaning))
            await asyncio.sleep(0.4)
        return seen, redraws

    assert run_virtual(watch()) == ([True, False, False, False, True], [pytest.approx(1.4)])
