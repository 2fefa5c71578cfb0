"""Where the jobs run: a hidden tab, or two services on PostgreSQL. Each fault is the method of its name.

`GENTLE` faults leave the leader's process alone, so its memory can be compared across them.
"""

import contextlib
import json
import signal
import time
import uuid
from http.client import HTTPException
from pathlib import Path

import psutil

from soak.workload import ALIASES, BUDGET_XLM, NETWORK
from starwheel.api.replies import result_of
from starwheel.host.sandbox.genesis import OPERATOR
from starwheel.host.sandbox.settings import PASSPHRASE
from starwheel.model.amount import STROOPS_PER_XLM
from support import memory
from support.app_tab import PYTHON_DOOR, AppTab
from support.chromium import Chromium
from support.members import Member
from support.postgres import PostgresServer
from support.relay import Relay
from support.server import Server
from support.waiting import until

_HANDLERS = Path(__file__).with_name("handlers.py").read_text(encoding="utf-8")
_PATIENCE_SECONDS = 600  # A hidden tab has a low priority, and catches up slowly on a busy machine.
_LAST_WORK_SECONDS = 1

_READ_PAGE = """new Promise((resolve) => {
    indexedDB.open("starwheel").onsuccess = ({target: {result: database}}) => {
        const [name, after] = %s, reading = database.transaction(name), table = reading.objectStore(name);
        const range = IDBKeyRange.lowerBound(after, true);
        const keys = table.getAllKeys(range, 2000), values = table.getAll(range, 2000);
        reading.oncomplete = () => resolve(values.result.map((it, n) => [keys.result[n], it.text ?? it]));
        database.close();
    };
})"""


class Home(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.kills = []
        self._folder = folder

    def __enter__(self):
        try:
            handlers = PYTHON_DOOR + _HANDLERS
            self.server = self.enter_context(
                Server(self._folder / "server", handlers=handlers, ledger_seconds=1)
            )
            self.relay = self.enter_context(Relay(self.server.rpc_url))
            self.server.wait_for_sandbox()
            self._open()
        except BaseException:
            self.close()
            raise
        return self

    @contextlib.contextmanager
    def _killing(self):
        """Notes the span in which the leader's printed lines and writes can be lost.

        Those from before a change have arrived by its answer, however slow the machine is. The span ends
        only when the fault is over: a page that is being reloaded works on, and is no longer heard.
        """
        since = time.time_ns() // 10**6
        self.ask("dismiss", until=since)
        time.sleep(_LAST_WORK_SECONDS)  # Or the kill would never find anything unsaved.
        yield
        self.kills.append((since, time.time() * 1_000))


class Tab(Home):
    GENTLE = ("freeze",)
    HARSH = ("long_freeze", "reload", "kill_wheel", "kill_soroban", "kill_browser", "failover")

    def _open(self):
        self._tabs = []
        self._browser = self.enter_context(Chromium(self._folder / "profile"))
        self._page = self._open_hidden("leader")
        self.ask("set_network", name=NETWORK, url=self.relay.url, passphrase=PASSPHRASE)
        for alias, contract in ALIASES.items():
            self.ask("set_alias", network=NETWORK, alias=alias, contract=contract)
        self.ask("set_budget", key="operator", stroops=BUDGET_XLM * STROOPS_PER_XLM)

    def ask(self, name, /, **params):
        request = f"starwheel.command('{name}', {json.dumps(json.dumps(params))})"
        return result_of(json.loads(self._page.tab.evaluate(request, _PATIENCE_SECONDS)))

    def table(self, name):
        assert self._page.tab.evaluate("document.hidden"), "The tab is no longer hidden."
        records, after = {}, ""
        while page := self._page.tab.evaluate(_READ_PAGE % json.dumps([name, after]), _PATIENCE_SECONDS):
            records.update(page)
            after = page[-1][0]
        return records

    def console(self):
        return [line for tab in self._tabs for line in tab.console]

    def memory(self):
        return memory.measure(self._page)

    def problems(self):
        try:
            self._page.wait_for_worker()
        except TimeoutError:
            yield "page: the wheel worker did not come back"
        for text in self._page.python("list(map(str, client.state.problems.values()))"):
            yield f"page: {text}"
        yield from (f"exception: {text}" for tab in self._tabs for text in tab.errors)

    def freeze(self, seconds):
        self._page.tab.freeze()
        time.sleep(seconds)
        self._page.tab.resume()

    long_freeze = freeze

    def reload(self):
        with self._killing():
            self._page.reload()

    def kill_wheel(self):
        self._page.wait_for_worker()
        self._page.tab.evaluate("starwheel.wheelWorker.terminate()")

    def kill_soroban(self):
        self._page.wait_for_soroban()
        self._page.tab.evaluate("starwheel.sorobanWorker.terminate()")

    def kill_browser(self):
        with self._killing():
            self._browser.restart()
        self._page = self._open_hidden("leader")

    def failover(self):
        follower = self._open_hidden("follower")
        with self._killing():
            self._page.tab.crash()
            self._page.tab.close()
        follower.wait_for_role("leader")
        self._page = follower

    def _open_hidden(self, role):
        tab = self._browser.open(self.server.url)
        self._tabs.append(tab)
        tab.hide()
        return AppTab(tab, role)


class Services(Home):
    GENTLE = ("short_freeze",)
    HARSH = ("takeover_freeze", "kill_leader", "stop_leader", "kill_both", "restart_database")

    def _open(self):
        self._earlier_output = []
        self._postgres = self.enter_context(PostgresServer())
        self._url = self._postgres.new_database()
        aliases = "".join(f'aliases.{alias} = "{contract}"\n' for alias, contract in ALIASES.items())
        config = (
            f'[networks.{NETWORK}]\nurl = "{self.relay.url}"\npassphrase = "{PASSPHRASE}"\n{aliases}'
            f'[keys.operator]\nsecret_env = "PAYER"\ndaily_budget_xlm = {BUDGET_XLM}\n'
        )
        options = {"config": config, "handlers": _HANDLERS, "env": {"PAYER": OPERATOR.secret}}
        self._members = []
        for name in ("first", "second"):
            member = Member(self._folder / name, f"--database={self._url}", sandbox=False, **options)
            member.tokens_of = self._members[0] if self._members else None
            self._members.append(self.enter_context(member))

    def ask(self, name, /, **params):
        """At each member in turn, leader or not, and again under the same key until there is an answer."""
        headers = {"Idempotency-Key": uuid.uuid4().hex}

        def attempt():
            self._members.reverse()
            with contextlib.suppress(OSError, HTTPException):
                reply = self._members[0].http("POST", f"api/{name}", params, headers=headers)
                return reply.status != 503 and reply

        return result_of(until(attempt, _PATIENCE_SECONDS, f"an answer to {name}").json)

    def table(self, name):
        return dict(
            self._postgres.sql(f"SELECT key, text FROM starwheel_records WHERE tab = '{name}'", self._url)
        )

    def console(self):
        return "\n".join([*self._earlier_output, *(each.output for each in self._members)]).splitlines()

    def memory(self):
        return {"resident": psutil.Process(self._leader().process.pid).memory_info().rss}

    def problems(self):
        for member in self._members:
            if (status := member.process.poll()) is not None:
                yield f"service: a member has exited with {status}"
        if (leaders := sum(member.leads for member in self._members)) != 1:
            yield f"service: {leaders} members lead"

    def short_freeze(self, seconds):
        with self._frozen(self._leader()):
            time.sleep(seconds)

    def takeover_freeze(self, seconds):
        leader = self._leader()
        with self._killing():
            with self._frozen(leader):
                time.sleep(seconds)
                until(lambda: all(each.leads for each in self._members), _PATIENCE_SECONDS, "the takeover")
            until(lambda: not leader.leads, _PATIENCE_SECONDS, "the old leader's end")

    def kill_leader(self):
        self._restart([self._leader()], signal.SIGKILL)

    def stop_leader(self):
        self._restart([self._leader()], signal.SIGTERM)

    def kill_both(self):
        self._restart(self._members, signal.SIGKILL)

    def restart_database(self, seconds):
        leader = self._leader()
        with self._killing():
            self._postgres.crash()
            time.sleep(seconds)
            until(lambda: not leader.leads, _PATIENCE_SECONDS, "the leader's end")
        self._postgres.start()

    def _restart(self, members, how):
        with self._killing():
            for member in members:
                member.stop(how)
        for member in members:
            self._earlier_output.append(member.output)
            member.start()

    def _leader(self):
        return until(lambda: next((it for it in self._members if it.leads), None), _PATIENCE_SECONDS)

    @contextlib.contextmanager
    def _frozen(self, member):
        member.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            member.process.send_signal(signal.SIGCONT)


HOMES = {"tab": Tab, "service": Services}
