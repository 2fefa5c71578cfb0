"""The site's headers, in the configuration formats of common static hosts."""

import json

from starwheel.host.site.files import Files
from starwheel.host.site.headers import IMMUTABLE, ISOLATION, REVALIDATE, SECURITY

_EVERYWHERE = SECURITY | ISOLATION
_FOLDERS = ["app", "handlers", "runtime"]
_VERSIONED = f"/({'|'.join(_FOLDERS)})-[0-9a-f]+/"


def configuration() -> Files:
    texts = {"_headers": _netlify(), "vercel.json": _vercel(), ".htaccess": _apache(), "nginx.conf": _nginx()}
    return {name: text.encode() for name, text in texts.items()}


def _netlify() -> str:
    """Cloudflare Pages reads the same file. Both revalidate whatever has no rule."""
    lines = ["/*", *(f"  {name}: {value}" for name, value in _EVERYWHERE.items())]
    for folder in _FOLDERS:
        lines += [f"/{folder}-*", f"  Cache-Control: {IMMUTABLE}"]
    return "\n".join([*lines, ""])


def _vercel() -> str:
    rules = {"/(.*)": _EVERYWHERE} | {f"/{folder}-(.*)": {"Cache-Control": IMMUTABLE} for folder in _FOLDERS}
    entries = [
        {"source": source, "headers": [{"key": name, "value": value} for name, value in headers.items()]}
        for source, headers in rules.items()
    ]
    return json.dumps({"headers": entries}, indent=2) + "\n"


def _apache() -> str:
    lines = [
        "AddType text/javascript .mjs",
        "AddType application/wasm .wasm",
        *(f'Header always set {name} "{value}"' for name, value in _EVERYWHERE.items()),
        f'Header set Cache-Control "{REVALIDATE}"',
        f'Header set Cache-Control "{IMMUTABLE}" "expr=%{{REQUEST_URI}} =~ m#{_VERSIONED}#"',
        "<IfModule mod_deflate.c>",
        "  AddOutputFilterByType DEFLATE application/wasm text/javascript text/css",
        "</IfModule>",
    ]
    return "\n".join([*lines, ""])


def _nginx() -> str:
    lines = [
        "# Include this file in the location block that serves the site.",
        "types { text/html html; text/css css; text/javascript js mjs; application/wasm wasm;",
        "        image/svg+xml svg; image/png png; application/json json webmanifest; }",
        "gzip on;",
        "gzip_types application/wasm text/javascript text/css;",
        f'set $starwheel_cache "{REVALIDATE}";',
        f'if ($uri ~ "{_VERSIONED}") {{ set $starwheel_cache "{IMMUTABLE}"; }}',
        "add_header Cache-Control $starwheel_cache;",
        *(f'add_header {name} "{value}" always;' for name, value in _EVERYWHERE.items()),
    ]
    return "\n".join([*lines, ""])
