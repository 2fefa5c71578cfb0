"""The Soroban worker's entry."""

import stellar_sdk  # noqa: F401
from js import postMessage

postMessage("ready")
