"""The wheel worker's entry."""

from js import postMessage

postMessage("ready")
