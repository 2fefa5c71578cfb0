"""Copies the history out of IndexedDB before its bound drops anything."""

import json

from soak.reconcile import is_unresolved
from soak.workload import APP

_READ = """new Promise((resolve) => {
    indexedDB.open("starwheel").onsuccess = ({target: {result: database}}) => {
        const table = database.transaction("history").objectStore("history");
        const requests = REQUESTS;
        table.transaction.oncomplete = () => resolve(requests.map((request) => request.result));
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

    def gather(self, station):
        """Reads only the records that are new, or that still had a call out."""
        [keys] = station.tab.evaluate(_READ.replace("REQUESTS", "[table.getAllKeys()]"))
        self.stored = set(keys)
        wanted = list(self.stored - self._final)
        requests = f"{json.dumps(wanted)}.map((key) => table.get(key))"
        self.keep(zip(wanted, station.tab.evaluate(_READ.replace("REQUESTS", requests)), strict=True))

    def keep(self, records):
        for key, text in records:
            if text:  # Otherwise it was dropped between the two reads.
                run = self._runs[key] = json.loads(text)
                if not is_unresolved(run):
                    self._final.add(key)
