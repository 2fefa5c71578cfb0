"""The addresses that the example payroll pays.

Every sandbox starts with an account and a trustline for `usd` at each: see `host/sandbox/genesis.py`.
They are hashes, so nobody holds their keys.
"""

from hashlib import sha256

from starwheel import strkeys

EXAMPLE_PAYEES = tuple(
    strkeys.encode("G", sha256(f"starwheel sandbox payee {number}".encode()).digest()) for number in range(5)
)
