"""The real `starwheel run`, on a free port, with its own state.

with Service(folder, jobs=[{"name": "Tick", ...}], handlers="...") as service:
    service.wait_for_dashboard()
    page.goto(service.sign_in_link)
"""

import http.client
import json
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from starwheel.api.replies import result_of
from support.server import STARWHEEL, environment
from support.waiting import free_port, until


def rare_job(name):
    """A call on the sandbox whose time is far off."""
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": "m1", "at": 1}}
    return {"name": name, "schedule": "0 9 1 1 *", "start": "2090-01-01T00:00:00Z", **call}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Service:
    """`config` and `handlers` are text, and `jobs` is text or a list. They go to `config_file` and its kin.

    `env` adds to the environment. `command` is an installed `starwheel` to run instead of the checkout's.
    """

    def __init__(
        self,
        folder,
        *flags,
        config=None,
        jobs=None,
        handlers=None,
        sandbox=True,
        ledger_seconds=0.5,
        env=None,
        command=None,
    ):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.state = self.folder / "state"
        self.config_file = self.folder / "starwheel.toml"
        self.jobs_file = self.folder / "jobs.json"
        self.handlers_file = self.folder / "handlers.py"
        self.flags = [*flags, f"--ledger-seconds={ledger_seconds}"] + ([] if sandbox else ["--no-sandbox"])
        for name, file, text in (
            ("config", self.config_file, config),
            ("handlers", self.handlers_file, handlers),
        ):
            if text is not None:
                file.write_text(text, encoding="utf-8")
                self.flags.append(f"--{name}={file}")
        if jobs is not None:
            self.flags.append(f"--jobs={self.write_jobs(jobs)}")
        self.env = environment(STARWHEEL_DATA=self.folder / "data", **(env or {}))
        if command:
            del self.env["PYTHONPATH"]
        self.tls = None  # An `ssl.SSLContext`, for `http` to reach a service that has its own TLS.
        self.process = None
        self._command = command or STARWHEEL
        self._log = self.folder / "service.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def write_jobs(self, jobs):
        text = jobs if isinstance(jobs, str) else json.dumps({"format": 1, "jobs": jobs})
        self.jobs_file.write_text(text, encoding="utf-8")
        return self.jobs_file

    # The process

    @property
    def output(self):
        """What the service has printed and logged since its last start."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def launch(self, stdout=None):
        """`start` without the waiting."""
        command = [*self._command, "run", f"--port={self.port}", f"--state={self.state}", *self.flags]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=stdout or log, stderr=log
            )

    def start(self):
        """Returns once the jobs run and the API answers. The sandbox and the dashboard may take longer."""
        self.launch()
        try:
            self.wait_for_output("Starwheel is (at|running|standing by)", 300)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        """On the same port, with the same state."""
        self.stop()
        return self.start()

    def wait_for_output(self, pattern, timeout=60):
        def found():
            assert self.process.poll() is None, f"The service exited:\n{self.output}"
            return re.search(pattern, self.output)

        return until(found, timeout, repr(pattern))

    def wait_for_sandbox(self, timeout=900):
        """Returns the sandbox's description, once it is ready."""
        until(lambda: self.get("sandbox")["state"] != "building", timeout, "the sandbox")
        description = self.get("sandbox")
        assert description["state"] == "ready", description["detail"]
        return description

    def wait_for_dashboard(self, timeout=600):
        assert self.wait_for_output("dashboard is ready|no dashboard", timeout)[0] != "no dashboard", (
            self.output
        )
        return self

    # Ways in

    @property
    def sign_in_link(self):
        """A new one each time."""
        return self.link()

    @property
    def operator_token(self):
        return (self.state / "operator.token").read_text().strip()

    @property
    def viewer_token(self):
        return (self.state / "viewer.token").read_text().strip()

    def link(self, token=None):
        return self.http("POST", "api/link", token=token).json["link"]

    def cookie(self, token=None):
        """Signs in, and returns the `Cookie` header's value."""
        reply = self.http("POST", "api/session", {"token": token or self.operator_token}, token="")
        return reply.headers["Set-Cookie"].partition(";")[0]

    def add_token(self, name, role="operator"):
        return self.http("POST", "api/tokens", {"name": name, "role": role}).json["token"]

    def revoke_token(self, name):
        assert self.http("DELETE", f"api/tokens/{name}").status == 200

    def http(self, method, path, body=None, *, token=None, headers=None):
        """As the operator, unless `token` is another's or "" for none. `body` is bytes, or becomes JSON."""
        token = self.operator_token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        if self.tls:
            connection = http.client.HTTPSConnection("localhost", self.port, timeout=120, context=self.tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, f"/{path}", data, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, token=None):
        reply = self.http("GET", path, token=token)
        assert reply.status == 200, reply.text
        return reply.json

    def ask(self, name, /, **params):
        """The result of `POST /api/NAME` as JSON values. Raises `Refused` and `StorageFailed`."""
        return result_of(self.http("POST", f"api/{name}", params).json)

    def rpc(self, method, **params):
        """The result of a call to the sandbox."""
        return self.http("POST", "rpc", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json[
            "result"
        ]

    def cli(self, *arguments, env=None, stdin=subprocess.DEVNULL):
        """`starwheel ARGUMENTS`, on this state unless they name another or a URL. A `CompletedProcess`."""
        arguments = list(map(str, arguments))
        places = ("--state", "--url") if arguments[0] == "run" else ("--state", "--url", "--database")
        if not any(each.startswith(places) for each in arguments):
            arguments.append(f"--state={self.state}")
        return subprocess.run(
            [*self._command, *arguments],
            cwd=self.folder,
            env=self.env | (env or {}),
            stdin=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
