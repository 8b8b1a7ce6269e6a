"""The operator's page, and what a tenant's pages say of the stop and of ceilings."""

import pytest
from playwright.sync_api import expect

from tests.support.console import Serve, accepted, event, publish, read_all
from tests.support.workers import eventually

pytestmark = pytest.mark.browser

MARKUP = "<x-injected>\"'&workspace=quiet#"


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """`busy` runs five executions, `full` has two held at a ceiling, and many tenants have only a token."""
    with Serve(tmp_path_factory.mktemp("tenants")) as server:
        platform = {"workspaces": {"full": {"ceilings": {"steps_an_hour": {"email": 1}, "workflows": 5}}}}
        operator = server.client("operator")
        accepted(operator.put("/v1/platform", json=platform))
        for name, events in (("busy", 5), ("full", 3), ("quiet", 0), (MARKUP, 0)):
            publish(owner := server.client("owner", name))
            owner.post("/v1/events", json=[event(n) for n in range(events)]).raise_for_status()
        for number in range(50):
            operator.post("/v1/tokens", params={"workspace": f"z{number:02}"}, json={"role": "host"}).raise_for_status()
        yield server


@pytest.fixture
def operator(tab, serve):
    tab.goto(f"{serve.url}/sign-in?token={serve.token('operator')}")
    return tab


def listed(tab):
    return tab.locator("td.tenant b").all_text_contents()


def test_tenants_are_sorted_found_and_paged(operator):
    assert listed(operator)[0] == "busy"
    operator.get_by_role("link", name="Next").click()
    assert listed(operator)[-1] == "z49" and "busy" not in listed(operator)
    operator.get_by_role("link", name="Held", exact=True).click()
    expect(operator.locator("tbody tr").first).to_contain_text("1 email steps an hour")
    assert listed(operator)[:2] == ["full", "busy"]
    operator.get_by_label("Name contains").fill("QUI")
    operator.get_by_role("button", name="Find").click()
    assert listed(operator) == [MARKUP, "quiet"] and operator.locator("x-injected").count() == 0
    operator.set_viewport_size({"width": 360, "height": 740})
    assert operator.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_operator_stops_a_tenant_which_is_told_and_cannot_resume(operator, serve):
    owner = serve.client("owner", MARKUP)
    operator.get_by_role("button", name=f"Stop {MARKUP}").click()
    expect(operator.locator("tr", has_text=MARKUP)).to_contain_text("stopped by the operator")
    owner.post("/v1/events", json=event(1))
    for page in (owner.get("/").text, owner.get("/workflows").text):
        assert "Only the operator can resume it" in page and "resume-workspace" not in page
    assert serve.client("owner", "quiet").get("/v1/status").json()["stopped"] is None

    operator.get_by_role("button", name=f"Resume {MARKUP}").click()
    eventually(lambda: read_all(owner, "/v1/steps"), "the held start")


def test_each_of_the_operator_s_tabs_stays_with_its_own_tenant(browser, serve):
    with browser.new_context() as session:
        first, second = session.new_page(), session.new_page()
        first.goto(f"{serve.url}/sign-in?token={serve.token('operator')}")
        first.get_by_role("link", name="quiet", exact=True).click()
        first.get_by_role("link", name="Workflows").click()
        first.get_by_role("link", name="mail").first.click()
        second.goto(f"{serve.url}/workflow?id=mail&workspace=busy")
        first.get_by_role("button", name="Pause mail").click()
        expect(first.get_by_role("heading", name="Paused", exact=True)).to_be_visible()
        assert "workspace=quiet" in first.url
    paused = [serve.client("owner", name).get("/v1/workflows/mail").json()["paused"] for name in ("quiet", "busy")]
    assert list(map(bool, paused)) == [True, False]


def test_an_admin_stops_the_workspace_only_once_asked_and_resumes_it(browser, serve, workspace, owner):
    publish(owner)
    with browser.new_context() as session:
        admin = session.new_page()
        admin.goto(f"{serve.url}/sign-in?token={serve.token('admin', workspace)}")
        admin.get_by_role("button", name="Stop the workspace").click()  # with no listener, the question is declined
        assert owner.get("/v1/status").json()["stopped"] is None
        admin.on("dialog", lambda dialog: dialog.accept())
        admin.get_by_role("button", name="Stop the workspace").click()
        expect(admin.get_by_text("This workspace is stopped")).to_be_visible()
        expect(admin.get_by_text("Nothing is waiting for you")).to_have_count(0)
        owner.post("/v1/events", json=[event(1), event(2)])
        admin.get_by_role("link", name="Log", exact=True).click()
        admin.get_by_role("link", name="See what is held, and resume").click()
        admin.get_by_role("button", name="Resume the workspace and release 2").click()
        expect(admin.get_by_text("This workspace is stopped")).to_have_count(0)
    eventually(lambda: len(read_all(owner, "/v1/steps")) == 2, "both to be released")


def test_a_tenant_sees_its_ceilings_and_no_button_that_would_lift_one(tab, serve):
    tab.goto(f"{serve.url}/sign-in?token={serve.token('owner', 'full')}")
    card = tab.locator("section", has=tab.get_by_role("heading", name="Ceilings"))
    expect(card.locator("li")).to_have_text(["Email steps an hour 1 of 1", "Workflows 1 of 5"])
    card.get_by_role("link", name="2 executions").click()
    expect(tab.locator("tbody tr")).to_have_count(2)
    for address in (tab.url, *(serve.url + path for path in ("/", "/notifications", "/workflow?id=mail"))):
        tab.goto(address)
        assert not [name for name in tab.locator("button:visible").all_text_contents() if "Re" in name], address
