"""Runs first in each of the browser's interpreters, where every module is bytecode in a zip.

To learn a module's file name, zipimport reads and unmarshals it, and then does so again to run it.
"""

from zipimport import zipimporter


def _get_filename(self: zipimporter, fullname: str) -> str:
    path = f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}"
    return f"{path}/__init__.pyc" if self.is_package(fullname) else f"{path}.pyc"


zipimporter.get_filename = _get_filename  # type: ignore[method-assign]
