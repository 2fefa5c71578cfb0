"""Stellar's text form of keys and contract ids (SEP-23), for the page, which does not load stellar-sdk."""

import os
import re
from base64 import b32decode, b32encode
from binascii import crc_hqx
from typing import Literal

Letter = Literal["G", "S", "C"]  # An account, a secret seed, a contract.


def encode(letter: Letter, payload: bytes) -> str:
    data = bytes([ord(letter) - ord("A") << 3]) + payload
    return b32encode(data + crc_hqx(data, 0).to_bytes(2, "little")).decode()


def decode(letter: Letter, text: str) -> bytes | None:
    """The 32 bytes, or None if the letter, the length or the checksum is wrong."""
    if not re.fullmatch("[A-Z2-7]{56}", text):
        return None
    payload = b32decode(text)[1:-2]
    return payload if encode(letter, payload) == text else None


def new_secret() -> str:
    return encode("S", os.urandom(32))
