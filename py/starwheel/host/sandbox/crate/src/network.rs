//! The gateway's settings, in the forms that the host takes.

use anyhow::Result;
use serde_json::{json, Value};
use soroban_env_host::budget::Budget;
use soroban_env_host::fees::{FeeConfiguration, RentFeeConfiguration};
use soroban_env_host::xdr::{
    ContractCostParamEntry, ContractCostParams, ContractCostType, ExtensionPoint, Hash,
};
use soroban_env_host::{Host, LedgerInfo, ModuleCache};
use soroban_simulation::NetworkConfig;

use crate::wire::{decode, encode, number};

pub struct Network {
    pub config: NetworkConfig,
    pub max_entry_bytes: usize,
    pub max_code_bytes: usize,
    pub max_event_bytes: usize,
    /// Simulation assumes that live code is already parsed, as it is on a validator.
    pub modules: ModuleCache,
    any_ledger: LedgerInfo,
}

impl Network {
    pub fn new(settings: &Value) -> Result<Self> {
        let config = config(settings)?;
        let mut any_ledger = LedgerInfo {
            protocol_version: number(settings, "protocol")?,
            network_id: decode::<Hash>(settings, "network_id")?.0,
            base_reserve: number(settings, "base_reserve")?,
            ..Default::default()
        };
        config.fill_config_fields_in_ledger_info(&mut any_ledger);
        Ok(Self {
            config,
            max_entry_bytes: number(settings, "max_entry_bytes")?,
            max_code_bytes: number(settings, "max_code_bytes")?,
            max_event_bytes: number(settings, "max_event_bytes")?,
            modules: ModuleCache::new(&Host::default())?,
            any_ledger,
        })
    }

    pub fn ledger_info(&self, request: &Value) -> Result<LedgerInfo> {
        Ok(LedgerInfo {
            sequence_number: number(request, "sequence")?,
            timestamp: number(request, "close_time")?,
            ..self.any_ledger.clone()
        })
    }

    pub fn cost_models(&self) -> Result<Value> {
        let (cpu, memory) = (&self.config.cpu_cost_params, &self.config.memory_cost_params);
        Ok(json!({"cpu": encode(cpu)?, "memory": encode(memory)?}))
    }

    /// Diagnostics are paid from the shadow limits, so a tight budget does not silence them.
    pub fn budget(&self, instructions: u64) -> Result<Budget> {
        let memory = self.config.tx_memory_limit.into();
        Ok(Budget::try_from_configs_with_shadow_limits(
            instructions,
            memory,
            self.config.tx_max_instructions as u64,
            memory,
            self.config.cpu_cost_params.clone(),
            self.config.memory_cost_params.clone(),
        )?)
    }
}

fn config(settings: &Value) -> Result<NetworkConfig> {
    let fee = |name| number::<i64>(settings, name);
    let (cpu_cost_params, memory_cost_params) = calibrated_costs()?;
    Ok(NetworkConfig {
        fee_configuration: FeeConfiguration {
            fee_per_instruction_increment: fee("fee_per_10k_instructions")?,
            fee_per_disk_read_entry: fee("fee_per_disk_entry")?,
            fee_per_write_entry: fee("fee_per_written_entry")?,
            fee_per_disk_read_1kb: fee("fee_per_disk_kb")?,
            fee_per_write_1kb: fee("fee_per_written_kb")?,
            fee_per_historical_1kb: fee("fee_per_history_kb")?,
            fee_per_contract_event_1kb: fee("fee_per_event_kb")?,
            fee_per_transaction_size_1kb: fee("fee_per_transaction_kb")?,
        },
        rent_fee_configuration: RentFeeConfiguration {
            fee_per_write_1kb: fee("fee_per_written_kb")?,
            fee_per_rent_1kb: fee("fee_per_rented_kb")?,
            fee_per_write_entry: fee("fee_per_written_entry")?,
            persistent_rent_rate_denominator: fee("persistent_rent_ledgers")?,
            temporary_rent_rate_denominator: fee("temporary_rent_ledgers")?,
        },
        tx_max_instructions: number(settings, "max_instructions")?,
        tx_memory_limit: number(settings, "max_memory_bytes")?,
        cpu_cost_params,
        memory_cost_params,
        min_temp_entry_ttl: number(settings, "min_temporary_ttl")?,
        min_persistent_entry_ttl: number(settings, "min_persistent_ttl")?,
        max_entry_ttl: number(settings, "max_ttl")?,
    })
}

/// The host's own CPU and memory cost models. It keeps their terms private, so measure them.
fn calibrated_costs() -> Result<(ContractCostParams, ContractCostParams)> {
    // A linear term is the cost of this many units of input.
    const SCALE: u64 = 128;
    let (mut cpu, mut memory) = (vec![], vec![]);
    for kind in ContractCostType::variants() {
        let base = cost(kind, 0)?;
        // The dearest operations exceed the default budget at the full scale.
        let (step, loaded) = match cost(kind, SCALE) {
            Ok(loaded) => (SCALE, loaded),
            Err(_) => (1, cost(kind, 1)?),
        };
        let model = |base: u64, loaded: u64| ContractCostParamEntry {
            ext: ExtensionPoint::V0,
            const_term: base as i64,
            linear_term: ((loaded - base) * SCALE / step) as i64,
        };
        cpu.push(model(base.0, loaded.0));
        memory.push(model(base.1, loaded.1));
    }
    Ok((ContractCostParams(cpu.try_into()?), ContractCostParams(memory.try_into()?)))
}

fn cost(kind: ContractCostType, input: u64) -> Result<(u64, u64)> {
    let budget = Budget::default();
    budget.charge(kind, budget.get_tracker(kind)?.inputs.map(|_| input))?;
    let spent = budget.get_tracker(kind)?;
    Ok((spent.cpu, spent.mem))
}
