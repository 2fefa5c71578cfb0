//! JSON lines to and from the gateway, and the ledger as read through them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{stdin, stdout, Write};
use std::rc::Rc;

use anyhow::{Context, Result};
use base64::prelude::{Engine, BASE64_STANDARD};
use serde_json::{json, Value};
use soroban_env_host::storage::{EntryWithLiveUntil, SnapshotSource};
use soroban_env_host::xdr::{
    LedgerEntry, LedgerEntryExt, LedgerKey, ReadXdr, ScErrorCode, ScErrorType, WriteXdr,
};
use soroban_env_host::{HostError, DEFAULT_XDR_RW_LIMITS};

pub fn receive() -> Result<Option<Value>> {
    let mut line = String::new();
    match stdin().read_line(&mut line)? {
        0 => Ok(None),
        _ => Ok(Some(serde_json::from_str(&line)?)),
    }
}

pub fn send(message: &Value) -> Result<()> {
    Ok(stdout().write_all(format!("{message}\n").as_bytes())?)
}

pub fn number<T: TryFrom<u64>>(object: &Value, name: &str) -> Result<T> {
    let value = object[name].as_u64().and_then(|n| T::try_from(n).ok());
    value.with_context(|| format!("{name} is missing or out of range"))
}

pub fn decode<T: ReadXdr>(object: &Value, name: &str) -> Result<T> {
    let text = object[name].as_str().with_context(|| format!("{name} is missing"))?;
    Ok(T::from_xdr(BASE64_STANDARD.decode(text)?, DEFAULT_XDR_RW_LIMITS)?)
}

pub fn bytes(value: &impl WriteXdr) -> Result<Vec<u8>> {
    Ok(value.to_xdr(DEFAULT_XDR_RW_LIMITS)?)
}

pub fn text(bytes: &Vec<u8>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn encode(value: &impl WriteXdr) -> Result<String> {
    Ok(text(&bytes(value)?))
}

pub fn encode_all(values: &[impl WriteXdr]) -> Result<Vec<String>> {
    values.iter().map(encode).collect()
}

/// The gateway's entries, expired ones included, remembered for the length of one request.
#[derive(Default)]
pub struct Ledger(RefCell<BTreeMap<LedgerKey, Option<EntryWithLiveUntil>>>);

impl Ledger {
    pub fn read(&self, key: &LedgerKey) -> Result<Option<EntryWithLiveUntil>> {
        if let Some(known) = self.0.borrow().get(key) {
            return Ok(known.clone());
        }
        send(&json!({"read": encode(key)?}))?;
        let found = match receive()?.context("the gateway has gone")? {
            Value::Null => None,
            reply => {
                let entry = LedgerEntry {
                    last_modified_ledger_seq: number(&reply, "modified")?,
                    data: decode(&reply, "data")?,
                    ext: LedgerEntryExt::V0,
                };
                Some((Rc::new(entry), number(&reply, "live_until").ok()))
            }
        };
        self.0.borrow_mut().insert(key.clone(), found.clone());
        Ok(found)
    }
}

impl SnapshotSource for Ledger {
    fn get(&self, key: &Rc<LedgerKey>) -> Result<Option<EntryWithLiveUntil>, HostError> {
        self.read(key).map_err(|_| (ScErrorType::Storage, ScErrorCode::InternalError).into())
    }
}
