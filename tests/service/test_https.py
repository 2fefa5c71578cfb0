"""The service with its own TLS, and behind real nginx as the docs set it up."""

import json
import re
import socket
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from http.cookiejar import CookieJar

import pytest
from websockets.sync.client import connect

from starwheel.api.replication import Hello, Snapshot, read_message, write_message
from starwheel.service.web.connections import MAX_STRANGERS
from support import tools
from support.server import ROOT
from support.service import Service, rare_job
from support.waiting import free_port, until


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=localhost"
    command = [tools.openssl(), *request.split(), "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def trust(pems):
    return ssl.create_default_context(cafile=pems / "cert.pem")


@contextmanager
def nginx(folder, pems, port, upstream):
    [block] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/access.md").read_text("utf-8"), re.DOTALL)
    here = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "starwheel.example.org": "localhost",
        "/etc/ssl/starwheel": str(pems),
        ":8418": f":{upstream}",
    }
    for shown, ours in here.items():
        assert shown in block
        block = block.replace(shown, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {} "
        f"http {{ access_log off; {scratch} {block} }}"
    )

    def listens():
        assert process.poll() is None
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([tools.nginx(), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            until(listens)
            yield
        finally:
            process.terminate()


def use_as_a_browser(origin, link, trust):
    jar, handlers = CookieJar(), [urllib.request.HTTPSHandler(context=trust), urllib.request.ProxyHandler({})]
    browser = urllib.request.build_opener(*handlers, urllib.request.HTTPCookieProcessor(jar))
    with browser.open(link) as page:
        assert page.url == f"{origin}/"
    [cookie] = jar
    assert cookie.secure
    change = urllib.request.Request(f"{origin}/api/pause_all", b'{"paused": true}', {"Origin": origin})
    with browser.open(change) as reply:
        assert json.load(reply) == {"result": True}
    url, headers = f"{origin.replace('https', 'wss')}/api/socket", {"Cookie": f"{cookie.name}={cookie.value}"}
    with connect(url, ssl=trust, origin=origin, additional_headers=headers, proxy=None) as line:
        line.send(write_message(Hello()))
        assert isinstance(read_message(line.recv(60)), Snapshot)


def test_behind_nginx(service, tmp_path, pems, trust):
    origin = f"https://localhost:{(port := free_port())}"
    running = service(f"--public-url={origin}").wait_for_dashboard()
    with nginx(tmp_path, pems, port, running.port):
        use_as_a_browser(origin, running.sign_in_link, trust)
        padded = {"args": {"meter": "m" * 20_000, "at": 1}}  # In all, more than nginx takes by default.
        file = running.write_jobs([rare_job(f"Job {number}") | padded for number in range(100)])
        env = {"STARWHEEL_TOKEN": running.operator_token}
        assert "certificate" in running.cli("apply", file, f"--url={origin}", env=env).stderr
        applied = running.cli(
            "apply", file, f"--url={origin}", env=env | {"SSL_CERT_FILE": str(pems / "cert.pem")}
        )
        assert applied.stdout.endswith("Applied 100 changes.\n"), applied.stderr


def test_with_its_own_tls(service, pems, trust):
    running = service(f"--tls-cert={pems}/cert.pem", f"--tls-key={pems}/key.pem", sandbox=False)
    running.wait_for_dashboard().tls = trust
    with ExitStack() as stack:
        address = ("127.0.0.1", running.port)
        silent = [
            stack.enter_context(socket.create_connection(address, 10)) for _ in range(MAX_STRANGERS + 5)
        ]
        assert silent[0].recv(1) == b""
        link = running.sign_in_link.replace("127.0.0.1", "localhost")
        use_as_a_browser(f"https://localhost:{running.port}", link, trust)
    assert running.http("GET", "api/jobs", headers={"Host": "any.test"}).status == 200
    assert running.cli("jobs", "--json").stdout == "[]\n"  # Though nothing vouches for the certificate.
    assert running.stop() == 0
    assert "Traceback" not in running.output


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--tls-cert={}/cert.pem", "go together"),
        ("--tls-cert={0}/key.pem --tls-key={0}/cert.pem", "in PEM"),
        ("--tls-cert={0}/none.pem --tls-key={0}/key.pem", "Cannot read"),
        ("--public-url=https://localhost/starwheel", "no path"),
        ("--listen=everywhere", "IP address"),
    ],
)
def test_a_mistake_is_named_and_creates_nothing(tmp_path, pems, flags, words):
    never = Service(tmp_path)
    done = never.cli("run", f"--port={never.port}", *flags.format(pems).split())
    assert done.returncode == 2
    assert words in done.stderr
    assert not never.state.exists()
