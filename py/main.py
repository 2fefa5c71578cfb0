"""Wires the page."""

import importlib

from js import document, window

if window.starwheel.site.handlers:
    importlib.import_module("starwheel_handlers")
if window.crossOriginIsolated:
    await window.starwheel.wheelWorker.ready
await window.starwheel.startWorker("soroban").ready
document.getElementById("boot-status").textContent = "Ready"
