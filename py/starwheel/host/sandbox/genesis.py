"""What every sandbox starts with: a few accounts, two assets' contracts and the example meter."""

from hashlib import sha256

import pysoroban  # type: ignore[import-untyped]
from stellar_sdk import Account, Address, Asset, Keypair, StrKey, TransactionBuilder, scval, xdr

from starwheel.errors import Refused
from starwheel.host.paths import SOURCES
from starwheel.host.sandbox import classic, config_entries, subentries
from starwheel.host.sandbox.draft import Draft, load_account, new_account
from starwheel.host.sandbox.network import Network
from starwheel.host.sandbox.settings import BASE_FEE, PASSPHRASE, TOTAL_COINS, XLM
from starwheel.host.sandbox.store import Store
from starwheel.host.sandbox.transaction import Transaction, contract_hash
from starwheel.model.example_payees import EXAMPLE_PAYEES

# Anyone can derive these keys, so they must never hold real money.
OPERATOR = Keypair.from_raw_ed25519_seed(sha256(b"starwheel sandbox operator").digest())
TREASURY = Keypair.from_raw_ed25519_seed(sha256(b"starwheel sandbox treasury").digest())
ISSUER = Keypair.from_raw_ed25519_seed(sha256(b"starwheel sandbox issuer").digest())
OPERATOR_BALANCE = 1_000_000 * XLM
OPERATOR_USD = 100_000_000 * 10**7
USD_ASSET = Asset("USD", ISSUER.public_key)

_STARTING_BALANCE = 100 * XLM
_METER_SALT = sha256(b"meter").digest()


def _contract_id(deployer: Keypair, salt: bytes) -> str:
    origin = xdr.ContractIDPreimage(
        xdr.ContractIDPreimageType.CONTRACT_ID_PREIMAGE_FROM_ADDRESS,
        xdr.ContractIDPreimageFromAddress(
            Address(deployer.public_key).to_xdr_sc_address(), xdr.Uint256(salt)
        ),
    )
    return StrKey.encode_contract(contract_hash(origin))


METER = _contract_id(TREASURY, _METER_SALT)
NATIVE = Asset.native().contract_id(PASSPHRASE)
USD = USD_ASSET.contract_id(PASSPHRASE)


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
    if not load_account(draft, Keypair.from_public_key(EXAMPLE_PAYEES[0]).xdr_account_id()):
        _issue_usd(draft)
    config_entries.publish(draft, network.settings, cost_models)
    store.commit(ledger, draft.changes, [])

    for contract, asset in ((NATIVE, Asset.native()), (USD, USD_ASSET)):
        if not store.get(instance_key(contract).to_xdr_bytes()):
            await _land(
                network, from_treasury(store).append_create_stellar_asset_contract_from_asset_op(asset)
            )
    if not store.get(instance_key(METER).to_xdr_bytes()):
        wasm = pysoroban.compile_file(SOURCES / "examples/meter/contract.py").wasm
        await _land(network, from_treasury(store).append_upload_contract_wasm_op(wasm))
        creation = from_treasury(store).append_create_contract_op(
            sha256(wasm).digest(), TREASURY.public_key, [scval.to_address(OPERATOR.public_key)], _METER_SALT
        )
        await _land(network, creation)


def _issue_usd(draft: Draft) -> None:
    """Written into the ledger, since the operator's own transactions must keep their sequence numbers."""
    asset = USD_ASSET.to_xdr_object()
    for address in (ISSUER.public_key, *EXAMPLE_PAYEES):
        account_id = Keypair.from_public_key(address).xdr_account_id()
        account = new_account(account_id, _STARTING_BALANCE, draft.sequence)
        classic.credit(draft, TREASURY.xdr_account_id(), -_STARTING_BALANCE)
        if address == ISSUER.public_key:
            account.flags = xdr.Uint32(xdr.AccountFlags.AUTH_REVOCABLE_FLAG.value)  # As USDC's issuer has.
            draft.save(account)
        else:
            subentries.open_line(account, asset, draft)
    if operator := load_account(draft, OPERATOR.xdr_account_id()):
        subentries.open_line(operator, asset, draft, balance=OPERATOR_USD)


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
