"""Other tests prove nothing unless these tabs are really hidden, frozen and killed."""

import pytest

from support.server import Server
from support.tab import ScriptError

DATABASE = """new Promise((resolve) => {
    const request = indexedDB.open("probe");
    let created = false;
    request.onupgradeneeded = () => (created = true);
    request.onsuccess = () => resolve(created ? "new" : "kept");
})"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A document on the server's origin, under its policy, that boots nothing."""
    with Server(tmp_path_factory.mktemp("server"), sandbox=False) as server:
        yield f"{server.url}nothing"


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_a_tab_can_be_hidden_and_shown(request, url, name):
    browser = request.getfixturevalue(name)
    tab = browser.open(url)
    assert tab.evaluate("window.kept = 7; Promise.resolve({hidden: document.hidden})") == {"hidden": False}
    with pytest.raises(ScriptError, match="no luck"):
        tab.evaluate("Promise.reject(new Error('no luck'))")
    tab.hide()
    assert tab.evaluate("[document.hidden, kept]") == [True, 7]
    tab.show()
    tab.reload()
    assert tab.evaluate("window.kept") is None
    tab.close()
    assert browser.open(url).wait_for("location.href") == url


def test_a_tab_can_be_frozen_and_crashed_and_its_profile_outlives_a_kill(chromium, url):
    tab = chromium.open(url, script="document.onfreeze = () => console.log('frozen', 1)")
    assert tab.evaluate(DATABASE) == "new"
    tab.evaluate("new Promise((held) => navigator.locks.request('lead', () => new Promise(() => held())))")
    tab.freeze()
    tab.resume()
    tab.evaluate("0")
    assert tab.console == ["frozen 1"]

    heir = chromium.open(url)
    tab.crash()
    assert heir.evaluate("navigator.locks.request('lead', () => 'mine')") == "mine"

    assert chromium.restart().open(url).evaluate(DATABASE) == "kept"
