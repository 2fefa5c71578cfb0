"""Adapters between the core and the browser: workers, IndexedDB, tabs, WebCrypto and fetch."""
