// Run by Node in a folder of Python sources: writes a .pyc beside each, made by Pyodide's own compiler.
import { pathToFileURL } from "node:url";

const [pyodideFolder, stdLibURL] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${pyodideFolder}/pyodide.mjs`));
const pyodide = await loadPyodide({ stdLibURL, env: { PYTHONHASHSEED: "0" } });
pyodide.mountNodeFS("/sources", process.cwd());
process.exitCode = pyodide.runPython(`
import sys
from pathlib import Path
from py_compile import PycInvalidationMode, compile

def compiled(path):
    name = f"/lib/{path.relative_to('/sources')}"
    return compile(path, f"{path}c", name, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)

failed = not all(map(compiled, sorted(Path("/sources").rglob("*.py"))))
sys.stderr.flush()
int(failed)
`);
