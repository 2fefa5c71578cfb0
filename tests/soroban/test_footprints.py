"""Which touched entries are remembered, when many jobs take turns at one function."""

import asyncio

import pytest
from stellar_sdk import scval, xdr

from soroban.rig import rigged
from starwheel.model.coverage import MAX_TOUCHED
from starwheel.soroban.rpc import ledger
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.footprints import Footprints
from support.model_network import CONTRACT, NETWORK


def touching(number):
    durability = xdr.ContractDataDurability.PERSISTENT
    key = ledger.data_key(ledger.contract_address(CONTRACT), scval.to_uint32(number), durability)
    return envelopes.footprint(read_write=[key])


@pytest.mark.parametrize(("jobs", "rounds"), [(MAX_TOUCHED, 2), (2 * MAX_TOUCHED, 3)])
@rigged
async def test_all_are_covered_or_are_seen_to_be_too_many(rig, jobs, rounds):
    footprints = Footprints(rig.storage, rig.clock, Tasks(), "call")
    for number in list(range(jobs)) * rounds:
        footprints.note(NETWORK, "claim", touching(number))
        await asyncio.sleep(1)
    assert len(await footprints.of(NETWORK, CONTRACT)) >= min(jobs, MAX_TOUCHED + 1)
