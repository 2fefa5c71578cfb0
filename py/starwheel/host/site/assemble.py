"""Puts the site together.

    index.html          the only name that outlives a change; it names everything else
    runtime-HASH/       Pyodide, PyScript and libraries
    app-HASH/           static/, worker/, examples/, py/main.py, pyscript.toml and the starwheel package
    handlers-HASH/      the operator's file

A folder is named after its content, so a browser may keep it for ever and never mixes two versions.
"""

import html
import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path

from starwheel.host import __version__, paths
from starwheel.host.site import bytecode, headers, runtime
from starwheel.host.site.cache import cached
from starwheel.host.site.files import Files, fingerprint, read_tree, under, write_tree, zipped
from starwheel.host.site.handlers import FILE_NAME as HANDLERS_FILE

log = logging.getLogger(__name__)

INDEX = "index.html"

_SERVED_AS_IS = ["static/**/*", "worker/**/*", "examples/**/*", "py/main.py", "pyscript.toml"]
_NAME_THE_RUNTIME = ["pyscript.toml", "worker/packages.js"]
_REFERENCE = re.compile(r'\b(src|href|config)="(?:\./)?([^"#]+)')
_CHARSET = re.compile(r"<meta charset=[^>]*>")


@dataclass(frozen=True)
class Site:
    _template: str
    _versioned: Files

    @classmethod
    def build(cls) -> "Site":
        runtime_folder = runtime.folder()
        runtime_files = read_tree(runtime_folder)
        runtime_name = _named("runtime", runtime_files)

        app = _package_archives(runtime_folder)
        for pattern in _SERVED_AS_IS:
            app |= read_tree(paths.SOURCES, pattern)
        for name in _NAME_THE_RUNTIME:
            app[name] = app[name].replace(b"{runtime}", runtime_name.encode())
        app_name = _named("app", app)

        template = _REFERENCE.sub(
            lambda found: f'{found[1]}="{app_name}/{found[2]}' if found[2] in app else found[0],
            (paths.SOURCES / INDEX).read_text(encoding="utf-8"),
        )
        return cls(template, under(runtime_name, runtime_files) | under(app_name, app))

    def files(self, *, sandbox: bool, handlers: bytes | None, service: bool = False) -> Files:
        own: Files = {}
        if handlers is not None:
            own = {HANDLERS_FILE: handlers}
            own = under(_named("handlers", own), own)
        settings = {
            "version": __version__,
            "sandbox": sandbox,
            "handlers": next(iter(own), None),
            "service": service,
        }
        tags = (
            f'\n<meta http-equiv="Content-Security-Policy" content="{headers.PAGE_POLICY}">'
            '\n<meta name="referrer" content="no-referrer">'
            f'\n<meta name="starwheel" content="{html.escape(json.dumps(settings))}">'
        )
        index = _CHARSET.sub(lambda charset: charset[0] + tags, self._template, count=1)
        return self._versioned | own | {INDEX: index.encode()}


def _named(kind: str, files: Files) -> str:
    return f"{kind}-{fingerprint(files)}"


def _package_archives(runtime_folder: Path) -> Files:
    """The starwheel package as bytecode, with its source beside it for tracebacks."""
    sources = under("starwheel", _without(("host/", "service/"), read_tree(paths.PACKAGE, "**/*.py")))

    def make(draft: Path) -> None:
        log.info("Compiling Starwheel for the browser...")
        [code] = bytecode.compiled({"starwheel.zip": sources}, runtime_folder / runtime.STDLIB).values()
        archives = {
            "starwheel.zip": zipped(_without("starwheel/soroban/", sources | code)),
            "soroban/starwheel.zip": zipped(_without("starwheel/ui/", sources | code)),
        }
        write_tree(archives, draft)

    key = fingerprint(sources | {runtime_folder.name: Path(__file__).read_bytes()})
    return read_tree(cached("package", key, make, keep=20))


def _without(prefix: str | tuple[str, ...], files: Files) -> Files:
    return {name: content for name, content in files.items() if not name.startswith(prefix)}
