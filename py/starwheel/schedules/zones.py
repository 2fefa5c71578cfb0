"""Time zones by name, always from the pinned tzdata package, so that every machine agrees."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from starwheel.errors import Refused
from starwheel.schedules.wording import quoted

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

_FIXED_OFFSET = re.compile(r"([+-])([01][0-9]|2[0-3]):([0-5][0-9])")

#: Names that are not what they seem to be, with the offset that each has had since 1970.
_MISLEADING = {
    "EST": "-05:00",
    "MST": "-07:00",
    **{f"Etc/GMT{-hours:+}": f"{hours:+03}:00" for hours in range(-12, 15) if hours},
}


@cache
def tzdata() -> "Traversable":
    from importlib.resources import files  # Slow to import, and the Soroban worker never needs it.

    return files("tzdata")  # In the browser, each call would read the directory of a zip file.


@cache
def _names_by_lower_case() -> dict[str, str]:
    names = tzdata().joinpath("zones").read_text("ascii").split()
    return {name.lower(): name for name in sorted(names) if name != "Factory"}


def zone_names() -> list[str]:
    """Those that new input may use."""
    return [name for name in _names_by_lower_case().values() if name not in _MISLEADING]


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
        from starwheel.schedules.zone_advice import about_unknown  # Only a refusal pays for the import.

        raise Refused(f"Unknown time zone {quoted(name)}.{about_unknown(name)}", "timezone")
    with tzdata().joinpath(f"zoneinfo/{key}").open("rb") as file:
        return ZoneInfo.from_file(file, key)


def checked_zone(name: str) -> str:
    """The proper spelling of a zone in new input, which may not have a name that misleads."""
    tz = zone(name)
    if isinstance(tz, ZoneInfo) and tz.key in _MISLEADING:
        from starwheel.schedules.zone_advice import about_misleading

        raise Refused(about_misleading(tz.key, _MISLEADING[tz.key]), "timezone")
    return zone_name(tz)


def plain_zone(name: str) -> str:
    """A stored zone's name or, if that misleads, the offset that has the very same times."""
    return _MISLEADING.get(name, name)


def zone_name(tz: tzinfo) -> str:
    """The name that `zone` and `checked_zone` take for this zone."""
    if isinstance(tz, ZoneInfo) and tz.key:
        return plain_zone(tz.key)
    offset = tz.utcoffset(None)
    if offset is None or offset % timedelta(minutes=1):
        raise Refused("This time zone has no name. Use zoneinfo.ZoneInfo or datetime.timezone.", "timezone")
    hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"
