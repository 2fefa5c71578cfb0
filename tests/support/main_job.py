"""What a new user does first. It is run on a checkout, on an install, and in both browsers."""

from support.app_tab import AppTab, meter_count

_CLICK_EXAMPLES = """(() => {
    const buttons = [...document.querySelectorAll("button:enabled")].filter((b) => b.checkVisibility());
    const button = buttons.find((b) => b.innerText.trim() === "Load examples");
    if (!button) return false;
    button.click();
    return true;
})()"""


def do_the_main_job(browser, server):
    """Load the examples, leave the tab, come back, and find a call that the contract confirms."""
    page = AppTab(browser.open(server.url))
    tab = page.tab
    tab.wait_for(_CLICK_EXAMPLES)
    tab.hide()
    hidden_at = tab.evaluate("Date.now()")
    count = sum(run["at"] <= hidden_at for run in page.wait_for_runs("Meter snapshot"))
    run = page.wait_for_runs("Meter snapshot", count + 1)[-1]
    assert run["at"] > hidden_at and tab.evaluate("document.hidden")

    [call] = run["calls"]
    assert (call["value"], meter_count(server.rpc_url, "m1", run["at"] // 1_000)) == (1, 1)
    tab.show()
    tab.evaluate("location.hash = 'history'")
    row = f"{call['hash'][:6]}[^→]*→ 1|→ 1[^→]*{call['hash'][:6]}"
    tab.wait_for(f"/{row}/.test(document.body.innerText)")
