"""Stellar's text form of keys and contract ids (SEP-23), for the page, which does not load stellar-sdk."""

import os
import re
from base64 import b32encode
from binascii import crc_hqx
from typing import Literal

Letter = Literal["G", "S", "C"]  # An account, a secret seed, a contract.

_BASE_32 = re.compile("[A-Z2-7]+")
_AS_DIGITS = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789abcdefghijklmnopqrstuv")


def encode(letter: Letter, payload: bytes) -> str:
    data = bytes([ord(letter) - ord("A") << 3]) + payload
    return b32encode(data + crc_hqx(data, 0).to_bytes(2, "little")).decode()


def decode(letter: Letter, text: str) -> bytes | None:
    """The 32 bytes, or None if the letter, the length or the checksum is wrong."""
    return _payload(letter, text, 32)


def is_address(text: str) -> bool:
    """Of an account, with a muxed id or without, or of a contract."""
    return bool(decode("G", text) or decode("C", text) or _payload("M", text, 40))


def unmuxed(address: str) -> str:
    """The account behind an M… address. Any other address is returned as it is."""
    return encode("G", payload[:32]) if (payload := _payload("M", address, 40)) else address


def _payload(letter: str, text: str, length: int) -> bytes | None:
    """Through one integer, since `b32decode` would hold a page for a second on a list of 5,000 payees."""
    spare = -(length + 3) * 8 % 5
    if len(text) * 5 != (length + 3) * 8 + spare or not _BASE_32.fullmatch(text):
        return None
    number, padding = divmod(int(text.translate(_AS_DIGITS), 32), 1 << spare)
    data = number.to_bytes(length + 3)
    is_whole = not padding and crc_hqx(data[:-2], 0) == int.from_bytes(data[-2:], "little")
    return data[1:-2] if is_whole and data[0] == ord(letter) - ord("A") << 3 else None


def new_secret() -> str:
    return encode("S", os.urandom(32))
