"""What a refused time zone was probably meant to be. A wrong guess would move every run, so few are made."""

import re
from functools import cache, lru_cache

from starwheel.schedules.wording import suggestion
from starwheel.schedules.zones import tzdata, zone_names

_GENERAL = " Use a name such as Europe/Berlin, or an offset such as +02:00."

#: Not CST, IST or BST, each of which is in wide use for several zones.
_ABBREVIATIONS = {
    **dict.fromkeys(("EST", "EDT", "ET"), "America/New_York"),
    **dict.fromkeys(("MST", "MDT", "MT"), "America/Denver"),
    **dict.fromkeys(("PST", "PDT", "PT"), "America/Los_Angeles"),
    **{"CEST": "Europe/Berlin", "EEST": "Europe/Athens", "WAT": "Africa/Lagos", "JST": "Asia/Tokyo"},
}


@lru_cache(maxsize=64)  # A table may repeat one mistake in a thousand rows.
def about_unknown(name: str) -> str:
    if meant := _ABBREVIATIONS.get(name.strip().upper()) or _zone_of_city(name):
        return f" Did you mean {meant}?"
    if re.search("[0-9]", name):
        return _GENERAL
    places = (known for known in zone_names() if "/" in known and not known.startswith("Etc/"))
    return suggestion(name, places) or _GENERAL


def about_misleading(name: str, offset: str) -> str:
    if place := _ABBREVIATIONS.get(name):
        return (
            f"{name} has no summer time, so it is an hour off {place} all summer. "
            f"Write {place} to follow the clocks there, or {offset} for what {name} is all year."
        )
    opposite = offset.translate(str.maketrans("+-", "-+"))
    return (
        f"{name} has its sign reversed: it is {'behind' if '+' in name else 'ahead of'} UTC. "
        f"Write {opposite} if you meant UTC{name.removeprefix('Etc/GMT')}, or {offset} for what {name} is. "
        "A name such as Europe/Berlin also follows summer time."
    )


def _zone_of_city(name: str) -> str | None:
    """A region, if one is given, must agree: America/London is not the one in Europe."""
    parts = name.strip().replace(" ", "_").lower().split("/")
    known = _zones_by_city().get(parts[-1])
    return known if known and (len(parts) == 1 or known.lower().startswith(f"{parts[0]}/")) else None


@cache
def _zones_by_city() -> dict[str, str]:
    """From the table of countries, which has no names like Brazil/East."""
    lines = tzdata().joinpath("zoneinfo/zone.tab").read_text("utf-8").splitlines()
    names = (line.split("\t")[2] for line in lines if not line.startswith("#"))
    return {name.rpartition("/")[2].lower(): name for name in names}
