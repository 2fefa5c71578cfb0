"""Browsers and JavaScript libraries that the tests and the benchmark use, fetched when first needed."""

import os
import shutil
import subprocess
import sys

from starwheel.host import paths
from starwheel.host.site import runtime
from starwheel.host.site.cache import cached
from starwheel.host.site.downloads import PYODIDE, PYSCRIPT, NpmPackage, run
from starwheel.host.site.files import fingerprint

_AXE = NpmPackage(
    "axe-core",
    "4.14.1",
    "sha512-FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ==",
)
_CRONER = NpmPackage(
    "croner",
    "11.2.0",
    "sha512-+Aq6/3KuXdJLKVS7sjykUMyqgfIOogCJwcaqhB/6QU/toTrOnEWNhr5EPblhms5Wx+rlOr63N9m7al6lQR0NrQ==",
)
_WORKER_TIMERS = NpmPackage(
    "worker-timers",
    "8.0.36",
    "sha512-wItYRUt2Mgkhiy2usQ72CdhPhItozKVJpD5AlZLi6kOYg1FkwuDwoXeo4r8saFqBUfIXVQ+rYBVzVOJ2WKfRtA==",
)


def prepare():
    """Fetches everything now, so that no test needs the network."""
    for need in (chromium, firefox, axe, croner, worker_timers, wheelhouse, runtime.folder):
        need()


def wheelhouse():
    """A folder from which pip can build and install Starwheel with no index."""
    locks = [paths.SOURCES / "locks" / name for name in ("run.txt", "build.txt")]

    def fetch(folder):
        for lock in locks:
            run(
                [sys.executable, "-m", "pip", "download", "--require-hashes", "-r", lock],
                folder,
                "fetch wheels",
            )

    return cached(
        "wheelhouse", fingerprint({sys.version: b"".join(lock.read_bytes() for lock in locks)}), fetch
    )


def axe():
    """A classic script that defines `axe`."""
    return _AXE.unpacked() / "axe.min.js"


def croner():
    """An ES module that exports `Cron`."""
    return _CRONER.unpacked() / "dist" / "croner.js"


def worker_timers():
    return _WORKER_TIMERS.unpacked() / "build/es5/bundle.js"


def bare_pyodide():
    """The folder of pyodide.mjs as published, without our bytecode."""
    return PYODIDE.unpacked()


def bare_pyscript():
    """The folder of core.js as published."""
    return PYSCRIPT.unpacked() / "dist"


def chromium():
    return _browser("chromium", "chromium-browser", "google-chrome")


def firefox():
    return _browser("firefox-esr", "firefox")


def _browser(package, *other_names):
    for name in (package, *other_names):
        if path := shutil.which(name):
            return path
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        sys.exit(f"The tests need {package} on PATH. On Debian: sudo apt-get install {package}")
    print(f"Installing {package}...", file=sys.stderr)
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for action in (["update"], ["install", "--yes", "--no-install-recommends", package]):
        subprocess.run(["apt-get", "-qq", *action], env=env, check=True, stdout=subprocess.DEVNULL)
    return shutil.which(package)
