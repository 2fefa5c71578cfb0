#!/usr/bin/env python3
"""Runs Starwheel from a checkout, in an environment that it sets up under .cache/.

python3 serve.py [OPTIONS]       the same as `starwheel serve`
python3 serve.py COMMAND ...     any `starwheel` command
python3 serve.py test ...        every check; the arguments go to pytest
python3 serve.py bench ...       the benchmark
python3 serve.py soak ...        the soak test
python3 serve.py simulate ...    the simulations, on fresh seeds
python3 serve.py fuzz ...        the parsers, on damaged input
"""

import hashlib
import os
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
DEVELOPER_COMMANDS = {
    "test": "support.suite",
    "bench": "bench",
    "soak": "soak",
    "simulate": "stress.simulate",
    "fuzz": "stress.fuzz",
}


def environment(name: str) -> Path:
    """Returns the interpreter of a virtual environment that holds exactly locks/NAME.txt."""
    lock = ROOT / "locks" / f"{name}.txt"
    key = hashlib.sha256(lock.read_bytes() + f"{sys.version}{sys.base_prefix}".encode()).hexdigest()
    home = ROOT / ".cache" / f"{name}-{key[:12]}"
    if not home.exists():
        print(f"Installing Python packages into {home} (first run only)...", file=sys.stderr)
        home.parent.mkdir(exist_ok=True)
        # Built aside and renamed, so that an interrupted install is never taken for a finished one.
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            draft = Path(scratch, "venv")
            install(lock, draft)
            try:
                draft.rename(home)
            except OSError:
                if not home.exists():  # otherwise another start finished first
                    raise
    return home / PYTHON


def install(lock: Path, home: Path) -> None:
    venv.create(home, with_pip=True, symlinks=os.name != "nt")
    pip = [str(home / PYTHON), "-m", "pip", "--disable-pip-version-check"]
    if subprocess.call([*pip, "install", "--quiet", "--require-hashes", "-r", str(lock)], stdout=sys.stderr):
        sys.exit("pip could not install Starwheel's packages; its message is above.")


def main(args: "list[str]") -> None:
    if args and args[0] in DEVELOPER_COMMANDS:
        python, roots = environment("dev"), ["py", "tests"]
        args = [DEVELOPER_COMMANDS[args[0]], *args[1:]]
    else:
        python, roots = environment("run"), ["py"]
        names_command = args and not args[0].startswith("-")
        args = ["starwheel", *args] if names_command else ["starwheel", "serve", *args]
    os.environ["PYTHONPATH"] = os.pathsep.join(str(ROOT / root) for root in roots)
    command = [str(python), "-P", "-m", *args]
    if os.name == "nt":  # has no real exec; Ctrl-C reaches the child by itself
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    os.execv(python, command)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Starwheel needs Python 3.11 or later.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
