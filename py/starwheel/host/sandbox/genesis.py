"""What every sandbox starts with: two accounts, the native asset's contract and the example meter."""

from hashlib import sha256

import pysoroban  # type: ignore[import-untyped]
from stellar_sdk import Account, Address, Asset, Keypair, StrKey, TransactionBuilder, scval, xdr

from starwheel.errors import Refused
from starwheel.host.paths import SOURCES
from starwheel.host.sandbox import config_entries
from starwheel.host.sandbox.draft import Draft, load_account, new_account
from starwheel.host.sandbox.network import Network
from starwheel.host.sandbox.settings import BASE_FEE, NETWORK_ID, PASSPHRASE, TOTAL_COINS, XLM
from starwheel.host.sandbox.store import Store
from starwheel.host.sandbox.transaction import Transaction

# Anyone can derive these keys, so they must never hold real money.
OPERATOR = Keypair.from_raw_ed25519_seed(sha256(b"starwheel sandbox operator").digest())
TREASURY = Keypair.from_raw_ed25519_seed(sha256(b"starwheel sandbox treasury").digest())
OPERATOR_BALANCE = 1_000_000 * XLM

_METER_SALT = sha256(b"meter").digest()


def _contract_id(deployer: Keypair, salt: bytes) -> str:
    origin = xdr.ContractIDPreimage(
        xdr.ContractIDPreimageType.CONTRACT_ID_PREIMAGE_FROM_ADDRESS,
        xdr.ContractIDPreimageFromAddress(
            Address(deployer.public_key).to_xdr_sc_address(), xdr.Uint256(salt)
        ),
    )
    preimage = xdr.HashIDPreimage(
        xdr.EnvelopeType.ENVELOPE_TYPE_CONTRACT_ID,
        contract_id=xdr.HashIDPreimageContractID(xdr.Hash(NETWORK_ID), origin),
    )
    return StrKey.encode_contract(sha256(preimage.to_xdr_bytes()).digest())


METER = _contract_id(TREASURY, _METER_SALT)
NATIVE = Asset.native().contract_id(PASSPHRASE)


async def establish(network: Network) -> None:
    """Close this run's first ledger, and deploy whatever is missing. A start cut short is resumed."""
    store = network.store
    cost_models = await network.cost_models()
    if "error" in cost_models:
        raise Refused(f"The sandbox could not start its host: {cost_models['error']}")
    ledger = network.next_ledger()
    draft = Draft(store, ledger.sequence)
    if ledger.sequence == 1:
        draft.save(new_account(OPERATOR.xdr_account_id(), OPERATOR_BALANCE, ledger.sequence))
        draft.save(new_account(TREASURY.xdr_account_id(), TOTAL_COINS - OPERATOR_BALANCE, ledger.sequence))
    config_entries.publish(draft, network.settings, cost_models)
    store.commit(ledger, draft.changes, [])

    if not store.get(instance_key(NATIVE).to_xdr_bytes()):
        await _land(
            network, from_treasury(store).append_create_stellar_asset_contract_from_asset_op(Asset.native())
        )
    if not store.get(instance_key(METER).to_xdr_bytes()):
        wasm = pysoroban.compile_file(SOURCES / "examples/meter/contract.py").wasm
        await _land(network, from_treasury(store).append_upload_contract_wasm_op(wasm))
        creation = from_treasury(store).append_create_contract_op(
            sha256(wasm).digest(), TREASURY.public_key, [scval.to_address(OPERATOR.public_key)], _METER_SALT
        )
        await _land(network, creation)


def instance_key(contract: str) -> xdr.LedgerKey:
    data = xdr.LedgerKeyContractData(
        Address(contract).to_xdr_sc_address(),
        xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE),
        xdr.ContractDataDurability.PERSISTENT,
    )
    return xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_DATA, contract_data=data)


def from_treasury(store: Store, bid: int = BASE_FEE) -> TransactionBuilder:
    treasury = load_account(store, TREASURY.xdr_account_id())
    if not treasury:
        raise Refused("The sandbox's treasury account has been merged away.")
    account = Account(TREASURY.public_key, treasury.seq_num.sequence_number.int64)
    return TransactionBuilder(account, PASSPHRASE, bid).add_time_bounds(0, 0)


async def _land(network: Network, builder: TransactionBuilder) -> None:
    envelope = builder.build()
    body = envelope.to_xdr_object().v1
    assert body
    operation = body.tx.operations[0].body
    request = {"operation": operation.to_xdr(), "source": TREASURY.xdr_account_id().to_xdr()}
    simulation = await network.simulate(request | {"auth_mode": "record", "instruction_leeway": 0})
    if "error" in simulation:
        raise Refused(f"The sandbox could not deploy its contracts: {simulation['error']}")
    assert operation.invoke_host_function_op
    auth = simulation["results"][0]["auth"]
    operation.invoke_host_function_op.auth = [xdr.SorobanAuthorizationEntry.from_xdr(each) for each in auth]
    body.tx.ext = xdr.TransactionExt(1, xdr.SorobanTransactionData.from_xdr(simulation["transactionData"]))
    body.tx.fee = xdr.Uint32(BASE_FEE + int(simulation["minResourceFee"]))
    unsigned = xdr.TransactionEnvelope(xdr.EnvelopeType.ENVELOPE_TYPE_TX, v1=body)
    body.signatures = [TREASURY.sign_decorated(Transaction(unsigned).hash).to_xdr_object()]
    transaction = Transaction(unsigned)
    network.submit(transaction)
    await network.close_ledger()
    landed = network.store.transaction(transaction.hash)
    assert landed and landed.succeeded, "a deployment that simulated well did not land"
