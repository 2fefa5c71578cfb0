// Boots Pyodide in a worker, and runs the Python file that the worker is named after.
import { appUrl, download, downloadPackages, forgoStackSwitching, installPackages, runtimeUrl } from "./packages.js";
import { postJson } from "./post.js";

self.postJson = postJson;

async function boot(name) {
  forgoStackSwitching();
  const [pyodide, archives, entry] = await Promise.all([
    import(runtimeUrl("pyodide/pyodide.mjs")).then(({ loadPyodide }) => loadPyodide()),
    downloadPackages(name),
    download(appUrl(`worker/${name}.py`)),
  ]);
  installPackages(pyodide, archives);
  await pyodide.runPythonAsync(new TextDecoder().decode(entry.bytes), { filename: `worker/${name}.py` });
}

// A rejected promise would stay in this thread. A reported error becomes the Worker's error event.
boot(self.name).catch((error) => reportError(error));
