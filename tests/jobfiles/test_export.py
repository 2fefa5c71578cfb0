import csv
import io

import pytest

from starwheel.jobfiles import csv_lines


def exported(value):
    text = "".join(csv_lines(["id", "=value"], [[1, value]]))
    header, row = csv.reader(io.StringIO(text.encode().decode("utf-8-sig"), newline=""))
    assert header == ["id", "'=value"]
    return row[1]


@pytest.mark.parametrize(
    "value",
    [
        *("=1+1", "+A1", "-A1", "@daily", " =1", "\tx", "\uff1d1", "'quoted"),
        *(123_456_789_012, str(2**127), "0" * 63 + "1", "1" * 61 + "e12", "007", "0.1234567890123456"),
        *("1-2", "2027-01-31", "MAR1", "9:30 pm", "50%", "TRUE"),
    ],
)
def test_what_a_spreadsheet_would_change_gets_an_apostrophe(value):
    assert exported(value) == f"'{value}"


@pytest.mark.parametrize(
    "value", ['Zürich, "a"\nb', "2027-01-31T09:00:00Z", "ab12" * 16, "market 1", "0.0000100", 0, -5, 1.5, ""]
)
def test_other_values_are_unchanged(value):
    assert exported(value) == str(value)


def test_no_formula_appears_where_the_separator_is_a_semicolon():
    assert exported("a;=1+1\n@b") == "a;'=1+1\n'@b"


def test_none_is_empty_and_structures_are_json():
    assert (exported(None), exported({"n": [2**64]})) == ("", '{"n": [18446744073709551616]}')
