"""Enough for a `stellar_sdk.Keypair` that holds a public key."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VerifyKey:
    key: bytes

    def __bytes__(self) -> bytes:
        return self.key


class SigningKey:
    def __init__(self, seed: bytes) -> None:
        raise NotImplementedError("In the browser, secret keys stay in WebCrypto")
