"""What one submitter's calls share."""

from collections import defaultdict
from collections.abc import Hashable

from starwheel.model.call import Endpoint, Order
from starwheel.model.reasons import Reason
from starwheel.ports import Clock, Storage
from starwheel.soroban.ports import Http, Keys
from starwheel.soroban.rpc.client import RpcClient
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.server import RpcServers
from starwheel.soroban.sharing import Shared
from starwheel.soroban.submission.account_queue import AccountQueue
from starwheel.soroban.submission.journal import Entry, Journal
from starwheel.soroban.submission.patrol import Patrol
from starwheel.soroban.submission.spending import Spending
from starwheel.soroban.submission.waiting_room import WaitingRoom
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions.channels import ChannelKeys
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.footprints import Footprints

READ_RETRIES = 2  # The inspector makes none: an operator who is waiting is told at once instead.


class Context:
    def __init__(
        self, http: Http, keys: Keys, storage: Storage, clock: Clock, tasks: Tasks, spending: Spending
    ) -> None:
        self.keys = keys
        self.clock = clock
        self.tasks = tasks
        self.spending = spending
        self.journal = Journal(storage)
        self.patrol = Patrol(tasks)
        self.specs = Specs(tasks)
        self.footprints = Footprints(storage, clock, tasks, "call")
        self.tokens = Shared(tasks)
        self.channel_keys = ChannelKeys(keys, tasks)
        self._servers = RpcServers(http, clock)
        self._storage = storage
        self._nodes: dict[tuple[str, str], Node] = {}
        self._queues: dict[tuple[str, str], AccountQueue] = defaultdict(lambda: AccountQueue(tasks))
        self._rooms: dict[Hashable, WaitingRoom] = defaultdict(lambda: WaitingRoom(tasks))

    def node(self, network: Endpoint) -> Node:
        known_as = network.name, network.passphrase
        if known_as not in self._nodes:
            rpc = RpcClient(self._servers, network, self.tasks, READ_RETRIES)
            self._nodes[known_as] = Node(network, rpc, self._storage, self.clock, self.tasks)
        return self._nodes[known_as]

    def redirect(self, network: Endpoint) -> None:
        """Ask these URLs from now on, also for the calls that are under way."""
        self.node(network).rpc.failover.redirect(network)

    def queue(self, order: Order) -> AccountQueue:
        return self._queues[order.network.passphrase, order.address]

    def room(self, order: Order, cause: Reason) -> WaitingRoom:
        return self._rooms[order.network.passphrase, order.address, cause.code]

    async def save(self, entry: Entry) -> None:
        """Commit the entry together with what its key has spent."""
        await self.journal.save(entry, self.spending.changes(entry.order))
