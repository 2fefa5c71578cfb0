"""The settings that a network's validators vote on: lifetimes, the pace of ledgers, a transaction's size."""

from dataclasses import dataclass

from stellar_sdk import xdr

from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.replies import Entries

_Id = xdr.ConfigSettingID

ARCHIVAL = ledger.setting_key(_Id.CONFIG_SETTING_STATE_ARCHIVAL)
TIMING = ledger.setting_key(_Id.CONFIG_SETTING_SCP_TIMING)
LIMITS = (
    ledger.setting_key(_Id.CONFIG_SETTING_CONTRACT_LEDGER_COST_V0),
    ledger.setting_key(_Id.CONFIG_SETTING_CONTRACT_LEDGER_COST_EXT_V0),
    ledger.setting_key(_Id.CONFIG_SETTING_CONTRACT_BANDWIDTH_V0),
)


@dataclass(slots=True)
class Terms:
    """Each is 0 if it was not asked for, or the server does not tell it."""

    ledger_ms: int = 0
    # Lives, in ledgers. Each counts the ledger that it begins in.
    min_temporary: int = 0
    min_persistent: int = 0
    max_life: int = 0
    # Of one transaction.
    footprint_entries: int = 0
    transaction_bytes: int = 0
    restored_entries: int = 0  # A restore reads each from disk, and writes it.
    restored_bytes: int = 0


def terms_in(found: Entries) -> Terms:
    terms = Terms()
    for key in found.by_key.keys() & {ARCHIVAL, TIMING, *LIMITS}:
        if (setting := found.by_key[key].data().config_setting) is None:
            continue
        if timing := setting.contract_scp_timing:
            terms.ledger_ms = timing.ledger_target_close_time_milliseconds.uint32
        if archival := setting.state_archival_settings:
            terms.min_temporary = archival.min_temporary_ttl.uint32
            terms.min_persistent = archival.min_persistent_ttl.uint32
            terms.max_life = archival.max_entry_ttl.uint32
        if footprint := setting.contract_ledger_cost_ext:
            terms.footprint_entries = footprint.tx_max_footprint_entries.uint32
        if bandwidth := setting.contract_bandwidth:
            terms.transaction_bytes = bandwidth.tx_max_size_bytes.uint32
        if access := setting.contract_ledger_cost:
            terms.restored_entries = min(
                access.tx_max_disk_read_entries.uint32, access.tx_max_write_ledger_entries.uint32
            )
            terms.restored_bytes = min(access.tx_max_disk_read_bytes.uint32, access.tx_max_write_bytes.uint32)
    return terms
