"""The Python in the manual and in examples/ runs, and does what the text says."""

import re

import pytest

from starwheel.apps import registry
from support.world import DAY, HOUR, SECOND, World, virtual


def source_of(root, example):
    """A file, or the number of a block in the API's page."""
    if isinstance(example, str):
        return (root / example).read_text(encoding="utf-8")
    page = (root / "docs/python-api.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(blocks) == 2
    return blocks[example]


EXAMPLES = {
    "task": (0, DAY + HOUR, ["m1 1", "m1 1"]),
    "cron": (1, DAY + 3 * HOUR, ["warm-up True", "nightly False", "nightly False"]),
    "handlers.py": (
        "examples/handlers.py",
        30 * SECOND,
        ["m1 at 1798761600 has been recorded 1 time(s): ab"],
    ),
}


@pytest.mark.parametrize(("example", "duration", "printed"), EXAMPLES.values(), ids=EXAMPLES)
@virtual
async def test_example(manual, example, duration, printed, monkeypatch):
    source, lines = source_of(manual, example), []

    def load_file(page_apps):
        monkeypatch.setattr(registry, "APPS", page_apps)
        text = source.replace("datetime.now(UTC)", str(world.now()))
        exec(text, {"print": lambda *values: lines.append(" ".join(map(str, values)))})

    world = World(load_file)
    for _ in range(2):
        await world.load()
        await world.run(duration / 2)
    assert lines == printed
