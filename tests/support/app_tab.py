"""Starwheel in a tab, driven without its dashboard. Works on CDP and Firefox tabs alike."""

import json

from stellar_sdk import Keypair, SorobanServer, TransactionBuilder, scval

from starwheel.host.sandbox.genesis import METER, NATIVE, OPERATOR
from starwheel.host.sandbox.settings import PASSPHRASE
from support.records import flat_runs
from support.waiting import until

#: Lets a test run Python in the page, as the operator's handlers file could.
PYTHON_DOOR = """
import __main__, json
import js
from pyodide.code import eval_code_async
from pyodide.ffi import create_proxy
from starwheel.api import commands, queries
from starwheel.api.requests import read_request

async def command(name, /, **params):
    return await __main__.client.send(read_request(name, params))

async def _python(source):
    return json.dumps(await eval_code_async(source, globals() | {"client": __main__.client}))

js.window.python = create_proxy(_python)
"""

_READ_TABLES = """new Promise((resolve) => {
    indexedDB.open("starwheel").onsuccess = ({target: {result: database}}) => {
        const names = NAMES, reading = database.transaction(names);
        const tables = names.map((name) => reading.objectStore(name));
        const requests = tables.map((table) => [table.getAllKeys(), table.getAll()]);
        reading.oncomplete = () => resolve(requests.map(([keys, values]) =>
            keys.result.map((key, index) => [key, values.result[index].text ?? values.result[index]])));
        database.close();
    };
})"""


class AppTab:
    def __init__(self, tab, role="leader"):
        self.tab = tab
        self.wait_for_role(role)

    def wait_for_role(self, role):
        try:
            self.tab.wait_for(f"document.documentElement.dataset.role === '{role}'")
        except TimeoutError as error:
            error.add_note(str(self.tab.evaluate("[location.href, document.body.innerText.slice(0, 500)]")))
            error.add_note(str([getattr(self.tab, log, []) for log in ("console", "errors")]))
            raise

    def reload(self):
        self.tab.reload()
        self.wait_for_role("leader")

    def command(self, name, /, **params):
        reply = json.loads(
            self.tab.evaluate(f"starwheel.command('{name}', {json.dumps(json.dumps(params))})")
        )
        assert "result" in reply, reply
        return reply["result"]

    def python(self, source):
        """The JSON value of the last expression. Needs PYTHON_DOOR among the handlers."""
        return json.loads(self.tab.evaluate(f"python({json.dumps(source)})"))

    def create(self, name, schedule, **fields):
        snapshot = {"contract": "meter", "function": "snapshot", "args": {"meter": name, "at": "{{at}}"}}
        return self.command("create", job={"name": name, "schedule": schedule} | snapshot | fields)

    def use_relay(self, relay):
        """Adds the network "relay": the sandbox, reached through a `support.relay.Relay`."""
        self.command("set_network", name="relay", url=relay.url, passphrase=PASSPHRASE)
        for alias, contract in [("meter", METER), ("native", NATIVE)]:
            self.command("set_alias", network="relay", alias=alias, contract=contract)

    def wait_for_worker(self):
        until(lambda: self.command("timing")["mode"] == "worker", what="the wheel worker")

    def wait_for_soroban(self):
        until(lambda: self.python("client._soroban.ready"), what="the Soroban worker")

    def tables(self, *names):
        """The records that IndexedDB holds at one instant, as text by key."""
        return [dict(table) for table in self.tab.evaluate(_READ_TABLES.replace("NAMES", json.dumps(names)))]

    def table(self, name):
        return self.tables(name)[0]

    def history(self, name=None):
        """As `support.records.flat_run` gives them, oldest first."""
        runs = flat_runs(*(table.values() for table in self.tables("runs", "calls")))
        return sorted((run for run in runs if name in (None, run["name"])), key=lambda run: run["at"])

    def wait_for_runs(self, name, count=1, state="succeeded", timeout=90):
        def enough():
            runs = [run for run in self.history(name) if run["state"] == state]
            return len(runs) >= count and runs

        try:
            return until(enough, timeout)
        except TimeoutError:
            raise TimeoutError(f"Waited for {count} {state} of {name}: {self.history(name)[-5:]}") from None


def read_contract(rpc_url, contract, function, *arguments):
    """By simulation, with stock stellar-sdk."""
    with SorobanServer(rpc_url) as rpc:
        builder = TransactionBuilder(rpc.load_account(OPERATOR.public_key), PASSPHRASE).set_timeout(60)
        transaction = builder.append_invoke_contract_function_op(contract, function, arguments).build()
        return scval.to_native(rpc.simulate_transaction(transaction).results[0].xdr)


def meter_count(rpc_url, meter, at):
    return read_contract(rpc_url, METER, "count", scval.to_symbol(meter), scval.to_uint64(at))


def funded_key(server):
    key = Keypair.random()
    server.json(f"friendbot?addr={key.public_key}")
    return key
