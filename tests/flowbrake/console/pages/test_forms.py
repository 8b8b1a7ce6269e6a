"""What people really type, paste and click twice, in the forms to start, to raise a cap and to make a token."""

import pytest
from playwright.sync_api import expect

from tests.support.buttons import button, post, sent
from tests.support.console import publish
from tests.support.workers import eventually

pytestmark = pytest.mark.browser


def read(page):
    return page.get_by_role("list", name="What was read").get_by_role("listitem")


def test_start_shows_what_it_read_before_it_starts_and_again_after_an_edit(admin, owner, serve):
    publish(owner)
    admin.goto(f"{serve.url}/start?workflow=mail")
    admin.get_by_label("Records").fill("deal:1, deal:2")
    button(admin, "start").click()
    expect(read(admin)).to_have_text(["deal:1", "deal:2"])

    admin.get_by_label("Records").fill("\ndeal:3\tcontact:7\ndeal:4\tcontact:8\ndeal:5\tcontact:8\n")
    button(admin, "Start on 2 records").click()
    expect(read(admin)).to_have_text(["deal:3", "deal:4", "deal:5"])
    admin.get_by_label("Take the names from").select_option("2")
    button(admin, "Start on 3 records").click()
    expect(admin.get_by_text("Left out: 1 repeat")).to_be_visible()
    assert sent(owner) == []
    button(admin, "Start on 2 records").click()
    eventually(lambda: sent(owner) == ["contact:7", "contact:8"], "the emails")


def test_a_program_that_posts_the_form_s_lines_starts_each_at_once(owner):
    publish(owner)
    lines = ["42", "company:Acme, Inc."]
    assert owner.post("/actions/start", data={"workflow": "mail", "subjects": "\n".join(lines)}).status_code == 303
    eventually(lambda: sent(owner) == lines, "the emails")


def test_a_draft_has_no_start_button_and_a_list_is_kept_if_it_becomes_one(admin, owner, serve):
    publish(owner)
    admin.goto(f"{serve.url}/start?workflow=mail&subject=deal:1")
    publish(owner, status="draft")
    button(admin, "Start").click()
    expect(admin.get_by_role("alert")).to_contain_text("is a draft")
    expect(admin.get_by_label("Nothing was started on")).to_have_value("deal:1")
    for page in ("/start?workflow=mail", "/workflow?id=mail", "/explain?workflow=mail&subject=deal:1"):
        admin.goto(serve.url + page)
        assert admin.locator("main :is(a, button)", has_text="Start").count() == 0, page


def test_a_cap_of_0_is_refused_and_1e3_is_a_thousand(admin, owner):
    publish(owner, guards={"hourly_caps": {"email": 1}})
    post(owner, range(4))
    admin.reload()
    cap = admin.get_by_label("Raise the email cap to")
    cap.fill("0")
    assert not cap.evaluate("field => field.checkValidity()")
    cap.evaluate("field => field.form.noValidate = true")
    button(admin, "Resume and release 3").click()
    expect(admin.get_by_role("alert")).to_contain_text("1 or more")

    cap.fill("1e3")
    button(admin, "Resume and release 3").click()
    expect(admin.get_by_text("of 1,000")).to_be_visible()
    assert len(sent(owner)) == 4


@pytest.fixture
def tokens(tab, serve, workspace):
    """The page, as the workspace's only owner sees it."""
    tab.goto(f"{serve.url}/sign-in?token={serve.token('owner', workspace, name='boss')}")
    tab.goto(f"{serve.url}/tokens")
    return tab


def test_a_double_click_and_a_reload_make_one_token(tokens, serve):
    tokens.get_by_label("Name").fill("crm")
    button(tokens, "Create").evaluate("button => { button.click(); setTimeout(() => button.click()); }")
    secret = tokens.locator(".secret").inner_text()
    assert serve.client().get("/v1/me", headers={"authorization": f"Bearer {secret}"}).json()["name"] == "crm"
    tokens.reload()
    expect(tokens.get_by_role("alert")).to_contain_text("already")
    expect(button(tokens, "Revoke crm")).to_have_count(1)


def test_a_refused_form_comes_back_as_it_was_filled_in(tokens):
    tokens.get_by_label("Name").fill("crm")
    tokens.get_by_label("Role").select_option("host")
    tokens.get_by_label("cancel", exact=True).check()
    button(tokens, "Create").click()
    expect(tokens.get_by_role("alert")).to_be_visible()
    expect(tokens.get_by_label("Role")).to_have_value("host")
    expect(tokens.get_by_label("Name")).to_have_value("crm")
    expect(tokens.get_by_label("cancel", exact=True)).to_be_checked()


def test_the_only_owner_token_can_t_be_revoked_by_a_page_or_the_api(tokens, serve, workspace):
    expect(button(tokens, "Revoke boss")).to_have_count(0)
    second = serve.client("owner", workspace, name="second")
    tokens.reload()
    assert second.delete(f"/v1/tokens/{second.get('/v1/me').json()['id']}").status_code == 204
    button(tokens, "Revoke boss").click()
    expect(tokens.get_by_role("alert")).to_contain_text("only owner token")

    alone = serve.client("owner", f"{workspace}-2")
    assert alone.delete(f"/v1/tokens/{alone.get('/v1/me').json()['id']}").status_code == 409
    assert alone.get("/v1/me").is_success
