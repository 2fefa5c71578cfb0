"""Ed25519 keys that can sign but never be read back, and their sealing under a passphrase."""

import os
import unicodedata
from base64 import urlsafe_b64decode
from typing import Any

from js import crypto
from pyodide.ffi import JsException, to_js

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.interop import js_object

_PKCS8_HEADER = bytes.fromhex("302e020100300506032b657004220420")  # RFC 8410: what precedes the seed.
_PBKDF2_ROUNDS = 600_000


async def import_seed(seed: bytes) -> tuple[str, Any]:
    """The seed's address, and its non-extractable key."""
    # WebCrypto derives the public half only when exporting, so one short-lived copy is extractable.
    public = (await crypto.subtle.exportKey("jwk", await _import(seed, extractable=True))).x
    return strkeys.encode("G", urlsafe_b64decode(public + "=")), await _import(seed, extractable=False)


async def sign(key: Any, payload: bytes) -> bytes:
    return bytes((await crypto.subtle.sign("Ed25519", key, to_js(payload))).to_bytes())


async def seal(seed: bytes, passphrase: str) -> Any:
    record = js_object(salt=os.urandom(16), iv=os.urandom(12), rounds=_PBKDF2_ROUNDS)
    wrapping = await _wrapping_key(record, passphrase)
    record.sealed = await crypto.subtle.encrypt(_cipher(record), wrapping, to_js(_PKCS8_HEADER + seed))
    return record


async def unseal(record: Any, passphrase: str) -> Any:
    """The seed goes straight into a non-extractable key, and never through this code."""
    wrapping = await _wrapping_key(record, passphrase)
    try:
        return await crypto.subtle.unwrapKey(
            "pkcs8", record.sealed, wrapping, _cipher(record), "Ed25519", False, to_js(["sign"])
        )
    except JsException:
        raise Refused("That is not this key's passphrase.", "passphrase") from None


async def _import(seed: bytes, extractable: bool) -> Any:
    return await crypto.subtle.importKey(
        "pkcs8", to_js(_PKCS8_HEADER + seed), "Ed25519", extractable, to_js(["sign"])
    )


def _cipher(record: Any) -> Any:
    return js_object(name="AES-GCM", iv=record.iv)


async def _wrapping_key(record: Any, passphrase: str) -> Any:
    text = to_js(unicodedata.normalize("NFKC", passphrase).encode())
    material = await crypto.subtle.importKey("raw", text, "PBKDF2", False, to_js(["deriveKey"]))
    return await crypto.subtle.deriveKey(
        js_object(name="PBKDF2", hash="SHA-256", salt=record.salt, iterations=record.rounds),
        material,
        js_object(name="AES-GCM", length=256),
        False,
        to_js(["encrypt", "unwrapKey"]),
    )
