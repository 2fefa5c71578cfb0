//! Runs Soroban operations on the real host, for the gateway in the directory above.
//!
//! The network's settings are the one argument, as JSON. Each line on stdin is a request and gets
//! one line in reply. The program keeps no ledger: while it works it prints `{"read": KEY}` and
//! takes the next line as that entry. XDR is base64. It exits when stdin closes.

mod apply;
mod network;
mod simulate;
mod wire;

use anyhow::{bail, Context, Result};
use serde_json::{json, Value};

use network::Network;

/// The host recurses deeply, and unoptimized frames are large.
const STACK_BYTES: usize = 256 << 20;

fn answer(network: &Network, request: &Value) -> Result<Value> {
    match request["action"].as_str() {
        Some("simulate") => simulate::simulate(network, request),
        Some("apply") => apply::apply(network, request),
        Some("cost_models") => network.cost_models(),
        other => bail!("unknown action {other:?}"),
    }
}

fn serve() -> Result<()> {
    let settings = std::env::args().nth(1).context("settings are missing")?;
    let network = Network::new(&serde_json::from_str(&settings)?)?;
    while let Some(request) = wire::receive()? {
        let reply = answer(&network, &request);
        wire::send(&reply.unwrap_or_else(|error| json!({"error": format!("{error:#}")})))?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let server = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve)?;
    server.join().expect("a panic aborts the process")
}
