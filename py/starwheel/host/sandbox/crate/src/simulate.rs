//! Simulation. Replies are in the shape of `simulateTransaction`'s result.
//! The use of soroban-simulation, and the error text, follow stellar-rpc's preflight library.

use std::rc::Rc;

use anyhow::{bail, Result};
use serde_json::{json, Value};
use soroban_env_host::e2e_invoke::RecordingInvocationAuthMode as AuthMode;
use soroban_env_host::events::HostEvent;
use soroban_env_host::xdr::{
    DiagnosticEvent, Hash, InvokeHostFunctionOp, LedgerFootprint, OperationBody, SorobanTransactionData,
};
use soroban_env_host::HostError;
use soroban_simulation::simulation::{
    simulate_extend_ttl_op, simulate_invoke_host_function_op, simulate_restore_op, LedgerEntryDiff,
    SimulationAdjustmentConfig,
};
use soroban_simulation::AutoRestoringSnapshotSource;

use crate::network::Network;
use crate::wire::{decode, encode, encode_all, number, Ledger};

pub fn simulate(network: &Network, request: &Value) -> Result<Value> {
    let (config, info) = (&network.config, &network.ledger_info(request)?);
    let padding = &SimulationAdjustmentConfig::default_adjustment();
    let footprint = || decode::<LedgerFootprint>(request, "footprint");
    match decode(request, "operation")? {
        OperationBody::InvokeHostFunction(operation) => invoke(network, request, operation),
        OperationBody::ExtendFootprintTtl(operation) => {
            let ledger = AutoRestoringSnapshotSource::new(Rc::new(Ledger::default()), info)?;
            let (keys, ttl) = (footprint()?.read_only, operation.extend_to);
            let extension = simulate_extend_ttl_op(&ledger, config, padding, info, &keys, ttl)?;
            let mut reply = priced(&extension.transaction_data)?;
            if let Some(restore) = ledger.simulate_restore_keys_op(config, padding, info)? {
                reply["restorePreamble"] = priced(&restore.transaction_data)?;
            }
            Ok(reply)
        }
        OperationBody::RestoreFootprint(_) => {
            let keys = footprint()?.read_write;
            let restore = simulate_restore_op(&Ledger::default(), config, padding, info, &keys)?;
            priced(&restore.transaction_data)
        }
        other => bail!("{} is not a Soroban operation", other.name()),
    }
}

fn invoke(network: &Network, request: &Value, operation: InvokeHostFunctionOp) -> Result<Value> {
    let mut padding = SimulationAdjustmentConfig::default_adjustment();
    let leeway = &mut padding.instructions.additive_factor;
    *leeway = number::<u32>(request, "instruction_leeway")?.max(*leeway);
    let auth_mode = match request["auth_mode"].as_str() {
        Some("enforce") => AuthMode::Enforcing(operation.auth.to_vec()),
        mode => AuthMode::recording(mode == Some("record"), request["upgraded_auth"] == true),
    };
    let outcome = simulate_invoke_host_function_op(
        Rc::new(Ledger::default()),
        &network.config,
        &padding,
        &network.ledger_info(request)?,
        operation.host_function,
        auth_mode,
        &decode(request, "source")?,
        decode::<Hash>(request, "seed")?.0,
        true,
    )?;
    let mut reply = outcome.transaction_data.as_ref().map_or(Ok(json!({})), priced)?;
    match outcome.invoke_result {
        Ok(value) => reply["results"] = json!([{"xdr": encode(&value)?, "auth": encode_all(&outcome.auth)?}]),
        Err(error) => reply["error"] = error_text(&error, &outcome.diagnostic_events).into(),
    }
    if !outcome.diagnostic_events.is_empty() {
        reply["events"] = encode_all(&outcome.diagnostic_events)?.into();
    }
    let changes = state_changes(&outcome.modified_entries)?;
    if !changes.is_empty() {
        reply["stateChanges"] = changes.into();
    }
    Ok(reply)
}

/// The host writes this log itself only under its `testutils` feature, which lengthens the build.
fn error_text(error: &HostError, diagnostics: &[DiagnosticEvent]) -> String {
    let mut text = format!("HostError: {:?}\n", error.error);
    if !diagnostics.is_empty() {
        text += "\nEvent log (newest first):\n";
    }
    for (index, each) in diagnostics.iter().rev().enumerate() {
        let event = HostEvent { event: each.event.clone(), failed_call: !each.in_successful_contract_call };
        text += &format!("   {index}: {event}\n");
    }
    text
}

fn priced(data: &SorobanTransactionData) -> Result<Value> {
    Ok(json!({"transactionData": encode(data)?, "minResourceFee": data.resource_fee.to_string()}))
}

fn state_changes(diffs: &[LedgerEntryDiff]) -> Result<Vec<Value>> {
    let mut changes = vec![];
    for LedgerEntryDiff { state_before, state_after } in diffs {
        let (kind, entry) = match (state_before, state_after) {
            (None, None) => continue,
            (None, Some(entry)) => ("created", entry),
            (Some(entry), None) => ("deleted", entry),
            (Some(_), Some(entry)) => ("updated", entry),
        };
        changes.push(json!({
            "type": kind,
            "key": encode(&entry.to_key())?,
            "before": state_before.as_ref().map(encode).transpose()?,
            "after": state_after.as_ref().map(encode).transpose()?,
        }));
    }
    Ok(changes)
}
