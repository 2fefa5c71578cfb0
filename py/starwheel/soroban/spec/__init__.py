"""Between JSON, spelled as the Stellar CLI takes it, and the values of any contract."""

from starwheel.soroban.spec.contract import ContractSpec
from starwheel.soroban.spec.untyped import decode_tagged, decode_untyped

__all__ = ["ContractSpec", "decode_tagged", "decode_untyped"]
