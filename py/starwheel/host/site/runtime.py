"""The part of the site that others wrote: Pyodide, PyScript and libraries, made quick to start."""

import hashlib
import json
import logging
import re
from pathlib import Path

from starwheel.host.site import bytecode, downloads
from starwheel.host.site.cache import cached
from starwheel.host.site.files import Files, fingerprint, read_tree, under, unzipped, write_tree, zipped

log = logging.getLogger(__name__)

STDLIB = "pyodide/python_stdlib.zip"

_HERE = Path(__file__).parent
_CUSTOMIZE = "sitecustomize.py"
_RECIPE = [_CUSTOMIZE, "runtime.py", "bytecode.py", "compile.mjs", "downloads.py", "files.py", "wheels.txt"]

# Importing any part of stellar-sdk imports its HTTP clients, and with them pydantic and requests.
# The Soroban layer speaks to the RPC itself.
_SDK_CLIENT_IMPORT = re.compile(
    rb"from \.(client\.\w+_client|(soroban_)?server(_async)?|soroban_rpc) import .*"
)
# Those of jobfiles/sheets/numbers.py, and their parents. All of Babel's would be 10 MB.
_LOCALES = ("root", "en", "en_001", "en_IN", "de")


def folder() -> Path:
    recipe = {name: (_HERE / name).read_bytes() for name in _RECIPE} | _standins()
    return cached("runtime", fingerprint(recipe), lambda draft: write_tree(_build(), draft))


def _standins() -> Files:
    return read_tree(_HERE / "standins")


def _build() -> Files:
    pyodide, pyscript = downloads.PYODIDE.unpacked(), downloads.PYSCRIPT.unpacked()
    wheels = downloads.wheels()

    def contents(*names: str) -> Files:
        return {path: content for name in names for path, content in unzipped(wheels[name]).items()}

    log.info("Compiling the browser's Python (first run only)...")
    stdlib = pyodide / "python_stdlib.zip"
    sources = {
        "python314.zip": unzipped(stdlib) | read_tree(_HERE, _CUSTOMIZE),
        "page.zip": contents("croniter", "cronsim", "python_dateutil", "charset_normalizer"),
        "codec.zip": contents("cattrs", "attrs", "typing_extensions"),
        # Apart, because zoneinfo reads the directory of this whole archive for each zone.
        "tzdata.zip": contents("tzdata"),
        "sdk.zip": _without_clients(contents("stellar_sdk", "xdrlib3", "mnemonic")) | _standins(),
        "sheets.zip": _with_few_locales(contents("openpyxl", "et_xmlfile", "defusedxml", "babel")),
    }
    archives = {name: zipped(files) for name, files in bytecode.compiled(sources, stdlib).items()}
    archives[STDLIB] = archives.pop("python314.zip")
    interpreter = read_tree(pyodide, "pyodide*.mjs") | read_tree(pyodide, "*.wasm")
    return (
        archives
        | under("pyodide", interpreter | _offer_micropip(pyodide, wheels["micropip"]))
        | under("pyscript", read_tree(pyscript / "dist", "*.js") | read_tree(pyscript, "LICENSE"))
    )


def _without_clients(sdk: Files) -> Files:
    importers = ["stellar_sdk/__init__.py", "stellar_sdk/exceptions.py"]
    return sdk | {name: _SDK_CLIENT_IMPORT.sub(b"pass", sdk[name]) for name in importers}


def _with_few_locales(files: Files) -> Files:
    return {
        name: content
        for name, content in files.items()
        if not name.startswith("babel/locale-data/") or Path(name).stem in _LOCALES
    }


def _offer_micropip(pyodide: Path, wheel: Path) -> Files:
    """Pyodide's list of packages that it loads on demand, cut down to the one that the site holds."""
    lock = json.loads((pyodide / "pyodide-lock.json").read_bytes())
    content = wheel.read_bytes()
    served = {
        "file_name": wheel.name,
        "version": wheel.name.split("-")[1],
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    lock["packages"] = {"micropip": lock["packages"]["micropip"] | served}
    return {"pyodide-lock.json": json.dumps(lock).encode(), wheel.name: content}
