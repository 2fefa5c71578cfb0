"""Copies the history out of IndexedDB before its bound drops anything."""

import json

from soak.reconcile import is_unresolved
from soak.workload import APP
from starwheel.model.tables import calls_of, run_id_of
from support.records import flat_runs

_READ = """new Promise((resolve) => {
    indexedDB.open("starwheel").onsuccess = ({target: {result: database}}) => {
        const reading = database.transaction(["runs", "calls"]);
        const runs = reading.objectStore("runs"), calls = reading.objectStore("calls");
        const requests = REQUESTS;
        reading.oncomplete = () => resolve(requests.map((request) => request.result));
        database.close();
    };
})"""


class Harvest:
    def __init__(self):
        self.stored = set()  # The keys that IndexedDB held at the last look.
        self._runs = {}
        self._final = set()

    @property
    def runs(self):
        return [run for run in self._runs.values() if run["app"] == APP]

    @property
    def history_is_full(self):
        """Both runs with calls and runs without have been dropped from it."""
        dropped = (run for key, run in self._runs.items() if key not in self.stored)
        return len({"calls" in run for run in dropped if run["state"] == "succeeded"}) == 2

    def gather(self, page):
        """Reads only the records that are new, or that still had a call out."""
        [keys] = page.tab.evaluate(_READ.replace("REQUESTS", "[runs.getAllKeys()]"))
        self.stored = set(keys)
        wanted = [[key, *calls_of(run_id_of(key))[:2]] for key in self.stored - self._final]
        each = "([key, ...range]) => [runs.get(key), calls.getAll(IDBKeyRange.bound(...range))]"
        found = page.tab.evaluate(_READ.replace("REQUESTS", f"{json.dumps(wanted)}.flatMap({each})"))
        for (key, *_), record, calls in zip(wanted, found[::2], found[1::2], strict=True):
            if record:  # Otherwise it was dropped between the two reads.
                [run] = flat_runs([record["text"]], calls)
                self._runs[key] = run
                if not is_unresolved(run):
                    self._final.add(key)
