"""What a Soroban transaction declares: whether that is within the limits, and what it costs."""

from stellar_sdk import xdr

from starwheel.host.sandbox.settings import Settings
from starwheel.host.sandbox.transaction import Transaction

_RESULT_BYTES = 300  # the protocol's allowance for a result in the history archives
_MAX_RESOURCE_FEE = 2**50
_CLASSIC_ENTRIES = {xdr.LedgerEntryType.ACCOUNT, xdr.LedgerEntryType.TRUSTLINE}


def has_lifetime(key: xdr.LedgerKey) -> bool:
    return bool(key.contract_code or key.contract_data)


def is_persistent(key: xdr.LedgerKey) -> bool:
    if key.contract_data:
        return key.contract_data.durability == xdr.ContractDataDurability.PERSISTENT
    return has_lifetime(key)


def priced(amount: int, rate: int, per: int = 1024) -> int:
    return -(-amount * rate // per)


def non_refundable_fee(transaction: Transaction, settings: Settings) -> int:
    assert transaction.soroban
    declared = transaction.soroban.resources
    size = len(transaction.inner_envelope)
    return (
        priced(declared.instructions.uint32, settings.fee_per_10k_instructions, per=10_000)
        + _disk_entries(transaction) * settings.fee_per_disk_entry
        + priced(declared.disk_read_bytes.uint32, settings.fee_per_disk_kb)
        + len(declared.footprint.read_write) * settings.fee_per_written_entry
        + priced(declared.write_bytes.uint32, settings.fee_per_written_kb)
        + priced(size + _RESULT_BYTES, settings.fee_per_history_kb)
        + priced(size, settings.fee_per_transaction_kb)
    )


def resource_problem(transaction: Transaction, settings: Settings) -> str | None:
    assert transaction.soroban
    declared = transaction.soroban.resources
    writable = declared.footprint.read_write
    keys = declared.footprint.read_only + writable
    encoded = [key.to_xdr_bytes() for key in keys]
    for what, used, limit in [
        ("instructions", declared.instructions.uint32, settings.max_instructions),
        ("bytes read from disk", declared.disk_read_bytes.uint32, settings.max_disk_bytes),
        ("bytes written", declared.write_bytes.uint32, settings.max_written_bytes),
        ("entries read from disk", _disk_entries(transaction), settings.max_disk_entries),
        ("entries written", len(writable), settings.max_written_entries),
        ("footprint entries", len(keys), settings.max_footprint_entries),
        ("bytes in a key", max(map(len, encoded), default=0), settings.max_key_bytes),
        ("bytes in the transaction", len(transaction.inner_envelope), settings.max_transaction_bytes),
        ("resource fee", transaction.resource_fee, min(transaction.fee, _MAX_RESOURCE_FEE)),
    ]:
        if used > limit:
            return f"{what}: {used}, over the limit of {limit}"
    if len(set(encoded)) < len(encoded):
        return "the footprint holds a key twice"
    if not all(has_lifetime(key) or key.type in _CLASSIC_ENTRIES for key in keys):
        return "the footprint holds a kind of key that contracts cannot use"
    restored = _restored_positions(transaction.soroban)
    if restored != sorted(set(restored)):
        return "the archived entries' positions are not in ascending order"
    if not all(position < len(writable) and is_persistent(writable[position]) for position in restored):
        return "an archived entry's position is not that of a persistent read-write key"
    if transaction.resource_fee < (needed := non_refundable_fee(transaction, settings)):
        return f"resource fee: {transaction.resource_fee}, below the {needed} that the resources cost"
    return None


def _restored_positions(data: xdr.SorobanTransactionData) -> list[int]:
    ext = data.ext.resource_ext
    return [position.uint32 for position in ext.archived_soroban_entries] if ext else []


def _disk_entries(transaction: Transaction) -> int:
    """Live contract entries are in a validator's memory. Classic and archived ones are not."""
    assert transaction.soroban
    footprint = transaction.soroban.resources.footprint
    if transaction.operations[0].body.type == xdr.OperationType.RESTORE_FOOTPRINT:
        return len(footprint.read_write)
    classic = sum(not has_lifetime(key) for key in footprint.read_only + footprint.read_write)
    return classic + len(_restored_positions(transaction.soroban))
