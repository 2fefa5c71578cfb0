"""The HTTP headers that the site needs, whoever serves it."""

#: What a meta tag can carry, for hosts that send no headers.
PAGE_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self' 'unsafe-eval'",  # PyScript needs eval, which also allows WebAssembly
        "style-src 'self'",
        "img-src 'self' data:",
        "manifest-src 'self'",
        # RPC and webhook URLs are the operator's choice.
        "connect-src 'self' https: http://127.0.0.1:* http://localhost:*",
        "base-uri 'none'",
        "form-action 'none'",
    ]
)

SECURITY = {
    "Content-Security-Policy": f"{PAGE_POLICY}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

#: Browsers give SharedArrayBuffer only to pages that send both.
ISOLATION = {
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cross-Origin-Opener-Policy": "same-origin",
}

REVALIDATE = "no-cache"
IMMUTABLE = "public, max-age=31536000, immutable"

# Not `mimetypes`, which asks the system: Windows often answers text/plain for .js.
BINARY = "application/octet-stream"
CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".mjs": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".py": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".toml": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
    ".webmanifest": "application/manifest+json",
}
