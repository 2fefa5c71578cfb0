"""The Python in the manual and in examples/ runs, and does what the text says."""

import re
from pathlib import Path

import pytest

from starwheel.apps import registry
from support.world import DAY, HOUR, SECOND, World, virtual

ROOT = Path(__file__).parents[2]


def blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


EXAMPLES = [
    *zip(
        blocks("docs/python-api.md"),
        [DAY + HOUR, DAY + 3 * HOUR],
        [["m1 1", "m1 1"], ["warm-up True", "nightly False", "nightly False"]],
        strict=True,
    ),
    (
        (ROOT / "examples/handlers.py").read_text(encoding="utf-8"),
        30 * SECOND,
        ["m1 at 1798761600 has been recorded 1 time(s): ab"],
    ),
]


@pytest.mark.parametrize(("source", "duration", "printed"), EXAMPLES, ids=["task", "cron", "handlers.py"])
@virtual
async def test_example(source, duration, printed, monkeypatch):
    lines = []

    def load_file(page_apps):
        monkeypatch.setattr(registry, "APPS", page_apps)
        text = source.replace("datetime.now(UTC)", str(world.now()))
        exec(text, {"print": lambda *values: lines.append(" ".join(map(str, values)))})

    world = World(load_file)
    for _ in range(2):
        await world.load()
        await world.run(duration / 2)
    assert lines == printed
