"""The virtual world with the real inspector too, on a model network whose meter can be read."""

from starwheel.api.commands import Retry
from starwheel.model.reasons import Reason
from starwheel.soroban.inspector import Inspector
from support import model_xdr as wire
from support.backups import stored_runs
from support.model_network import TOKEN, ModelNetwork
from support.networked import NetworkedWorld
from support.service_world import NetworkedServiceWorld
from support.treasury import address
from support.virtual import MemoryStorage
from support.world import Outside

SHOP, CUSTOMER = address(100), address(101)
DEPOSITS = {"contract": "native", "event": "transfer", "where": {"to": SHOP}}


def fewer_than(times, meter="m"):
    return {"contract": "meter", "function": "count", "args": {"meter": meter, "at": 1}, "test": f"< {times}"}


class ReadableNetwork(ModelNetwork):
    """`count` answers as of the ledger that the node has. `broken` makes the contract refuse it."""

    broken = False
    reads = 0

    def _simulate(self, transaction, view):
        function, args = transaction.call
        if function != "count":
            return super()._simulate(transaction, view)
        self.reads += 1
        if self.broken:
            return {"error": "HostError: Error(Contract, #1)\n\nEvent log (newest first):"}
        later = [each for each in self.landings if each.succeeded and each.ledger > view]
        count = self.counts[args] - sum(each.transaction.call[1] == args for each in later)
        return {
            "transactionData": wire.transaction_data(0),
            "results": [{"xdr": wire.u32(count), "auth": []}],
        }


class Lookout(Outside):
    def __init__(self, world):
        super().__init__(world)
        self._inspector = Inspector(self._Wire(world), world.keys, MemoryStorage(world.tables), world.now)

    def __getattr__(self, name):
        return getattr(self._inspector, name)

    class _Wire:
        def __init__(self, world):
            self.world = world

        async def post(self, url, body):
            return (503, "") if self.world.down else await self.world.model.post(url, body)


class Keeping:
    """Mixed into a networked world."""

    def __init__(self, *handlers, model=None, **options):
        super().__init__(*handlers, beats=True, **options)
        self.model = model or ReadableNetwork(self.now, ledger_s=options.get("ledger_s", 5))
        self.model.create_account(self.operator)
        self.aliases["native"] = TOKEN
        self.outside = Lookout(self)

    async def load(self, unlocked=None):
        self.outside._inspector = Lookout(self)._inspector
        return await super().load(unlocked)

    async def upkeep(self, schedule="every 1m", times=3, **fields):
        """Takes a snapshot while there are fewer than so many."""
        if not self.page:
            await self.load()
        job = {"args": {"meter": "m", "at": 1}, "only_if": fewer_than(times)}
        return await self.create(schedule, **job | fields)

    async def on_deposit(self, **fields):
        """Takes a snapshot at each deposit's amount, so that the ledger shows which have run."""
        if not self.page:
            await self.load()
        args = {"meter": "deposit", "at": "{{event.amount}}"}
        job = await self.create("", **{"on": DEPOSITS, "args": args} | fields)
        await self.run(1_000)
        return job

    def deposit(self, *amounts, to=SHOP, **options):
        return [self.model.pay(CUSTOMER, to, amount, **options) for amount in amounts]

    def swept(self, meter="deposit"):
        """In the order in which they landed."""
        self.model.advance()
        calls = (each.transaction.call[1] for each in self.model.landings if each.succeeded)
        return [at for name, at in calls if name == meter]

    def runs(self, name=None):
        return sorted(stored_runs(self, name), key=lambda run: (run.at, str(run.id)))

    def rows(self, name=None):
        return [(run.state, run.count) for run in self.runs(name)]

    async def retry(self, run):
        [report] = await self.send(Retry([run.id]))
        return report

    @property
    def told(self):
        return "\n".join(f"{title}\n{body}" for _, title, body in self.outside.notifications)


class KeeperWorld(Keeping, NetworkedWorld):
    pass


class KeeperService(Keeping, NetworkedServiceWorld):
    pass


def code_of(reason: Reason | None):
    return reason and reason.code
