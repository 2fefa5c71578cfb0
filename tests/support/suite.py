"""`python3 serve.py test`: fetches what the tests need, then runs every check. Arguments go to pytest."""

import logging
import os
import subprocess
import sys

from starwheel.errors import Refused
from support import released, tools
from support.server import ROOT

CHECKS = {
    "ruff check": ["-m", "ruff", "check"],
    "ruff format": ["-m", "ruff", "format", "--check"],
    "mypy": ["-m", "mypy"],
    "import-linter": [
        "-c",
        "from importlinter.cli import lint_imports_command as run; run()",
        "--no-cache",
        "--no-logo",
    ],
    "pytest": ["-m", "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:]],
}


def main():
    logging.basicConfig(format="%(message)s")
    logging.getLogger("starwheel").setLevel(logging.INFO)
    os.chdir(ROOT)
    try:
        tools.prepare()
        released.prepare()
    except Refused as refusal:
        sys.exit(str(refusal))
    failed = []
    for name, arguments in CHECKS.items():
        print(f"\n== {name}", flush=True)
        if subprocess.call([sys.executable, "-P", *arguments]):
            failed.append(name)
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}")
    print("\nEvery check passed.")


if __name__ == "__main__":
    main()
