"""What a Chromium tab of Starwheel holds in memory. It pauses the page, so never measure beside a timing."""

from pathlib import PurePosixPath

import psutil

# Frozen objects are alive too, but `get_objects` leaves them out.
_PYTHON = """
import gc, pyodide_js
gc.collect()
alive = len(gc.get_objects()) + gc.get_freeze_count()
{"python_objects": alive, "wasm_heap": pyodide_js._module.HEAP8.length}
"""


def measure(page):
    """A flat dict of `python_objects`, then bytes: `wasm_heap`, `js_heap_page`, `js_heap_wheel`,
    `js_heap_soroban`, `js_heap_alarm` and `renderer_resident`, which includes the workers.

    Needs PYTHON_DOOR among the handlers. A worker that is not running has no entry.
    """
    tab = page.tab
    sizes = page.python(_PYTHON)
    for name, session in ({"page": tab.session} | _workers(tab)).items():
        sizes[f"js_heap_{name}"] = _live_js_heap(tab.browser, session)
    sizes["renderer_resident"] = psutil.Process(_renderer_pid(tab)).memory_info().rss
    return sizes


def _live_js_heap(browser, session):
    # `collectGarbage` waits for the event loop, to which the wheel worker never returns.
    # Ending a sampling collects on the spot.
    browser.call("HeapProfiler.startSampling", session)
    browser.call("HeapProfiler.stopSampling", session)
    return browser.call("Runtime.getHeapUsage", session)["usedSize"]


def _workers(tab):
    """Each worker's CDP session, by name. They stay open: the wheel worker answers no second one."""
    tab.call("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True)
    gone = {event["sessionId"] for event in _events(tab, "Target.detachedFromTarget")}
    return {
        PurePosixPath(event["targetInfo"]["title"]).stem: event["sessionId"]  # Its name, or else its URL.
        for event in _events(tab, "Target.attachedToTarget")
        if event["sessionId"] not in gone
    }


def _renderer_pid(tab):
    """CDP names a tab's process only at the start of a trace."""
    with tab.trace("disabled-by-default-devtools.timeline") as trace:
        pass
    [start] = [event for event in trace if event["name"] == "TracingStartedInBrowser"]
    return start["args"]["data"]["frames"][0]["processId"]


def _events(tab, name):
    return [params for method, params in tab.events if method == name]
