"""The settings as clients read them: CONFIG_SETTING ledger entries."""

from itertools import chain

from stellar_sdk import xdr
from stellar_sdk.xdr import ConfigSettingEntry, Int64, Uint32

from starwheel.host.sandbox.draft import Draft
from starwheel.host.sandbox.engine import Json
from starwheel.host.sandbox.settings import Settings

Id = xdr.ConfigSettingID

# What has no field in Settings is mainnet's figure, and has no effect on the sandbox.
_STATE_BYTES = 1_430_000_000  # With this much state, rent is at the protocol's lowest rate.
_STATE_SAMPLES = 30


def publish(draft: Draft, settings: Settings, cost_models: Json) -> None:
    kind = xdr.LedgerEntryType.CONFIG_SETTING
    groups = _limits(settings), _prices(settings), _costs(cost_models), _archival(settings), _consensus()
    for entry in chain(*groups):
        key = xdr.LedgerKey(kind, config_setting=xdr.LedgerKeyConfigSetting(entry.config_setting_id))
        draft.put(key.to_xdr_bytes(), xdr.LedgerEntryData(kind, config_setting=entry).to_xdr_bytes())


def _limits(settings: Settings) -> list[ConfigSettingEntry]:
    return [
        ConfigSettingEntry(
            Id.CONFIG_SETTING_CONTRACT_MAX_SIZE_BYTES, contract_max_size_bytes=Uint32(settings.max_code_bytes)
        ),
        ConfigSettingEntry(
            Id.CONFIG_SETTING_CONTRACT_DATA_KEY_SIZE_BYTES,
            contract_data_key_size_bytes=Uint32(settings.max_key_bytes),
        ),
        ConfigSettingEntry(
            Id.CONFIG_SETTING_CONTRACT_DATA_ENTRY_SIZE_BYTES,
            contract_data_entry_size_bytes=Uint32(settings.max_entry_bytes),
        ),
    ]


def _prices(settings: Settings) -> list[ConfigSettingEntry]:
    compute = xdr.ConfigSettingContractComputeV0(
        ledger_max_instructions=Int64(580_000_000),
        tx_max_instructions=Int64(settings.max_instructions),
        fee_rate_per_instructions_increment=Int64(settings.fee_per_10k_instructions),
        tx_memory_limit=Uint32(settings.max_memory_bytes),
    )
    access = xdr.ConfigSettingContractLedgerCostV0(
        ledger_max_disk_read_entries=Uint32(2000),
        ledger_max_disk_read_bytes=Uint32(400_000),
        ledger_max_write_ledger_entries=Uint32(2000),
        ledger_max_write_bytes=Uint32(297_000),
        tx_max_disk_read_entries=Uint32(settings.max_disk_entries),
        tx_max_disk_read_bytes=Uint32(settings.max_disk_bytes),
        tx_max_write_ledger_entries=Uint32(settings.max_written_entries),
        tx_max_write_bytes=Uint32(settings.max_written_bytes),
        fee_disk_read_ledger_entry=Int64(settings.fee_per_disk_entry),
        fee_write_ledger_entry=Int64(settings.fee_per_written_entry),
        fee_disk_read1_kb=Int64(settings.fee_per_disk_kb),
        soroban_state_target_size_bytes=Int64(3_000_000_000),
        rent_fee1_kb_soroban_state_size_low=Int64(-17_000),
        rent_fee1_kb_soroban_state_size_high=Int64(10_000),
        soroban_state_rent_fee_growth_factor=Uint32(5000),
    )
    writes = xdr.ConfigSettingContractLedgerCostExtV0(
        tx_max_footprint_entries=Uint32(settings.max_footprint_entries),
        fee_write1_kb=Int64(settings.fee_per_written_kb),
    )
    history = xdr.ConfigSettingContractHistoricalDataV0(Int64(settings.fee_per_history_kb))
    events = xdr.ConfigSettingContractEventsV0(
        tx_max_contract_events_size_bytes=Uint32(settings.max_event_bytes),
        fee_contract_events1_kb=Int64(settings.fee_per_event_kb),
    )
    bandwidth = xdr.ConfigSettingContractBandwidthV0(
        ledger_max_txs_size_bytes=Uint32(864_000),
        tx_max_size_bytes=Uint32(settings.max_transaction_bytes),
        fee_tx_size1_kb=Int64(settings.fee_per_transaction_kb),
    )
    return [
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_COMPUTE_V0, contract_compute=compute),
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_LEDGER_COST_V0, contract_ledger_cost=access),
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_LEDGER_COST_EXT_V0, contract_ledger_cost_ext=writes),
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_HISTORICAL_DATA_V0, contract_historical_data=history),
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_EVENTS_V0, contract_events=events),
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_BANDWIDTH_V0, contract_bandwidth=bandwidth),
    ]


def _costs(models: Json) -> list[ConfigSettingEntry]:
    return [
        ConfigSettingEntry(
            Id.CONFIG_SETTING_CONTRACT_COST_PARAMS_CPU_INSTRUCTIONS,
            contract_cost_params_cpu_insns=xdr.ContractCostParams.from_xdr(models["cpu"]),
        ),
        ConfigSettingEntry(
            Id.CONFIG_SETTING_CONTRACT_COST_PARAMS_MEMORY_BYTES,
            contract_cost_params_mem_bytes=xdr.ContractCostParams.from_xdr(models["memory"]),
        ),
    ]


def _archival(settings: Settings) -> list[ConfigSettingEntry]:
    archival = xdr.StateArchivalSettings(
        max_entry_ttl=Uint32(settings.max_ttl),
        min_temporary_ttl=Uint32(settings.min_temporary_ttl),
        min_persistent_ttl=Uint32(settings.min_persistent_ttl),
        persistent_rent_rate_denominator=Int64(settings.persistent_rent_ledgers),
        temp_rent_rate_denominator=Int64(settings.temporary_rent_ledgers),
        max_entries_to_archive=Uint32(1000),
        live_soroban_state_size_window_sample_size=Uint32(_STATE_SAMPLES),
        live_soroban_state_size_window_sample_period=Uint32(64),
        eviction_scan_size=Uint32(500_000),
        starting_eviction_scan_level=Uint32(7),
    )
    return [
        ConfigSettingEntry(Id.CONFIG_SETTING_STATE_ARCHIVAL, state_archival_settings=archival),
        ConfigSettingEntry(
            Id.CONFIG_SETTING_EVICTION_ITERATOR,
            eviction_iterator=xdr.EvictionIterator(
                archival.starting_eviction_scan_level, True, xdr.Uint64(0)
            ),
        ),
        ConfigSettingEntry(
            Id.CONFIG_SETTING_LIVE_SOROBAN_STATE_SIZE_WINDOW,
            live_soroban_state_size_window=[xdr.Uint64(_STATE_BYTES)] * _STATE_SAMPLES,
        ),
    ]


def _consensus() -> list[ConfigSettingEntry]:
    second = Uint32(1000)
    # Clients turn days into ledgers with this, so faster ledgers must not change what a day's rent costs.
    timing = xdr.ConfigSettingSCPTiming(Uint32(5000), second, second, second, second)
    lanes = xdr.ConfigSettingContractExecutionLanesV0(ledger_max_tx_count=Uint32(2000))
    clusters = xdr.ConfigSettingContractParallelComputeV0(ledger_max_dependent_tx_clusters=Uint32(3))
    return [
        ConfigSettingEntry(Id.CONFIG_SETTING_SCP_TIMING, contract_scp_timing=timing),
        ConfigSettingEntry(Id.CONFIG_SETTING_CONTRACT_EXECUTION_LANES, contract_execution_lanes=lanes),
        ConfigSettingEntry(Id.CONFIG_SETTING_FROZEN_LEDGER_KEYS, frozen_ledger_keys=xdr.FrozenLedgerKeys([])),
        ConfigSettingEntry(Id.CONFIG_SETTING_FREEZE_BYPASS_TXS, freeze_bypass_txs=xdr.FreezeBypassTxs([])),
        ConfigSettingEntry(
            Id.CONFIG_SETTING_CONTRACT_PARALLEL_COMPUTE_V0, contract_parallel_compute=clusters
        ),
    ]
