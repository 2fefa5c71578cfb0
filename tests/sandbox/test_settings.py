"""Mainnet's settings, as a client reads them and as they are charged."""

from stellar_sdk import xdr

from starwheel.host.sandbox.settings import XLM
from starwheel.model.settings import DEFAULT_DAILY_BUDGET
from starwheel.schedules.instants import DAY
from starwheel.ui.model.examples import examples
from support.sandbox import SHORT_TTLS, Client, running_sandbox


async def setting(client, name):
    key = xdr.LedgerKeyConfigSetting(xdr.ConfigSettingID[f"CONFIG_SETTING_{name}"])
    entry = await client.entry(xdr.LedgerKey(xdr.LedgerEntryType.CONFIG_SETTING, config_setting=key))
    return entry and xdr.LedgerEntryData.from_xdr(entry.xdr).config_setting


async def test_every_setting_is_published_but_those_that_only_describe_an_upgrade(net):
    names = [each.name.removeprefix("CONFIG_SETTING_") for each in xdr.ConfigSettingID]
    missing = [name for name in names if not await setting(net, name)]
    assert missing == ["FROZEN_LEDGER_KEYS_DELTA", "FREEZE_BYPASS_TXS_DELTA"]
    cpu = (await setting(net, "CONTRACT_COST_PARAMS_CPU_INSTRUCTIONS")).contract_cost_params_cpu_insns
    assert cpu.contract_cost_params[xdr.ContractCostType.WasmInsnExec].const_term.int64 == 4


async def test_mainnets_lifetimes_and_rates_are_published(net):
    archival = (await setting(net, "STATE_ARCHIVAL")).state_archival_settings
    lifetimes = archival.min_temporary_ttl, archival.min_persistent_ttl, archival.max_entry_ttl
    assert [each.uint32 for each in lifetimes] == [17_280, 2_073_600, 3_110_400]
    compute = (await setting(net, "CONTRACT_COMPUTE_V0")).contract_compute
    assert compute.fee_rate_per_instructions_increment.int64 == 3
    assert compute.tx_max_instructions.int64 == 400_000_000
    writes = (await setting(net, "CONTRACT_LEDGER_COST_EXT_V0")).contract_ledger_cost_ext
    assert writes.fee_write1_kb.int64 == 437


async def test_a_fast_sandbox_publishes_its_own_lifetimes_and_five_second_ledgers(tmp_path):
    async with running_sandbox(tmp_path, ledger_seconds=0.1, settings=SHORT_TTLS) as sandbox:
        archival = (await setting(Client(sandbox), "STATE_ARCHIVAL")).state_archival_settings
        timing = (await setting(Client(sandbox), "SCP_TIMING")).contract_scp_timing
    assert archival.min_persistent_ttl.uint32 == 30
    assert timing.ledger_target_close_time_milliseconds.uint32 == 5000


async def test_a_snapshot_pays_for_120_days(net):
    landed = await net.land(await net.snapshot())
    assert round(xdr.TransactionResult.from_xdr(landed.result_xdr).fee_charged.int64 / XLM, 3) == 0.022


async def test_a_day_of_the_examples_fits_the_default_limits(net):
    fee, now, runs = (await net.snapshot()).transaction.fee, 1_798_761_600_000, 0
    for job in examples(now, "UTC"):
        assert fee < job.policy.max_fee
        due = job.trigger.times.count(now, now + DAY)
        runs += min(due, job.trigger.max_runs or due)
    assert 0 < runs * fee < DEFAULT_DAILY_BUDGET / 2
