"""Where the site's sources are, and where this user's files go."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]

_PACKAGED_SOURCES = PACKAGE / "host" / "sources"

#: Holds index.html, pyscript.toml, py/main.py, worker/, static/ and examples/.
SOURCES = _PACKAGED_SOURCES if _PACKAGED_SOURCES.is_dir() else PACKAGE.parents[1]

#: Downloads and builds. Safe to delete.
CACHE = Path(os.environ.get("STARWHEEL_CACHE") or platformdirs.user_cache_path("starwheel"))

#: The sandbox's ledgers, and a service's state.
DATA = Path(os.environ.get("STARWHEEL_DATA") or platformdirs.user_data_path("starwheel"))
