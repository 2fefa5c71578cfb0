"""A network of the dashboard's that is the sandbox behind a relay, and can go down or pass for mainnet."""

import contextlib
import json

from starwheel.model.settings import MAINNET
from support.relay import Lost, Relay


class _AsMainnet(Relay):
    def answer(self, path, body):
        status, reply = super().answer(path, body)
        if status == 200 and body and json.loads(body).get("method") == "getNetwork":
            answer = json.loads(reply)
            answer["result"]["passphrase"] = MAINNET
            reply = json.dumps(answer).encode()
        return status, reply


def unavailable(request):
    """For a relay's `before`."""
    raise Lost


@contextlib.contextmanager
def detour(operator, name, *, real=False):
    """It has the alias `meter`. The jobs are deleted afterwards, so that it can be removed."""
    server = operator.server
    sandbox = server.json("rpc", {"jsonrpc": "2.0", "id": 1, "method": "getNetwork"})["result"]["passphrase"]
    meter = server.json("sandbox")["aliases"]["meter"]
    with (_AsMainnet if real else Relay)(server.rpc_url) as relay:
        operator.command("set_network", name=name, url=relay.url, passphrase=MAINNET if real else sandbox)
        operator.command("set_alias", network=name, alias="meter", contract=meter)
        yield relay
        operator.command("act", action="delete", ids=[job["id"] for job in operator.command("list")])
        operator.command("remove_network", name=name)
