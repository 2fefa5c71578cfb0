"""The spreadsheet worker's entry. It calls what the page asks for, and both sides speak pickle."""

import pickle
import sys
from typing import Any
from zipfile import ZipFile

import js
from pyodide.ffi import to_js

from starwheel.errors import Refused
from starwheel.interop import listen

# Babel opens its data as plain files.
ZipFile("/lib/sheets.zip").extractall("/lib/sheets")
sys.path.insert(0, "/lib/sheets")


def answer(event: Any) -> None:
    function, *args = (pickle.loads(part.to_bytes()) for part in event.data)
    try:
        result = function(*args)
    except Refused as refusal:
        result = refusal
    event.ports[0].postMessage(to_js(pickle.dumps(result)))


listen(js.self, "message", answer)
js.postMessage("ready")
