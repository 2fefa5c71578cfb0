import pytest

from starwheel.errors import Refused
from starwheel.schedules import parse_schedule

SECONDS_FIRST = "With six fields, seconds come first"


def refusal_of(text):
    with pytest.raises(Refused) as refusal:
        parse_schedule(text)
    return str(refusal.value)


@pytest.mark.parametrize(
    ("text", "dialect", "spelling"),
    [
        ("0 18 ? * MON-FRI *", "AWS", "0 18 * * MON-FRI"),
        ("0 10 * * ? *", "AWS", "0 10 * * *"),
        ("cron(0/15 8 ? * 2-6 *)", "AWS", "0/15 8 * * MON-FRI"),
        ("cron(0 8 ? * 3#2 *)", "AWS", "0 8 * * TUE#2"),
        ("cron(0 8 1 * ? 2027)", "AWS", None),
        ("cron(0 8 ? * 0 *)", "AWS", None),
        ("rate(1 hour)", "AWS", "every 1 hour"),
        ("rate(2 days)", "AWS", "every 48h"),
        ("at(2027-01-31T09:00:00)", "AWS", "2027-01-31T09:00:00"),
        ("30 0 12 ? * 1,7", "Quartz", "30 0 12 * * SUN,SAT"),
        ("0 0 12 * * ? *", "Quartz", "0 12 * * *"),
        ("0 0 12 L-3 * ?", "Quartz", None),
        ("@every 1h30m", "Go", "every 1h30m"),
        ("@every 1.5h", "Go", None),
        ("*-*-* 04:00:00", "systemd", "0 4 * * *"),
        ("*-*-01", "systemd", "0 0 1 * *"),
        ("*:0/15", "systemd", "0/15 * * * *"),
        ("Sat,Sun *-*-* 10:05:30", "systemd", "30 5 10 * * SAT,SUN"),
        ("OnCalendar=weekly", "systemd", "0 0 * * MON"),
        ("Mon *-*-1..7 09:00", "systemd", None),
        ("*-*-* 04:00 Asia/Tokyo", "systemd", None),
        ("*-02~03", "systemd", None),
        ("PT1H30M", "ISO 8601", "every 1h30m"),
    ],
)
def test_another_tools_text_is_refused_with_its_name_and_a_spelling_that_means_the_same(
    text, dialect, spelling
):
    message = refusal_of(text)
    assert dialect in message.partition("This looks like")[2]
    assert message.partition("write: ")[2] == (spelling or "")


@pytest.mark.parametrize("text", ["0 24 * * *", "2027-02-30 09:00", "every 5 parsecs", "@reboot"])
def test_a_mistake_in_our_own_spelling_is_not_put_down_to_another_tool(text):
    assert "This looks like" not in refusal_of(text)


@pytest.mark.parametrize("text", ["0 9 * * MON *", "0 18 ? * MON-FRI *", "0 9 30 * * *", "0 0 12 ? * 2"])
def test_a_refusal_of_six_fields_says_that_seconds_come_first(text):
    assert SECONDS_FIRST in refusal_of(text)


def test_so_does_the_sentence_where_the_sixth_could_be_a_year():
    sentence = parse_schedule("0 9 * * 1 *").describe()
    assert sentence == f"At minute 9 of every hour in January (UTC). {SECONDS_FIRST}"
    assert SECONDS_FIRST not in parse_schedule("0 0 9 * * MON").describe()
