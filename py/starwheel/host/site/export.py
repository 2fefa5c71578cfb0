"""Writes the site into a folder that may hold an earlier build, and other people's files."""

import contextlib
import hashlib
import json
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host.site import hosts
from starwheel.host.site.assemble import INDEX
from starwheel.host.site.files import Files, write_tree

#: Lists the last two builds, newest first, each as file name to SHA-256. A file is ours only
#: while it still has the content that we wrote.
RECORD = ".starwheel-build.json"
FORMAT = 1

Build = dict[str, str]


def write(site: Files, folder: Path) -> None:
    try:
        _write(hosts.configuration() | site, folder)
    except OSError as error:
        raise Refused(f"cannot write the site to {folder}: {error.strerror}") from error


def _write(files: Files, folder: Path) -> None:
    build = {name: _digest(content) for name, content in files.items()}
    earlier = [other for other in _earlier_builds(folder) if other != build]
    for name in files:
        if (folder / name).exists() and not _is_ours(folder, name, [build, *earlier]):
            raise Refused(
                f"{folder / name} is not as `starwheel build` wrote it, and would be overwritten. "
                "Move it away, or build into another folder."
            )

    # The previous build stays: a tab that is still open may need it to restart a worker.
    kept = [build, *earlier[:1]]
    write_tree({name: content for name, content in files.items() if name != INDEX}, folder)
    # The index goes last, when all that it names is there.
    record = json.dumps({"format": FORMAT, "builds": kept}, indent=1).encode()
    write_tree({RECORD: record, INDEX: files[INDEX]}, folder)
    for name in set().union(*earlier).difference(*kept):
        if _is_ours(folder, name, earlier):
            _remove(folder, name)


def _earlier_builds(folder: Path) -> list[Build]:
    if not (folder / RECORD).exists():
        return []
    with contextlib.suppress(TypeError, ValueError):
        match json.loads((folder / RECORD).read_bytes()):
            case {"format": version, "builds": list(builds)} if version == FORMAT:
                return [dict(build) for build in builds]
    raise Refused(f"{folder / RECORD} is damaged or from a newer Starwheel. Build into another folder.")


def _is_ours(folder: Path, name: str, builds: list[Build]) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve())
    return inside and path.is_file() and _digest(path.read_bytes()) in {build.get(name) for build in builds}


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink()
    with contextlib.suppress(OSError):  # stops at the first folder that is not empty
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
