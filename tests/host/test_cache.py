import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from starwheel.errors import Refused
from starwheel.host import paths
from starwheel.host.site import downloads
from starwheel.host.site.cache import cached


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "CACHE", tmp_path / "cache")


def fill(folder):
    (folder / "done").touch()


def test_builders_that_race_share_one_build():
    builds = []

    def slow(folder):
        builds.append(folder)
        time.sleep(0.1)
        fill(folder)

    with ThreadPoolExecutor() as pool:
        complete = list(pool.map(lambda _: (cached("kind", "key", slow) / "done").exists(), range(4)))
    assert complete == [True] * 4
    assert len(builds) == 1


def test_a_build_that_was_cut_off_is_not_used():
    def cut_off(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("kind", "key", cut_off)
    assert [path.name for path in cached("kind", "key", fill).iterdir()] == ["done"]


def test_the_least_recently_used_entry_goes():
    for key in "abac":
        entry = cached("kind", key, fill, keep=2)
        time.sleep(0.02)  # file times are coarse
    assert sorted(path.name for path in entry.parent.iterdir()) == ["a", "c"]


def test_a_download_with_another_hash_is_refused(tmp_path, monkeypatch):
    npm = tmp_path / "npm"
    npm.write_text("#!/bin/sh\necho something else > pyodide.tgz\n")
    npm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match="does not match its pinned hash"):
        downloads.PYODIDE.unpacked()


def test_the_browser_the_server_and_the_tests_use_the_same_versions():
    def pins(path):
        return set(re.findall(r"^[\w.-]+==[\w.]+", path.read_text(), re.MULTILINE))

    run, dev = (pins(paths.SOURCES / "locks" / name) for name in ("run.txt", "dev.txt"))
    assert {pin.partition("==")[0] for pin in pins(downloads.WHEEL_PINS) - run} == {"micropip"}
    assert run < dev
