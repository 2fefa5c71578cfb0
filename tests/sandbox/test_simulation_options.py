"""What a client may vary in simulateTransaction."""

import json

from stellar_sdk import Account, Address, Keypair, TransactionBuilder, scval, xdr

from support.sandbox import METER, OPERATOR, PASSPHRASE


async def simulate(net, source=OPERATOR, **params):
    builder = TransactionBuilder(Account(source.public_key, 0), PASSPHRASE, 100).add_time_bounds(0, 0)
    builder.append_invoke_contract_function_op(METER, "snapshot", [scval.to_symbol("m"), scval.to_uint64(1)])
    params.setdefault("transaction", builder.build().to_xdr())
    request = {"jsonrpc": "2.0", "id": 1, "method": "simulateTransaction", "params": params}
    return (await net.sandbox.rpc(json.dumps(request).encode()))["result"]


async def test_leeway_replaces_the_default_margin_when_it_is_larger_and_is_priced(net):
    async def declared(leeway):
        result = await simulate(net, resourceConfig={"instructionLeeway": leeway})
        data = xdr.SorobanTransactionData.from_xdr(result["transactionData"])
        return data.resources.instructions.uint32, int(result["minResourceFee"])

    instructions, fee = await declared(0)
    assert await declared(1000) == (instructions, fee)
    assert await declared(3_050_000) == (instructions + 3_000_000, fee + 900)


async def test_the_source_need_not_exist(net):
    result = await simulate(net, source=Keypair.random())
    (entry,) = result["results"][0]["auth"]
    signer = xdr.SorobanAuthorizationEntry.from_xdr(entry).credentials.address.address
    assert Address.from_xdr_sc_address(signer).address == OPERATOR.public_key


async def test_a_mode_is_refused_where_it_cannot_apply(net):
    extension = TransactionBuilder(Account(OPERATOR.public_key, 0), PASSPHRASE, 100).add_time_bounds(0, 0)
    extension.append_extend_footprint_ttl_op(100)
    for envelope, error in [
        (await net.snapshot(), "cannot set authMode to 'record_allow_nonroot' with an auth footprint"),
        (extension.build(), "cannot set authMode with non-InvokeHostFunction operations"),
    ]:
        result = await simulate(net, transaction=envelope.to_xdr(), authMode="record_allow_nonroot")
        assert result["error"] == error
