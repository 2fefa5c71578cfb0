// Starts PyScript and the wheel worker, and says why if the page cannot run.
import { onDemand } from "../worker/asking.js";
import {
  appUrl, download, downloadPackages, forgoStackSwitching, installPackages, runtimeUrl,
} from "../worker/packages.js";
import { crashes, halted, reloadOnFatalError } from "./crash.js";

const settings = JSON.parse(document.querySelector('meta[name="starwheel"]').content);
document.documentElement.dataset.home = settings.service ? "service" : "tab";

/** `ready` resolves when the worker's Python is listening, and rejects if it fails before that. */
function startWorker(name) {
  const worker = new Worker(appUrl("worker/boot.js"), { type: "module", name });
  worker.ready = new Promise((resolve, reject) => {
    worker.addEventListener("message", () => resolve(), { once: true }); // its first message is "ready"
    worker.addEventListener("error", (event) => {
      reject(new Error(event.message || `The ${name} worker could not be loaded`));
    });
  });
  worker.ready.catch(() => {}); // the page's Python may ask only later
  return worker;
}

function fail(reason) {
  const status = document.getElementById("boot-status");
  // Without it, the dashboard has taken over. Of several failures, the first is the cause.
  if (!status || "failed" in status.dataset) return;
  status.textContent = `Starwheel cannot run. ${reason}`;
  status.setAttribute("role", "alert");
  status.dataset.failed = "";
  status.hidden = false;
}

function obstacle() {
  if (!isSecureContext) {
    return "It needs a secure context for its keys and locks: open it over https, or at 127.0.0.1.";
  }
  if (top !== self) return "It holds keys, so it does not run inside another page's frame.";
  if (!globalThis.WebAssembly) return "This browser has WebAssembly turned off.";
  if (halted()) {
    return "Python has crashed again and again, and no stored job is to blame. "
      + "Look for endless recursion in the handlers file, then reload.";
  }
}

async function installHandlers(pyodide, { name, bytes }) {
  pyodide.FS.writeFile(`${pyodide.FS.cwd()}/${name}`, bytes);
  if (new TextDecoder().decode(bytes).includes("micropip")) await pyodide.loadPackage("micropip");
}

async function startPython() {
  forgoStackSwitching();
  const downloads = Promise.all([downloadPackages("page"), settings.handlers && download(settings.handlers)]);
  // PyScript would ask for these only at the end of its own chain of imports.
  for (const name of ["pyodide.mjs", "pyodide.asm.mjs"]) import(runtimeUrl(`pyodide/${name}`)).catch(() => {});
  const { hooks } = await import(runtimeUrl("pyscript/core.js"));
  hooks.main.onReady.add(async ({ interpreter, io }) => {
    reloadOnFatalError(interpreter);
    // PyScript hands an exception from py/main.py to stderr, and goes on.
    io.stderr = (output) => (output instanceof Error ? crash(output) : console.error(output));
    // Not sooner: two interpreters that boot side by side slow each other, and the page can poll meanwhile.
    if (crossOriginIsolated && !settings.service) starwheel.wheelWorker = startWorker("wheel");
    const [archives, handlers] = await downloads;
    installPackages(interpreter, archives);
    if (handlers) await installHandlers(interpreter, handlers);
  });
}

function crash(error) {
  fail(error.message);
  reportError(error);
}

const reason = obstacle();
if (reason) {
  fail(reason);
} else {
  window.starwheel = {
    site: { ...settings, handlers: Boolean(settings.handlers) },
    url: appUrl,
    startWorker,
    askSheetsWorker: onDemand(() => startWorker("sheets")),
    crashes,
  };
  // PyScript starts Pyodide in promises that nobody awaits.
  const failBoot = (event) => fail(event.reason?.message ?? event.reason);
  addEventListener("unhandledrejection", failBoot);
  addEventListener("py:ready", () => removeEventListener("unhandledrejection", failBoot));
  startPython();
}
