import pytest
from playwright.sync_api import expect

from tests.support.console import event, publish, read_all

pytestmark = pytest.mark.browser

PARTY = "Zoë<x-injected>@example.org"


def search(tab, text):
    tab.get_by_role("searchbox").fill(text)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_contain_text(text)


def test_one_box_finds_a_recipient_a_party_an_event_and_an_execution(admin, serve, owner):
    publish(owner, steps=[{"id": "dun", "do": "send_email", "subject": "{{ payer }}", "to": "<x-injected>Kim@a.test"}])
    owner.post("/v1/events", json=event("vt-81", subject="invoice:9", party=PARTY, data={"payer": "contact:7"}))

    search(admin, "TACT:")
    admin.get_by_role("region", name="Records").get_by_role("link", name="contact:7").click()
    aimed = admin.locator("section", has_text="Aimed at it")
    expect(aimed).to_contain_text("dun send_email, by mail on invoice:9")
    aimed.get_by_role("link", name="mail").click()
    admin.wait_for_url("**/execution?*")
    execution = admin.url.partition("id=")[2]

    sought = {"Parties": "ZOË<", "Recipients": "kim@", "Events": "VT-8", "Executions": execution[-9:].upper()}
    for kind, text in sought.items():
        search(admin, text)
        admin.get_by_role("region", name=kind).get_by_role("link").click()
        expect(admin.get_by_role("link", name="invoice:9").first).to_be_visible()
        assert admin.locator("x-injected").count() == 0

    search(admin, "nobody")
    expect(admin.locator("main")).to_contain_text("Nothing has that in its name")
    assert owner.get("/v1/search", params={"q": "zoË"}).json()["items"] == [{"kind": "party", "id": PARTY}]
    assert serve.client("owner", "elsewhere").get("/v1/search", params={"q": "zoË"}).json()["items"] == []


@pytest.mark.parametrize(("path", "name"), [("/record?subject=", "invoice:9"), ("/party?id=", PARTY)])
def test_a_record_or_a_party_is_erased_from_its_page_once_that_is_confirmed(
    browser, serve, owner, workspace, path, name
):
    publish(owner)
    owner.post("/v1/events", json=[event(1, subject="invoice:9", party=PARTY), event(2)])
    assert "Erase" not in serve.client("agent", workspace).get(path + name).text
    with browser.new_page() as tab:
        tab.goto(f"{serve.url}/sign-in?token={serve.token('admin', workspace)}")
        tab.goto(serve.url + path + name)
        tab.get_by_text("Erase this").click()
        tab.once("dialog", lambda question: question.dismiss())
        tab.get_by_role("button", name=f"Erase {name}").click()
        assert len(read_all(owner, "/v1/steps")) == 2
        tab.once("dialog", lambda question: question.accept())
        tab.get_by_role("button", name=f"Erase {name}").click()
        expect(tab.locator("#banners")).to_contain_text("is erased")
        expect(tab.locator("main")).not_to_contain_text("invoice:9")
    assert [step["subject"] for step in read_all(owner, "/v1/steps")] == ["deal:2"]
