//! Applies one operation within the resources that its transaction declared.
//! The rules follow stellar-core's three Soroban operation frames.

use anyhow::{bail, Result};
use serde_json::{json, Value};
use soroban_env_host::e2e_invoke::{
    entry_size_for_rent, extract_rent_changes, invoke_host_function, InvokeHostFunctionResult,
    TtlLedgerEntryMeta,
};
use soroban_env_host::fees::{compute_rent_fee, LedgerEntryRentChange};
use soroban_env_host::ledger_info::get_key_durability;
use soroban_env_host::xdr::{
    AccountId, ContractDataDurability, ContractEvent, ContractEventBody, ContractEventType, ContractEventV0,
    DiagnosticEvent, ExtensionPoint, Hash, InvokeHostFunctionOp, LedgerEntry, LedgerEntryData, LedgerKey,
    OperationBody, ReadXdr, ScErrorType, ScVal, SorobanTransactionData, SorobanTransactionDataExt,
};
use soroban_env_host::{Host, HostError, LedgerInfo, DEFAULT_XDR_RW_LIMITS};

use crate::network::Network;
use crate::wire::{bytes, decode, encode, encode_all, text, Ledger};

/// Why an operation failed: the end of its result code's name.
#[derive(Debug)]
struct Failure(&'static str);

const TRAPPED: Failure = Failure("TRAPPED");
const ARCHIVED: Failure = Failure("ENTRY_ARCHIVED");
const OVER_LIMIT: Failure = Failure("RESOURCE_LIMIT_EXCEEDED");

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

/// An entry as the host takes it. Both parts are `None` for a missing one.
type Input = (Option<Vec<u8>>, Option<TtlLedgerEntryMeta>);

struct Run<'a> {
    network: &'a Network,
    info: LedgerInfo,
    data: SorobanTransactionData,
    ledger: Ledger,
    diagnostics: Vec<DiagnosticEvent>,
    rent: Vec<LedgerEntryRentChange>,
    /// Key and new data, or null for a removal.
    writes: Vec<Value>,
    /// Key and new last live ledger.
    lifetimes: Vec<Value>,
}

pub fn apply(network: &Network, request: &Value) -> Result<Value> {
    let mut run = Run {
        network,
        info: network.ledger_info(request)?,
        data: decode(request, "data")?,
        ledger: Ledger::default(),
        diagnostics: vec![],
        rent: vec![],
        writes: vec![],
        lifetimes: vec![],
    };
    let outcome = match decode(request, "operation")? {
        OperationBody::InvokeHostFunction(operation) => run.invoke(request, &operation),
        OperationBody::ExtendFootprintTtl(operation) => run.extend(operation.extend_to),
        OperationBody::RestoreFootprint(_) => run.restore(),
        other => bail!("{} is not a Soroban operation", other.name()),
    };
    match outcome {
        Ok(mut reply) => {
            let rates = &network.config.rent_fee_configuration;
            reply["rent_fee"] = compute_rent_fee(&run.rent, rates, run.info.sequence_number).into();
            reply["writes"] = run.writes.into();
            reply["lifetimes"] = run.lifetimes.into();
            Ok(reply)
        }
        Err(error) => {
            let Failure(failure) = error.downcast()?;
            Ok(json!({"failure": failure, "diagnostics": encode_all(&run.diagnostics)?}))
        }
    }
}

impl Run<'_> {
    fn invoke(&mut self, request: &Value, operation: &InvokeHostFunctionOp) -> Result<Value> {
        let (inputs, restored) = self.load_footprint()?;
        let auth: Vec<_> = operation.auth.iter().map(bytes).collect::<Result<_>>()?;
        let outcome = invoke_host_function(
            &self.network.budget(self.data.resources.instructions.into())?,
            true,
            bytes(&operation.host_function)?,
            bytes(&self.data.resources)?,
            &restored,
            bytes(&decode::<AccountId>(request, "source")?)?,
            auth.into_iter(),
            self.info.clone(),
            inputs.into_iter(),
            decode::<Hash>(request, "seed")?.0.to_vec(),
            &mut self.diagnostics,
            None,
            Some(self.network.modules.clone()),
        );
        let result = match outcome {
            Ok(result) => result,
            Err(error) => bail!(self.host_failed(&error)?),
        };
        let value = match &result.encoded_invoke_result {
            Ok(value) => value,
            Err(error) => bail!(self.host_failed(error)?),
        };
        self.record_changes(&result)?;
        let events = &result.encoded_contract_events;
        let event_bytes = value.len() + events.iter().map(Vec::len).sum::<usize>();
        self.within("events and return value", event_bytes, self.network.max_event_bytes)?;
        let events: Vec<_> = events.iter().map(text).collect();
        Ok(json!({"value": text(value), "events": events, "event_bytes": event_bytes}))
    }

    /// The footprint's entries in order, and the read-write positions of those being restored.
    fn load_footprint(&mut self) -> Result<(Vec<Input>, Vec<u32>)> {
        let footprint = self.data.resources.footprint.clone();
        let may_restore = match &self.data.ext {
            SorobanTransactionDataExt::V1(ext) => ext.archived_soroban_entries.to_vec(),
            SorobanTransactionDataExt::V0 => vec![],
        };
        let read_only = footprint.read_only.iter().map(|key| (key, None));
        let read_write = footprint.read_write.iter().zip((0..).map(Some));
        let (mut inputs, mut restored, mut disk_bytes) = (vec![], vec![], 0);
        for (key, position) in read_only.chain(read_write) {
            let found = self.ledger.read(key)?;
            let Some((entry, mut live_until)) =
                found.filter(|(_, until)| is_persistent(key) || !self.is_past(*until))
            else {
                inputs.push((None, None));
                continue;
            };
            let encoded = bytes(entry.as_ref())?;
            if live_until.is_none() || self.is_past(live_until) {
                disk_bytes += encoded.len();
            }
            if self.is_past(live_until) {
                let Some(position) = position.filter(|p| may_restore.contains(p)) else {
                    self.explain("trying to access an archived entry".into())?;
                    bail!(ARCHIVED);
                };
                restored.push(position);
                live_until = Some(self.restored_until());
            }
            self.parse_code(&entry)?;
            let entry_size_for_rent = self.rented_bytes(&entry, encoded.len())?;
            let ttl = live_until
                .map(|live_until_ledger| TtlLedgerEntryMeta { live_until_ledger, entry_size_for_rent });
            inputs.push((Some(encoded), ttl));
        }
        self.within("disk reads", disk_bytes, self.data.resources.disk_read_bytes as usize)?;
        Ok((inputs, restored))
    }

    fn parse_code(&self, entry: &LedgerEntry) -> Result<()> {
        let modules = &self.network.modules;
        if let LedgerEntryData::ContractCode(code) = &entry.data {
            if !modules.contains_module(&code.hash)? {
                let protocol = self.info.protocol_version;
                modules.parse_and_cache_module_simple(&Host::default(), protocol, &code.code)?;
            }
        }
        Ok(())
    }

    fn record_changes(&mut self, result: &InvokeHostFunctionResult) -> Result<()> {
        let mut written_bytes = 0;
        for change in &result.ledger_changes {
            let key = text(&change.encoded_key);
            if let Some(encoded) = &change.encoded_new_value {
                let data = LedgerEntry::from_xdr(encoded, DEFAULT_XDR_RW_LIMITS)?.data;
                let (size, limit) = match &data {
                    LedgerEntryData::ContractCode(code) => (code.code.len(), self.network.max_code_bytes),
                    _ => (encoded.len(), self.network.max_entry_bytes),
                };
                self.within("ledger entry", size, limit)?;
                written_bytes += encoded.len();
                self.writes.push(json!([key, encode(&data)?]));
            } else if !change.read_only {
                self.writes.push(json!([key, null]));
                continue;
            }
            if let Some(ttl) = &change.ttl_change {
                if ttl.new_live_until_ledger > ttl.old_live_until_ledger {
                    self.lifetimes.push(json!([key, ttl.new_live_until_ledger]));
                }
            }
        }
        self.rent = extract_rent_changes(&result.ledger_changes);
        self.within("writes", written_bytes, self.data.resources.write_bytes as usize)
    }

    fn extend(&mut self, ttl: u32) -> Result<Value> {
        let new_until = self.info.sequence_number + ttl;
        for key in self.data.resources.footprint.read_only.clone().iter() {
            if let Some((entry, Some(until))) = self.ledger.read(key)? {
                if !self.is_past(Some(until)) && until < new_until {
                    self.prolong(key, &entry, Some(until), new_until)?;
                }
            }
        }
        Ok(json!({}))
    }

    fn restore(&mut self) -> Result<Value> {
        let resources = self.data.resources.clone();
        let mut restored_bytes = 0;
        for key in resources.footprint.read_write.iter() {
            if let Some((entry, _)) = self.ledger.read(key)?.filter(|found| self.is_past(found.1)) {
                restored_bytes += bytes(entry.as_ref())?.len();
                self.prolong(key, &entry, None, self.restored_until())?;
            }
        }
        self.within("disk reads", restored_bytes, resources.disk_read_bytes as usize)?;
        self.within("writes", restored_bytes, resources.write_bytes as usize)?;
        Ok(json!({}))
    }

    /// An archived entry has no `old_until`, and pays rent as if it were new.
    fn prolong(
        &mut self,
        key: &LedgerKey,
        entry: &LedgerEntry,
        old_until: Option<u32>,
        new_until: u32,
    ) -> Result<()> {
        let size = self.rented_bytes(entry, bytes(entry)?.len())?;
        self.rent.push(LedgerEntryRentChange {
            is_persistent: is_persistent(key),
            is_code_entry: matches!(key, LedgerKey::ContractCode(_)),
            old_size_bytes: old_until.map_or(0, |_| size),
            new_size_bytes: size,
            old_live_until_ledger: old_until.unwrap_or(0),
            new_live_until_ledger: new_until,
        });
        self.lifetimes.push(json!([encode(key)?, new_until]));
        Ok(())
    }

    fn rented_bytes(&self, entry: &LedgerEntry, encoded_bytes: usize) -> Result<u32> {
        if !matches!(entry.data, LedgerEntryData::ContractCode(_)) {
            return Ok(encoded_bytes as u32);
        }
        Ok(entry_size_for_rent(&self.network.budget(u64::MAX)?, entry, encoded_bytes as u32)?)
    }

    fn is_past(&self, live_until: Option<u32>) -> bool {
        live_until.is_some_and(|until| until < self.info.sequence_number)
    }

    fn restored_until(&self) -> u32 {
        self.info.sequence_number + self.info.min_persistent_entry_ttl - 1
    }

    fn within(&mut self, what: &str, used: usize, limit: usize) -> Result<()> {
        if used > limit {
            self.explain(format!("{what}: {used} bytes, over the limit of {limit}"))?;
            bail!(OVER_LIMIT);
        }
        Ok(())
    }

    fn host_failed(&mut self, error: &HostError) -> Result<Failure> {
        let code = ScVal::try_from(error.error)?;
        self.diagnose(vec![symbol("host_fn_failed")?, code], ScVal::Void)?;
        Ok(if error.error.is_type(ScErrorType::Budget) { OVER_LIMIT } else { TRAPPED })
    }

    fn explain(&mut self, message: String) -> Result<()> {
        self.diagnose(vec![symbol("error")?], ScVal::String(message.into_bytes().try_into()?))
    }

    fn diagnose(&mut self, topics: Vec<ScVal>, data: ScVal) -> Result<()> {
        let event = ContractEvent {
            ext: ExtensionPoint::V0,
            contract_id: None,
            type_: ContractEventType::Diagnostic,
            body: ContractEventBody::V0(ContractEventV0 { topics: topics.try_into()?, data }),
        };
        self.diagnostics.push(DiagnosticEvent { in_successful_contract_call: false, event });
        Ok(())
    }
}

fn symbol(name: &str) -> Result<ScVal> {
    Ok(ScVal::Symbol(name.as_bytes().to_vec().try_into()?))
}

fn is_persistent(key: &LedgerKey) -> bool {
    get_key_durability(key) == Some(ContractDataDurability::Persistent)
}
