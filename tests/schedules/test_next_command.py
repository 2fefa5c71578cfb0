import argparse

import pytest

from starwheel.errors import Refused
from starwheel.host.commands import next as command


def run(*words):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(words))


def test_runs_go_to_stdout_and_the_sentence_to_stderr(capsys):
    run("0 9 * * *", "--after", "2027-01-04T08:59:59.9999Z", "-n", "1")
    assert capsys.readouterr() == (
        "2027-01-04T09:00:00Z  Mon 2027-01-04 09:00:00 UTC\n",
        "At 09:00 every day (UTC)\n",
    )


def test_five_runs_from_now_by_default(capsys):
    run("every 15m")
    assert len(capsys.readouterr().out.splitlines()) == 5


def test_a_past_instant_says_that_it_has_no_run(capsys):
    run("2020-01-01")
    out, err = capsys.readouterr()
    assert out == ""
    assert "no run after" in err


@pytest.mark.parametrize("options", [("-n", "0"), ("--tz", "Mars"), ("--tz", "EST"), ("--after", "soon")])
def test_bad_options_print_nothing(options, capsys):
    with pytest.raises(Refused, match=options[1]):
        run("@daily", *options)
    assert capsys.readouterr() == ("", "")
