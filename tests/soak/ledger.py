"""What really happened on the sandbox, read with stock stellar-sdk."""

from stellar_sdk import Address, FeeBumpTransactionEnvelope, SorobanServer, scval, xdr
from stellar_sdk.helpers import parse_transaction_envelope_from_xdr
from stellar_sdk.soroban_rpc import EventFilter

from starwheel.host.sandbox.genesis import METER
from starwheel.host.sandbox.rpc import MAX_KEYS
from starwheel.host.sandbox.settings import PASSPHRASE
from support.app_tab import read_contract

_PAGE = 1_000


def balance(rpc_url, token, address):
    return read_contract(rpc_url, token, "balance", scval.to_address(address))


def counts(rpc_url, readings):
    """(meter, due, count) for those of the (meter, due) pairs that the contract has recorded."""
    keys, found = [_key(*reading) for reading in readings], []
    with SorobanServer(rpc_url) as rpc:
        for first in range(0, len(keys), MAX_KEYS):
            for entry in rpc.get_ledger_entries(keys[first : first + MAX_KEYS]).entries:
                data = xdr.LedgerEntryData.from_xdr(entry.xdr).contract_data
                reading = scval.to_native(data.key)
                found.append((reading["meter"], reading["at"], scval.to_native(data.val)))
    return found


def latest(rpc_url):
    with SorobanServer(rpc_url) as rpc:
        return rpc.get_health().latest_ledger


def snapshots(rpc_url, first_ledger):
    """(meter, due, event id) for each snapshot that has landed, in the ledger's order."""
    found, place, filters = [], {"start_ledger": first_ledger}, [EventFilter(contract_ids=[METER])]
    with SorobanServer(rpc_url) as rpc:
        while True:
            page = rpc.get_events(filters=filters, limit=_PAGE, **place)
            found += [(*map(scval.to_native, event.topic[1:]), event.id) for event in page.events]
            if len(page.events) < _PAGE:
                return found
            place = {"cursor": page.cursor}


def snapshots_sent(first_seen):
    """(meter, due, time) for each snapshot among envelopes, given when each was first seen."""
    for text, time in first_seen.items():
        envelope = parse_transaction_envelope_from_xdr(text, PASSPHRASE)
        if isinstance(envelope, FeeBumpTransactionEnvelope):
            envelope = envelope.transaction.inner_transaction_envelope
        call = envelope.transaction.operations[0].host_function.invoke_contract
        if call.function_name.sc_symbol == b"snapshot":
            meter, at = map(scval.to_native, call.args)
            yield meter, at, time


def _key(meter, due):
    reading = scval.to_struct({"at": scval.to_uint64(due), "meter": scval.to_symbol(meter)})
    data = xdr.LedgerKeyContractData(
        Address(METER).to_xdr_sc_address(), reading, xdr.ContractDataDurability.PERSISTENT
    )
    return xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_DATA, contract_data=data)
