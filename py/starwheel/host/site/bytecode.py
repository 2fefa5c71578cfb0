"""Compiles Python for the browser, with the pinned Pyodide running under Node.

Compiling is most of what an import costs in WebAssembly, and bytecode belongs to one Python version.
"""

import tempfile
from pathlib import Path

from starwheel.host.site.downloads import PYODIDE, node_tool, run
from starwheel.host.site.files import Files, read_tree, write_tree

SCRIPT = Path(__file__).with_name("compile.mjs")


def compiled(archives: dict[str, Files], stdlib: Path) -> dict[str, Files]:
    """Returns each archive with its .py files replaced by .pyc files.

    Tracebacks name a module as /lib/ARCHIVE/PATH, which is where the browser finds it.
    `stdlib` is the standard library that the compiler itself starts from.
    """
    with tempfile.TemporaryDirectory() as scratch:
        for name, files in archives.items():
            write_tree({path: files[path] for path in files if path.endswith(".py")}, Path(scratch, name))
        command = [node_tool("node"), str(SCRIPT), str(PYODIDE.unpacked()), str(stdlib)]
        run(command, Path(scratch), "compile Python for the browser")
        return {
            name: read_tree(Path(scratch, name), "**/*.pyc")
            | {path: files[path] for path in files if not path.endswith(".py")}
            for name, files in archives.items()
        }
