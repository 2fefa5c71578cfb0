"""This user's cache of downloads and builds, which any number of processes may share."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from starwheel.host import paths


def cached(kind: str, key: str, make: Callable[[Path], None], *, keep: int = 3) -> Path:
    """Returns the folder that `make` filled for this key, calling it only if there is none yet.

    Of each kind, the `keep` most recently used folders stay.
    """
    shelf = paths.CACHE / kind
    shelf.mkdir(parents=True, exist_ok=True)
    entry, draft = shelf / key, shelf / "draft"
    with FileLock(paths.CACHE / f"{kind}.lock"):
        if not entry.exists():
            shutil.rmtree(draft, ignore_errors=True)  # left by a build that was cut off
            draft.mkdir()
            make(draft)
            draft.rename(entry)
        entry.touch()
        others = sorted(set(shelf.iterdir()) - {entry}, key=lambda path: -path.stat().st_mtime_ns)
        for stale in others[keep - 1 :]:
            shutil.rmtree(stale, ignore_errors=True)
    return entry
