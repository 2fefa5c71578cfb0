"""The dashboard, through a standby."""

from playwright.sync_api import expect

from support.members import handler_job
from support.waiting import until


def test_the_dashboard_at_a_standby_goes_on_through_a_takeover(postgres, join, page):
    url = postgres.new_database()
    leader, standby = join(url, jobs=[handler_job("first")]).wait_for_dashboard(), join(url)
    page.goto(leader.link().replace(leader.url, standby.url))
    expect(page.get_by_role("button", name="first", exact=True)).to_be_visible(timeout=90_000)
    page.evaluate("window.stayed = true")
    leader.kill()
    until(lambda: standby.leads, 60, "the takeover")
    standby.ask("create", job=handler_job("second"))
    expect(page.get_by_role("button", name="second", exact=True)).to_be_visible(timeout=90_000)
    assert page.evaluate("window.stayed")
