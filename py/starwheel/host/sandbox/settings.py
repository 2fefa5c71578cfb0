"""The network's constants. Limits, lifetimes and fee rates are mainnet's."""

from dataclasses import dataclass
from hashlib import sha256

PASSPHRASE = "Starwheel Sandbox Network ; December 2026"
NETWORK_ID = sha256(PASSPHRASE.encode()).digest()
PROTOCOL = 30

# Money is in stroops.
XLM = 10_000_000
BASE_FEE = 100
BASE_RESERVE = XLM // 2
MINIMUM_BALANCE = 2 * BASE_RESERVE
TOTAL_COINS = 100_000_000_000 * XLM


@dataclass(frozen=True)
class Prices:
    """The clearing price of one operation. Soroban and classic transactions do not compete for room."""

    soroban: int
    classic: int


CALM = Prices(BASE_FEE, BASE_FEE)


@dataclass(frozen=True)
class Settings:
    """What a network votes on, or its operator configures. The engine reads these by name."""

    # In ledgers.
    retention: int = 120_960
    min_persistent_ttl: int = 2_073_600
    min_temporary_ttl: int = 17_280
    max_ttl: int = 3_110_400
    persistent_rent_ledgers: int = 1215
    temporary_rent_ledgers: int = 2430

    # For one transaction.
    max_instructions: int = 400_000_000
    max_memory_bytes: int = 41_943_040
    max_transaction_bytes: int = 132_096
    max_footprint_entries: int = 400
    max_disk_entries: int = 200
    max_disk_bytes: int = 200_000
    max_written_entries: int = 200
    max_written_bytes: int = 132_096
    max_key_bytes: int = 250
    max_entry_bytes: int = 65_536
    max_code_bytes: int = 131_072
    max_event_bytes: int = 16_384

    fee_per_10k_instructions: int = 3
    fee_per_disk_entry: int = 781
    fee_per_disk_kb: int = 223
    fee_per_written_entry: int = 1250
    fee_per_written_kb: int = 437
    fee_per_history_kb: int = 2029
    fee_per_transaction_kb: int = 203
    fee_per_event_kb: int = 2500
    fee_per_rented_kb: int = 1000
