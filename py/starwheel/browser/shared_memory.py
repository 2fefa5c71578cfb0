"""`Memory` on a SharedArrayBuffer."""

from typing import Any

from js import Atomics, Int32Array, Uint8Array


class SharedMemory:
    def __init__(self, buffer: Any) -> None:
        self._bytes = Uint8Array.new(buffer)
        cells = Int32Array.new(buffer)
        # Bound once: looking a method up on a proxy costs more than calling it.
        self.load = Atomics.load.bind(Atomics, cells)
        self.store = Atomics.store.bind(Atomics, cells)
        self.notify = Atomics.notify.bind(Atomics, cells)
        self.wait = Atomics.wait.bind(Atomics, cells)

    def read(self, offset: int, size: int) -> bytes:
        return bytes(self._bytes.subarray(offset, offset + size).to_bytes())

    def write(self, offset: int, data: bytes) -> None:
        self._bytes.subarray(offset, offset + len(data)).assign(data)
