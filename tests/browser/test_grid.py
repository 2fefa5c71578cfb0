"""A table's rows, when its list is replaced in the middle of a drawing."""

from support.app_tab import AppTab

_ROWS_AFTER_EACH_LIST = """
import asyncio
from starwheel.ui.dom import document, el
from starwheel.ui.grid import Grid

scroller = el("div", el("table", el("tbody")))
scroller.style.cssText = "height: 400px; --row: 40px"
document.body.append(scroller)
grid = Grid(scroller, "run-row", lambda row, key: None)  # As when the run is no longer listed.
while not grid.reach:
    await asyncio.sleep(0.01)
counts = []
for keys in ([1, 2, 3], [1, 2, 3], [4]):
    await grid.show(keys)
    counts.append(scroller.querySelectorAll("tr").length)
counts
"""


def test_a_row_that_was_never_painted_is_not_left_behind(chromium, server):
    assert AppTab(chromium.open(server.url)).python(_ROWS_AFTER_EACH_LIST) == [3, 3, 1]
