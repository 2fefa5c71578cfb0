"""A payout whose `payees` is the path of a sheet. Only the command line follows one, and never a service."""

from collections.abc import Callable

from starwheel.errors import Refused
from starwheel.jobfiles.sheets import read_sheet
from starwheel.model.checks import refuse_secret
from starwheel.model.fields import Fields, Reading
from starwheel.model.tokens import ASSET_DECIMALS, MAX_DECIMALS, Token, is_asset
from starwheel.schedules.wording import quoted

#: Gives the bytes at a path that is relative to the job file.
OpenSheet = Callable[[str], bytes]


def reading_with_sheet(fields: Fields, unread: dict[str, Refused], open_sheet: OpenSheet | None) -> Reading:
    path = fields.get("payees")
    if not (path and isinstance(path, str)):
        return Reading(fields, unread)
    try:
        refuse_secret(path)
        if open_sheet is None:
            raise Refused(
                "A sheet beside the job file cannot be opened from here. Make a payout from that sheet, "
                "or import what `starwheel check` prints for the job file."
            )
        sheet = read_sheet(open_sheet(path), _token_named(str(fields.get("contract", ""))))
    except Refused as refusal:
        return Reading(fields, unread | {"payees": Refused(f"{quoted(path)}: {refusal}", "payees")})
    return Reading(fields | {"payees": [payee.written() for payee in sheet.payees]}, unread)


def _token_named(name: str) -> Token:
    """As much of it as is known offline. An alias stands in for its symbol."""
    if name == "native" or is_asset(name):
        return Token("", "XLM" if name == "native" else name, ASSET_DECIMALS)
    is_id = len(name) == 56
    return Token(name if is_id else "", "" if is_id else name, MAX_DECIMALS)
