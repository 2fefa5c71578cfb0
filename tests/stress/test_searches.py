"""The two long searches still fit what they drive, and can fail."""

import pytest

from starwheel.errors import Refused
from stress import fuzz, simulate


def raising(error):
    def target(_):
        raise error

    return target


@pytest.mark.parametrize("name", simulate.SIMULATIONS)
def test_each_simulation_counts_its_runs(name):
    assert simulate.SIMULATIONS[name](1) > 0


def test_a_failing_seed_is_named_and_its_runs_do_not_count(capsys):
    assert simulate.search({"odd": lambda seed: 10 // (seed % 2)}, 1, 20) == [("odd", 2)]
    assert "20 runs        3 seeds" in capsys.readouterr().out


@pytest.mark.parametrize("name", fuzz.TARGETS)
def test_each_parser_accepts_some_damaged_input_and_refuses_the_rest(name):
    assert {fuzz.attempt(fuzz.TARGETS[name], seed) for seed in range(60)} == {True, False}


def test_anything_but_a_clear_refusal_is_a_failure():
    errors = {"clear": Refused("No."), "mute": Refused(""), "crash": ValueError("No.")}
    targets = {name: raising(error) for name, error in errors.items()}
    assert fuzz.search(targets, 7, 0) == [("mute", 7), ("crash", 7)]
