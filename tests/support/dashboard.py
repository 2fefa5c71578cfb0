"""The dashboard, driven as an operator drives it: by roles, labels and text."""

import asyncio
import contextlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from support import tools

_WRITE = """(records) => new Promise((resolve) => {
  indexedDB.open("starwheel").onsuccess = ({ target: { result: database } }) => {
    const transaction = database.transaction([...database.objectStoreNames], "readwrite");
    for (const [table, key, text, labels] of records)
      transaction.objectStore(table).put(table === "runs" ? { text, labels } : text, key);
    transaction.oncomplete = () => resolve(database.close());
  };
})"""
_AUDIT = """async () => (await axe.run()).violations.flatMap(
  (rule) => rule.nodes.map((node) => `${rule.id}: ${node.html} ${node.failureSummary}`))"""


def finish(coroutine):
    """`asyncio.run`, on a thread of its own: Playwright keeps a loop running on this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, coroutine).result()


@contextlib.contextmanager
def profile(browser):
    """A browser profile in which an uncaught error, or a request that leaves this machine, fails the test."""
    faults = []

    def note_request(request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(request.url)

    def note_message(message):
        goes_on = faults and message.type in ("error", "warning")  # From stderr, each line is a message.
        if goes_on or "Traceback" in message.text or "Content Security Policy" in message.text:
            faults.append(message.text)

    options = {"viewport": {"width": 1360, "height": 800}, "timezone_id": "Europe/Berlin"}
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options) as context:
        context.set_default_timeout(30_000)
        context.on("weberror", lambda event: faults.append(event.error.message))
        context.on("request", note_request)
        context.on("console", note_message)
        yield context, faults
    assert not faults, "\n".join(faults)


class Operator:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.dialog = page.locator("dialog").last
        self.rows = page.locator("#job-scroller tbody tr")
        self.attention = page.get_by_role("region", name="Needs attention")
        self.toast = page.locator(".toast")
        page.on("dialog", lambda warning: warning.accept())  # The one before the last tab closes.

    def open(self, url=None):
        self.page.goto(url or self.server.url)
        return self.wait_until_ready()

    def wait_until_ready(self):
        self.page.wait_for_selector("html[data-ready]", state="attached", timeout=120_000)
        return self

    def reopen_with(self, changes):
        """As if an earlier page had stored these."""
        self.page.goto(f"{self.server.url}sandbox")
        self.page.evaluate(_WRITE, [[*change[:3], list(change.labels)] for change in changes])
        return self.open()

    def command(self, name, /, **params):
        reply = self.page.evaluate("([n, p]) => starwheel.command(n, p)", [name, json.dumps(params)])
        return json.loads(reply)["result"]

    def create(self, name, **fields):
        call = {"contract": "meter", "function": "snapshot", "args": {"meter": "m1", "at": "{{at}}"}}
        return self.command("create", job={"name": name, "schedule": "0 9 1 1 *", **call, **fields})

    def states(self):
        return {job["name"]: job["state"] for job in self.command("list")}

    def go(self, view):
        self.page.get_by_role("link", name=view, exact=True).click()
        self.page.get_by_role("region", name=view, exact=True).wait_for()

    def click(self, name):
        """The button of that name in the front dialog, or else on the page."""
        within = self.dialog if self.dialog.count() else self.page
        within.get_by_role("button", name=name, exact=True).click()

    def open_dialog(self, name):
        front = self.page.locator("dialog").nth(self.page.locator("dialog").count())
        self.click(name)
        front.wait_for()

    def submit(self, name):
        """Click a button that closes the front dialog."""
        front = self.dialog.element_handle()
        self.click(name)
        front.wait_for_element_state("hidden")

    def confirm(self, name, verb):
        self.open_dialog(name)
        self.submit(verb)

    def field(self, label):
        return self.dialog.get_by_label(label, exact=True).filter(visible=True)

    def fill(self, texts):
        for label, text in texts.items():
            self.field(label).fill(text)

    def row(self, name):
        return self.rows.filter(has=self.page.get_by_role("button", name=name, exact=True))

    def download(self, name):
        with self.page.expect_download() as started:
            self.click(name)
        return Path(started.value.path()).read_bytes()

    def audit(self):
        """axe-core finds nothing on the page as it is now, in either colour scheme."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(tools.axe().read_text())
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            violations = self.page.evaluate(_AUDIT)
            assert not violations, "\n".join(violations)
