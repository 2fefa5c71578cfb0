"""The boot path in a real browser. Entry scripts are swapped for probes, to test it apart from the app."""

import functools
import http.server
import json
import threading

import pytest
from playwright.sync_api import expect
from stellar_sdk import Keypair

from starwheel.host import __version__
from starwheel.host.site import export
from starwheel.host.site.assemble import Site
from support.chromium import INSECURE_HOST
from support.server import Server

HANDLERS = "import micropip\nGREETING = 'hello'"

PAGE = """
import json, traceback
from datetime import datetime
from importlib.util import find_spec
from zoneinfo import ZoneInfo
import charset_normalizer, croniter, cronsim, js, starwheel.errors, starwheel_handlers

start = datetime(2030, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
try:
    starwheel.errors.Refused.__init__(None, "")
except TypeError:
    trace = traceback.format_exc()
js.window.report = json.dumps({
    "next": croniter.croniter("0 2 * * *", start).get_next(datetime).isoformat(),
    "found": [name for name in ("stellar_sdk", "starwheel.soroban", "starwheel.host") if find_spec(name)],
    "origins": [module.__spec__.origin[-4:] for module in (json, croniter, starwheel.errors)],
    "greeting": starwheel_handlers.GREETING,
    "trace": trace,
})
"""

TRANSACTION = """
from stellar_sdk import Account, Keypair, TransactionBuilder, auth, scval
key = Keypair.from_public_key(ADDRESS)
builder = TransactionBuilder(Account(key.public_key, 7), "probe").add_time_bounds(0, 99)
contract = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAD2KM"
builder.append_invoke_contract_function_op(contract, "f", [scval.to_address(ADDRESS)])
digest = builder.build().hash_hex() + key.signature_hint().hex()
"""

FIRST_MESSAGE = """(name) => new Promise((resolve) => {
    const worker = starwheel.startWorker(name);
    worker.onmessage = (event) => worker.ready.then(() => resolve(event.data));
    worker.onerror = (event) => { event.preventDefault(); worker.ready.catch((e) => resolve(e.message)); };
})"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(
        tmp_path_factory.mktemp("server"), "--no-isolation", handlers=HANDLERS, sandbox=False
    ) as server:
        yield server


@pytest.fixture(scope="module")
def plain_host(tmp_path_factory):
    """The port of Python's own file server, with a build under /admin/jobs/."""
    root = tmp_path_factory.mktemp("www")
    export.write(Site.build().files(sandbox=False, handlers=HANDLERS.encode()), root / "admin/jobs")
    (root / "frame.html").write_text('<iframe src="admin/jobs/"></iframe>')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as host:
        threading.Thread(target=host.serve_forever).start()
        yield host.server_port
        host.shutdown()


def replace(context, path, source):
    context.route(f"**/{path}", lambda route: route.fulfill(body=source))


def expect_failure(page, reason):
    expect(page.locator("#boot-status")).to_contain_text(reason, timeout=60_000)


def test_a_build_runs_under_a_sub_path_on_a_plain_server(plain_host, context, page):
    url, requests = f"http://127.0.0.1:{plain_host}/admin/jobs/", []
    context.on("request", lambda request: requests.append(request.url))
    replace(context, "py/main.py", PAGE)
    page.goto(url)
    report = json.loads(page.wait_for_function("window.report").json_value())

    assert "super().__init__(str(cause))" in report.pop("trace")
    assert report == {
        "next": "2030-01-01T02:00:00+09:00",
        "found": [],
        "origins": [".pyc"] * 3,
        "greeting": "hello",
    }
    assert page.evaluate("starwheel.site") == {
        "sandbox": False,
        "handlers": True,
        "version": __version__,
        "service": False,
    }
    assert [request for request in requests if not request.startswith(url)] == []
    refused = page.evaluate("""new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        document.head.append(Object.assign(document.createElement("script"), {text: "resolve(0)"}));
    })""")
    assert refused == "script-src-elem"


def test_the_wheel_worker_starts_with_the_page_when_isolated(serve, context, page):
    replace(context, "py/main.py", "")
    page.goto(serve(sandbox=False).url)
    page.wait_for_function("starwheel.wheelWorker")
    assert page.evaluate("starwheel.wheelWorker.ready.then(() => crossOriginIsolated)")


def test_each_worker_has_only_its_packages_and_reports_failure(server, context, page):
    on_cpython = {}
    transaction = f"ADDRESS = {Keypair.random().public_key!r}{TRANSACTION}"
    exec(transaction, on_cpython)
    replace(context, "py/main.py", "")
    replace(
        context, "worker/soroban.py", f"{transaction}import js, starwheel.soroban\njs.postMessage(digest)"
    )
    replace(
        context, "worker/wheel.py", "import asyncio, starwheel\nawait asyncio.sleep(0)\nimport stellar_sdk"
    )
    page.goto(server.url)

    assert page.evaluate(FIRST_MESSAGE, "soroban") == on_cpython["digest"]
    failure = page.evaluate(FIRST_MESSAGE, "wheel")
    assert 'File "worker/wheel.py", line 3' in failure
    assert "No module named 'stellar_sdk'" in failure


def test_the_page_shows_an_exception_from_its_python(server, context, page, page_errors):
    replace(context, "py/main.py", "raise ValueError('<b>no luck</b>')")
    page.goto(server.url)
    expect_failure(page, "ValueError: <b>no luck</b>")
    assert page_errors
    page_errors.clear()


@pytest.mark.parametrize(
    "name", ["core.js", "pyodide.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "page.zip"]
)
def test_the_page_names_a_missing_file(server, context, page, page_errors, name):
    context.route(f"**/{name}", lambda route: route.fulfill(status=404))
    page.goto(server.url)
    expect_failure(page, name)
    page.close()
    page_errors.clear()


def test_the_page_says_that_it_needs_a_secure_context(plain_host, page):
    page.goto(f"http://{INSECURE_HOST}:{plain_host}/admin/jobs/")
    expect_failure(page, "secure context")


def test_the_page_does_not_run_in_a_frame_even_without_headers(plain_host, page):
    page.goto(f"http://127.0.0.1:{plain_host}/frame.html")
    expect_failure(page.frame_locator("iframe"), "frame")
