"""Payees from a spreadsheet: CSV, XLSX or pasted cells, with headings or without.

Reading takes openpyxl and Babel, which the page's thread does not have: it calls `ui.spreadsheets`.
"""

from starwheel.jobfiles.sheets.sheet import MAX_SHEET_BYTES, Choices, Option, Question, Sheet, Unclear
from starwheel.model.tokens import Token

__all__ = ["MAX_SHEET_BYTES", "Choices", "Option", "Question", "Sheet", "Unclear", "read_sheet"]


def read_sheet(data: bytes | str, token: Token | None = None, choices: Choices | None = None) -> Sheet:
    """All of its payees, or none. With a token, the decimals and any currency must be that token's.

    Raises `BadJobFile` with a problem for each bad cell, or its subclass `Unclear` with a question. To
    answer that, call again with `{**choices, question.topic: option.value}`.
    """
    from starwheel.jobfiles.sheets.reading import read

    return read(data, token, choices or {})
