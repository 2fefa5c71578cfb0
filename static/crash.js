// After a fatal error no Python can run, so this leaves a note of the job to blame and reloads the page.
// That gives up the lead. py/starwheel/browser/aftermath.py reads the note, in whichever tab leads next.

const RECENT = "starwheel-crashes"; // The times of those that holding back a job has not explained.
const RECENT_MS = 5 * 60_000;
const MOST_RECENT = 3;
const HALTED = "#halted";

let watched;

/** What the page's Python calls. */
export const crashes = {
  watch(breadcrumb, database) {
    watched = { breadcrumb, database };
  },
  explained: () => localStorage.removeItem(RECENT),
};

/** Whether this load must not start Python, since it would only crash again. The next load tries. */
export function halted() {
  if (location.hash !== HALTED) return false;
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

export function reloadOnFatalError(pyodide) {
  let crashed = false;
  // It is added before Python's own listener, whose warning nobody may be there to answer.
  addEventListener("beforeunload", (event) => crashed && event.stopImmediatePropagation());
  pyodide._api.on_fatal = () => {
    crashed = true;
    noteBlame(pyodide._module.HEAP32).finally(reload);
  };
}

async function noteBlame(memory) {
  if (!watched) return;
  const { breadcrumb, database } = watched;
  const job = memory[breadcrumb / memory.BYTES_PER_ELEMENT];
  const transaction = database.transaction("notes", "readwrite", { durability: "strict" });
  if (job) transaction.objectStore("notes").put(String(job), "crashed");
  database.close(); // What is left of Python must write nothing more.
  await new Promise((resolve) => (transaction.oncomplete = transaction.onabort = resolve));
}

function reload() {
  if (!mayTryAgain()) history.replaceState(null, "", HALTED);
  location.reload();
}

function mayTryAgain() {
  try {
    const now = Date.now();
    const recent = JSON.parse(localStorage.getItem(RECENT) ?? "[]").filter((at) => Math.abs(now - at) < RECENT_MS);
    localStorage.setItem(RECENT, JSON.stringify([...recent, now]));
    return recent.length + 1 < MOST_RECENT;
  } catch {
    return false; // With no way to count them, the reloads might never end.
  }
}
