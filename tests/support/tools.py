"""Programs and JavaScript libraries that the tests and the benchmark use, fetched when first needed."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from starwheel.host import paths
from starwheel.host.sandbox.build import ensure_engine
from starwheel.host.site import runtime
from starwheel.host.site.cache import cached
from starwheel.host.site.downloads import PYODIDE, PYSCRIPT, node_tool, run
from starwheel.host.site.files import fingerprint, read_tree, write_tree


def prepare():
    """Fetches everything now, so that no test needs the network."""
    for need in (
        chromium,
        firefox,
        nginx,
        postgresql,
        promtool,
        systemd_analyze,
        openssl,
        _node_modules,
        wheelhouse,
        runtime.folder,
    ):
        need()
    asyncio.run(ensure_engine(paths.CACHE, print))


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


def _node_modules():
    manifest = read_tree(Path(__file__).with_name("npm"), "package*.json")

    def install(folder):
        write_tree(manifest, folder)
        run([node_tool("npm"), "ci", "--ignore-scripts", "--no-audit"], folder, "fetch the test tools")
        run([node_tool("npm"), "run", "bundle"], folder, "bundle worker-timers")

    return cached("test-tools", fingerprint(manifest), install) / "node_modules"


def axe():
    """A classic script that defines `axe`."""
    return _node_modules() / "axe-core/axe.min.js"


def croner():
    """An ES module that exports `Cron`."""
    return _node_modules() / "croner/dist/croner.js"


def worker_timers():
    """An ES module that exports `setTimeout` and its kin. It starts its worker from a blob: URL."""
    return _node_modules().with_name("worker-timers.js")


def bare_pyodide():
    """The folder of pyodide.mjs as published, without our bytecode."""
    return PYODIDE.unpacked()


def bare_pyscript():
    """The folder of core.js as published."""
    return PYSCRIPT.unpacked() / "dist"


def chromium():
    return _program("chromium", "chromium", "chromium-browser", "google-chrome")


def firefox():
    return _program("firefox-esr", "firefox-esr", "firefox")


def nginx():
    return _program("nginx-light", "nginx", "/usr/sbin/nginx")


def postgresql():
    """The folder of the server's programs, which Debian leaves off the PATH."""
    _program("postgresql", "pg_createcluster", "initdb")
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return Path(debians[-1] if debians else shutil.which("initdb")).parent


def promtool():
    return _program("prometheus", "promtool")


def systemd_analyze():
    return _program("systemd", "systemd-analyze")


def openssl():
    return _program("openssl", "openssl")


def _program(package, *names):
    for name in names:
        if path := shutil.which(name):
            return path
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        sys.exit(f"The tests need {package} on PATH. On Debian: sudo apt-get install {package}")
    print(f"Installing {package}...", file=sys.stderr)
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for action in (["update"], ["install", "--yes", "--no-install-recommends", package]):
        subprocess.run(["apt-get", "-qq", *action], env=env, check=True, stdout=subprocess.DEVNULL)
    return next(filter(None, map(shutil.which, names)))
