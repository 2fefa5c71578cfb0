"""Time zones by name, always from the pinned tzdata package, so that every machine agrees."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from starwheel.errors import Refused
from starwheel.schedules.wording import quoted, suggestion

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

_FIXED_OFFSET = re.compile(r"([+-])([01][0-9]|2[0-3]):([0-5][0-9])")


@cache
def _tzdata() -> "Traversable":
    from importlib.resources import files  # Slow to import, and the Soroban worker never needs it.

    return files("tzdata")  # In the browser, each call would read the directory of a zip file.


@cache
def _names_by_lower_case() -> dict[str, str]:
    names = _tzdata().joinpath("zones").read_text("ascii").split()
    return {name.lower(): name for name in sorted(names) if name != "Factory"}


def zone_names() -> list[str]:
    return list(_names_by_lower_case().values())


def zone(name: str) -> tzinfo:
    """The zone with this IANA name (in any case), or a fixed offset such as "+02:00"."""
    if not isinstance(name, str):
        raise Refused("A time zone is a name such as Europe/Berlin.", "timezone")
    return _load(name)


@lru_cache(maxsize=1024)
def _load(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    if fixed := _FIXED_OFFSET.fullmatch(name):
        offset = timedelta(hours=int(fixed[2]), minutes=int(fixed[3]))
        return timezone(-offset if fixed[1] == "-" else offset)
    key = _names_by_lower_case().get(name.lower())
    if key is None:
        raise Refused(f"Unknown time zone {quoted(name)}.{_advice(name)}", "timezone")
    with _tzdata().joinpath(f"zoneinfo/{key}").open("rb") as file:
        return ZoneInfo.from_file(file, key)


@lru_cache(maxsize=64)  # A table may repeat one mistake in a thousand rows.
def _advice(name: str) -> str:
    general = " Use a name such as Europe/Berlin, or an offset such as +02:00."
    if re.search(r"[+-][0-9]", name):
        return general  # The nearest name to GMT+2 is Etc/GMT+2, which lies two hours *behind* UTC.
    city = "/" + name.strip().replace(" ", "_").rpartition("/")[2].lower()
    for lower, known in _names_by_lower_case().items():
        if lower.endswith(city):
            return f" Did you mean {known}?"
    return suggestion(name, zone_names()) or general


def zone_name(tz: tzinfo) -> str:
    """The name that `zone` takes for this zone."""
    if isinstance(tz, ZoneInfo) and tz.key:
        return tz.key
    offset = tz.utcoffset(None)
    if offset is None or offset % timedelta(minutes=1):
        raise Refused("This time zone has no name. Use zoneinfo.ZoneInfo or datetime.timezone.", "timezone")
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"
