"""Builds the engine with cargo, once per user and version of its sources."""

import asyncio
import contextlib
import json
import os
import shutil
import signal
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from filelock import AsyncFileLock

from starwheel.errors import Refused

CRATE = Path(__file__).parent / "crate"
PROGRAM = "starwheel-engine"

Progress = Callable[[str], None]


async def ensure_engine(cache_dir: Path, progress: Progress) -> Path:
    """Return the engine's path, building it first if this user has not yet."""
    home = cache_dir.resolve() / "sandbox"
    sources = _read_sources()
    version = sha256(json.dumps(sources).encode()).hexdigest()[:16]
    program = home / f"{PROGRAM}-{version}"
    if program.exists():
        return program
    if not shutil.which("cargo"):
        raise Refused(
            "The sandbox is built with Rust's cargo, which is not installed. "
            "Install Rust (see rustup.rs) and start again, or choose another network."
        )
    home.mkdir(parents=True, exist_ok=True)
    lock = AsyncFileLock(home / "build.lock", run_in_executor=False)
    progress("Preparing to build the sandbox, after any other build of it has finished.")
    async with lock:
        if not program.exists():
            (await _build(home, sources, progress)).replace(program)
    return program


def _read_sources() -> dict[str, str]:
    names = ["Cargo.toml", "pins.lock", *sorted(f"src/{path.name}" for path in CRATE.glob("src/*.rs"))]
    return {name: (CRATE / name).read_text("utf-8") for name in names}


async def _build(home: Path, sources: dict[str, str], progress: Progress) -> Path:
    # Cargo writes beside the manifest, and the installed package may be read-only.
    crate = home / "crate"
    (crate / "src").mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        (crate / name).write_text(text, "utf-8")

    # pins.lock is a Cargo.lock less the registry's address, which cargo supplies.
    metadata = json.loads(await _cargo(crate, ["metadata", "--no-deps", "--format-version=1"]))
    registry = metadata["packages"][0]["dependencies"][0]["source"]
    pins = sources["pins.lock"].replace("\nchecksum = ", f'\nsource = "{registry}"\nchecksum = ')
    (crate / "Cargo.lock").write_text(pins, "utf-8")

    compiled = 0

    def count(line: str) -> None:
        nonlocal compiled
        if line.split()[:1] == ["Compiling"]:
            compiled += 1
            if compiled % 20 == 0:
                progress(f"Building the sandbox, which happens once: {compiled} crates so far.")

    progress("Building the sandbox, which happens once and takes a few minutes.")
    target = home / "target"
    await _cargo(crate, ["build", "--release", "--locked", f"--target-dir={target}"], count)
    return target / "release" / PROGRAM


async def _cargo(crate: Path, arguments: list[str], watch: Progress = lambda line: None) -> bytes:
    """Run cargo and return its output. `watch` sees each line of its log."""
    cargo = await asyncio.create_subprocess_exec(
        *("cargo", "--color=never", *arguments),
        cwd=crate,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        limit=1 << 24,
        start_new_session=True,  # so that its compilers can be stopped with it
    )
    assert cargo.stdout and cargo.stderr
    log = []
    try:
        async for line in cargo.stderr:
            log.append(line.decode(errors="replace"))
            watch(log[-1])
        output = await cargo.stdout.read()
        await cargo.wait()
    finally:
        if cargo.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(cargo.pid, signal.SIGKILL)
            await cargo.communicate()
    if cargo.returncode:
        log_file = crate.parent / "build.log"
        log_file.write_text("".join(log), "utf-8")
        cause = next((line.strip() for line in log if line.startswith("error")), "it was stopped")
        raise Refused(
            f"Cargo could not build the sandbox ({cause}). It needs a current Rust, a C linker and, "
            f"the first time, a network connection. The whole log is in {log_file}."
        )
    return output
