"""Pinned, hash-checked packages, fetched through the user's own npm and pip."""

import base64
import hashlib
import logging
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host.site.cache import cached
from starwheel.host.site.files import fingerprint

log = logging.getLogger(__name__)

WHEEL_PINS = Path(__file__).with_name("wheels.txt")


@dataclass(frozen=True)
class NpmPackage:
    name: str
    version: str
    integrity: str

    def unpacked(self) -> Path:
        """The package's folder, exactly as published."""
        kind = "npm-" + self.name.lstrip("@").replace("/", "-")
        return cached(kind, fingerprint({self.version: self.integrity.encode()}), self._fetch) / "package"

    def _fetch(self, folder: Path) -> None:
        spec = f"{self.name}@{self.version}"
        log.info("Downloading %s...", spec)
        run([node_tool("npm"), "pack", "--ignore-scripts", spec], folder, f"download {spec}")
        [tarball] = folder.iterdir()
        found = "sha512-" + base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
        if found != self.integrity:
            raise Refused(f"npm's {spec} does not match its pinned hash, so it was not used")
        with tarfile.open(tarball) as archive:
            archive.extractall(folder)  # every byte of it is pinned
        tarball.unlink()


PYODIDE = NpmPackage(
    "pyodide",
    "314.0.8",
    "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ==",
)
PYSCRIPT = NpmPackage(
    "@pyscript/core",
    "0.7.31",
    "sha512-GqM1aonc1N4RTkNZ1zJ8jJk8+i2cqeztZslPsAiQtn+wHHkUX9Z1FgIg4HjCvhBylB68UKmbTVTzOobpgPIMVQ==",
)


def wheels() -> dict[str, Path]:
    """The wheels of wheels.txt, by the distribution name that starts each file's name."""

    def fetch(folder: Path) -> None:
        log.info("Downloading the browser's Python packages...")
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--require-hashes"]
        pure = ["--only-binary=:all:", "--platform=any", "--python-version=3.14"]
        run([*pip, *pure, "-r", str(WHEEL_PINS)], folder, "download the browser's Python packages")

    folder = cached("wheels", fingerprint({"pins": WHEEL_PINS.read_bytes()}), fetch)
    return {wheel.name.partition("-")[0]: wheel for wheel in folder.glob("*.whl")}


def node_tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise Refused(
            f"{name} is not on PATH. Starwheel uses it to prepare the browser's Python: "
            "install Node.js 18 or later, with npm, and run this again."
        )
    return path


def run(command: list[str], folder: Path, purpose: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Refused(f"could not {purpose}:\n{done.stderr.strip()[-2000:]}")
