"""Brings stored data up to the current format, on any storage, in one transaction."""

from importlib import import_module

from starwheel.errors import Refused
from starwheel.model.migrations.draft import Draft, reading
from starwheel.ports import Change, Storage, commit

#: The format of everything in `Storage`.
FORMAT = 2

NEWER = "The stored data comes from a newer Starwheel. It is untouched: upgrade to open it."

#: By format, the module whose `async upgrade(draft)` makes the next one. Most starts need none of them.
_STEPS = {1: "from_1"}

_STAMP = "format"


async def migrate(storage: Storage) -> None:
    """Refused, with nothing changed, if the data is newer than this code or a record cannot be read.

    The caller holds the lead, so nothing else writes meanwhile.
    """
    stamp = await storage.get("settings", _STAMP)
    if stamp == str(FORMAT):
        return
    draft = Draft(storage)
    for older in range(await _format_of(storage, stamp), FORMAT):
        await import_module(f"{__name__}.{_STEPS[older]}").upgrade(draft)
    draft.add(Change("settings", _STAMP, str(FORMAT)))
    await commit(storage, draft.changes)


async def _format_of(storage: Storage, stamp: str | None) -> int:
    if stamp is None:  # Format 1 had no stamp, and stored no job without a setting.
        return 1 if await storage.read("settings") else FORMAT
    with reading("settings", _STAMP):
        found = int(stamp)
        if found < 1:
            raise ValueError(found)
    if found > FORMAT:
        raise Refused(NEWER)
    return found
