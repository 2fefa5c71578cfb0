"""A Stellar network on this machine: the real Soroban host behind a gateway that closes ledgers.

service     starts and stops everything      build, engine   the Rust program in crate/
rpc         stellar-rpc's methods            network         the queue, and closing a ledger
checks      may this transaction land?       apply, classic  what it does when it lands
store       the state file                   genesis         the first accounts and contracts
subentries  trustlines and data entries      friendbot       lumens for the asking
settings    limits, lifetimes and fees       config_entries  the same, as ledger entries
"""

from starwheel.host.sandbox.service import Sandbox
from starwheel.host.sandbox.settings import Settings

__all__ = ["Sandbox", "Settings"]
