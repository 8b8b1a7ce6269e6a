"""Writing a rule in the browser: what the editor offers and objects to, and that nothing typed is lost."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.console import accepted, command, event, publish, read_all
from tests.support.editing import Editor

pytestmark = pytest.mark.browser

WAIT, REMIND = {"do": "wait", "for": "1d"}, {"id": "remind", "do": "send_email", "text": "Hello"}
DRIP = {"id": "drip", "triggers": [{"event": "record.created"}], "steps": [WAIT, REMIND]}


def stored(owner):
    return {each["id"]: each for each in owner.get("/v1/workflows").raise_for_status().json()["items"]}


def texts(owner):
    return {id: each["definition"]["steps"][-1].get("text") for id, each in stored(owner).items()}


def post(owner, *numbers, **attributes):
    owner.post("/v1/events", json=[event(n, **attributes) for n in numbers]).raise_for_status()


@pytest.fixture
def drip(admin, serve, owner):
    publish(owner, DRIP)
    return Editor(admin, serve.url, workflow="drip")


def test_a_workflow_is_made_from_a_template_with_completion(admin, serve, owner):
    admin.get_by_role("link", name="Workflows").click()
    admin.get_by_role("link", name="New workflow").click()
    admin.get_by_role("link", name="Follow up").click()
    editor = Editor(admin, serve.url, template="follow-up")
    options = admin.get_by_role("listbox").get_by_role("option")

    def offered_after(typed):
        editor.source.press("ControlOrMeta+End")
        admin.keyboard.insert_text(typed)
        admin.keyboard.press("Control+Space")
        return options

    expect(offered_after("  - do: ask_")).to_have_text(["ask_choice", "ask_number", "ask_question"])
    expect(offered_after("question\n    text: Why?\n    t")).to_contain_text(["timeout"])
    expect(offered_after("imeout: 1h\nconditions: {total: {gt")).to_have_text(["gt", "gte"])
    expect(offered_after(": 5}}\nguards:\n  hourly_caps:\n    em")).to_have_text(["email"])
    expect(offered_after("ail: 5\npriority: ")).to_have_text(["low", "regular"])
    options.first.click()
    editor.press("Review")
    editor.press("Publish")
    expect(admin.get_by_role("status").first).to_contain_text("follow-up is at version 1")
    assert stored(owner)["follow-up"]["definition"]["priority"] == "low"


def test_mistakes_are_those_of_check_and_are_marked_on_their_lines(drip, admin, tmp_path):
    lines = ["id: drip", "steps:", "  - do: wait", "    fro: 1d", "  - {do: send_emial}"]
    file = tmp_path / "workspace.yaml"
    file.write_text("\n".join(["workspace: acme", "workflows:", "-", *(f"  {line}" for line in lines)]))
    checked = subprocess.run([sys.executable, "-m", "flowbrake", "check", file], capture_output=True, text=True)
    said = [line.partition("workflows[0].")[2].replace("`", "") for line in checked.stderr.splitlines()]

    drip.write("\n".join(lines))
    expect(admin.get_by_label("Mistakes").get_by_role("listitem")).to_have_text(
        [f"Line 4 {said[0]}", f"Line 5 {said[1]}"]
    )
    expect(admin.locator(".cm-line", has=admin.locator(".cm-lintRange-error"))).to_have_text(lines[3:])
    expect(admin.locator(".cm-lint-marker-error")).to_have_count(2)


def test_a_publish_cancels_no_more_than_its_review_showed(drip, owner):
    post(owner, 1, 2, 3)
    drip.change("steps:\n", "steps:\n  - {do: wait, for: 1h}\n  - {do: create_record}\n")
    drip.press("Review")
    expect(drip.outcome.locator(".added").first).to_contain_text("+")
    expect(drip.outcome).to_contain_text("loop")
    expect(drip.outcome).to_contain_text("This cancels 3 executions")

    post(owner, 4, 5)
    drip.press("Publish and cancel 3")
    expect(drip.outcome).to_contain_text("Nothing was changed")
    assert stored(owner)["drip"]["version"] == 1
    drip.press("Publish and cancel 5")
    assert len(read_all(owner, "/v1/log", status="canceled")) == 5


def test_two_edits_at_once_lose_nothing(drip, owner):
    drip.change("Hello", "Mine")
    drip.press("Review")
    publish(owner, DRIP, mode="single")
    drip.press("Publish")
    expect(drip.outcome).to_contain_text("changed while you were editing")
    expect(drip.outcome.locator(".added")).to_have_text(["+mode: single"])
    assert "Mine" in drip.text

    drip.press("Take in their change")
    publish(owner, DRIP, mode="single", steps=[WAIT, REMIND | {"text": "Theirs"}])
    drip.press("Publish")
    expect(drip.outcome).to_contain_text("can't be put together")
    drip.press("Go on with my text")
    expect(drip.outcome.locator(".removed")).to_contain_text(["Theirs"])
    drip.press("Publish")
    assert (texts(owner), stored(owner)["drip"]["definition"]["mode"]) == ({"drip": "Mine"}, "single")


def test_two_edits_of_the_policy_lose_nothing(admin, serve, owner):
    editor = Editor(admin, serve.url, policy="true")
    editor.write("preset: adaptive\nmax_dept: 3")
    expect(admin.get_by_label("Mistakes")).to_contain_text("Line 2 max_dept: unknown key max_dept; did you mean")
    editor.change("max_dept", "max_depth")
    editor.press("Review")
    accepted(command(owner, "policy.set", policy={"cooldown": "9s"}))
    editor.press("Set the policy")
    expect(editor.outcome.locator(".added")).to_have_text(["+cooldown: 9s"])
    editor.press("Take in their change")
    editor.press("Set the policy")
    latest = [each for each in read_all(owner, "/v1/log") if each["type"] == "policy.changed"][-1]
    assert latest["data"]["policy"] == {"preset": "adaptive", "max_depth": 3, "cooldown": "9s"}


def test_the_text_outlasts_a_reload_an_outage_and_an_ended_sign_in(drip, admin, serve, owner, workspace):
    drip.change("Hello", "Mine")
    publish(owner, DRIP, mode="single")
    admin.reload()
    expect(drip.source).to_contain_text("Mine")

    admin.context.set_offline(True)
    drip.press("Review")
    expect(drip.outcome).to_contain_text("isn't answering")
    admin.context.set_offline(False)

    admin.context.clear_cookies()
    drip.press("Review")
    admin.get_by_label("Token").fill(serve.token("admin", workspace))
    admin.keyboard.press("Enter")
    expect(admin.get_by_label("Token")).to_have_count(0)
    drip.press("Review")
    drip.press("Take in their change")  # the reload has not hidden it
    drip.press("Publish")
    assert texts(owner) == {"drip": "Mine"}

    publish(owner, DRIP)
    expect(Editor(admin, serve.url, workflow="drip").source).to_contain_text("Hello")


def test_with_no_script_it_is_a_textarea_that_keeps_its_text(browser, serve, owner, workspace):
    publish(owner, DRIP)
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(f"{serve.url}/sign-in?token={serve.token('admin', workspace)}")
        editor = Editor(tab, serve.url, workflow="drip")
        editor.source.fill(editor.text.replace("Hello", "[Mine"))
        context.clear_cookies()
        editor.press("Review")
        tab.get_by_label("Token").fill(serve.token("admin", "another-workspace"))
        editor.press("Sign in and go on")
        tab.get_by_label("Token").fill(serve.token("admin", workspace))
        editor.press("Sign in and go on")
        editor.press("Review")
        expect(editor.outcome).to_contain_text("Line 10")

        editor.source.fill(editor.text.replace("[Mine", "Mine"))
        editor.press("Review")
        editor.source.fill(editor.text.replace("Mine", "Unseen"))
        editor.press("Publish")
        expect(editor.outcome).to_contain_text("the text has changed")
        assert texts(owner) == {"drip": "Hello"}
        editor.press("Publish")
    assert texts(owner) == {"drip": "Unseen"}


def test_try_it_draws_the_cascade_with_the_other_workflows_and_sends_nothing(drip, admin, owner):
    publish(owner, id="again", triggers=[{"event": "email.sent"}], steps=[{"do": "create_record"}])
    drip.change("Hello", '"Dear {{ name }}"')
    drip.try_on("{type: record.created, subject: 'deal:1', data: {name: Kim}}")
    cascade = admin.get_by_label("Cascade")
    expect(cascade.locator("> li > div")).to_contain_text(["Dear Kim"])
    expect(cascade.locator("ul ul ul > li")).to_contain_text("skipped depth")

    drip.try_on("type: tag.added\nsubject: 'deal:1'")
    expect(drip.outcome).to_contain_text("The event did not start this workflow")
    drip.try_on("- {subject: 'deal:1'}\n- {type: tag.added, at: soon}")
    expect(drip.outcome).to_contain_text("Line 2")
    drip.try_on("type: record.created")
    expect(drip.outcome).to_contain_text("Refused")
    assert read_all(owner, "/v1/steps") == []


def test_try_it_takes_a_recent_event_and_the_policy_that_is_typed(admin, serve, owner):
    publish(owner, conditions={"deal.total": {"gt": 10}})
    post(owner, 7, data={"deal": {"total": 50}, "private": "words"})
    editor = Editor(admin, serve.url, policy="true")
    expect(admin.locator("main")).to_contain_text("Events are not stored")
    editor.write("hourly_caps: {email: 0}")
    admin.get_by_label("A recent event").select_option(label="record.created on deal:7")
    editor.press("Try on this one")
    expect(admin.get_by_label("Cascade")).to_contain_text("rate_cap")
    typed = admin.get_by_label("The event to try it on").input_value()
    assert "total: 50" in typed and "private" not in typed


def test_a_runaway_draft_is_stopped_at_its_budget(drip):
    drip.write(
        "id: drip\ntriggers: [{event: a}]\nsteps: [{id: w, do: wait, for: 1h}, {do: go_to, step: w, max_laps: 9999}]"
    )
    drip.press("Try it")
    expect(drip.outcome).to_contain_text("passed its budget")


def test_an_edit_runs_in_shadow_beside_the_live_one_and_is_promoted(admin, serve, owner):
    publish(owner, steps=[REMIND | {"text": "Hello {{ name }}"}])
    editor = Editor(admin, serve.url, workflow="mail")
    editor.change("{{ name }}", "{{ nick }}")
    editor.change("steps:", "conditions: {name: {ne: Bo}}\nsteps:")
    editor.press("Review")
    editor.press("Run in shadow")
    for n, (name, nick) in enumerate([("Kim", "Kim"), ("Samuel", "Sam"), ("Bo", "Bo")]):
        post(owner, n, data={"name": name, "nick": nick})
    assert [step["data"]["params"]["text"][6:] for step in read_all(owner, "/v1/steps")] == ["Kim", "Samuel", "Bo"]

    admin.reload()
    expect(admin.locator("dd")).to_have_text(["1", "2", "0", "0"])
    expect(admin.locator(".timeline > li", has_text="deal:1").locator(".param")).to_have_text(
        ["text: Hello Samuel", "text: Hello Sam"]
    )
    publish(owner, steps=[REMIND | {"text": "Hello {{ name }}"}], mode="single")
    editor.press("Promote to live…")
    editor.press("Take in their change")
    editor.press("Publish")
    assert (texts(owner), stored(owner)["mail"]["definition"]["mode"]) == ({"mail": "Hello {{ nick }}"}, "single")


def test_a_live_workflow_is_switched_off_only_where_the_button_says_so(drip, owner):
    drip.change("steps:", "status: draft\nsteps:")
    drip.press("Review")
    expect(drip.outcome.locator("[name=choice]")).to_have_text(["Switch off and save as a draft"])
    drip.press("Switch off and save as a draft")
    assert stored(owner)["drip"]["definition"]["status"] == "draft"


def test_an_agent_only_saves_drafts_and_one_that_is_saved_meanwhile_stays(tab, serve, owner, workspace):
    publish(owner, DRIP)
    tab.goto(f"{serve.url}/sign-in?token={serve.token('agent', workspace)}")
    editor = Editor(tab, serve.url, workflow="drip")
    editor.change("Hello", "First")
    editor.press("Review")
    expect(editor.outcome.locator("[name=choice]")).to_have_text(["Save as a draft"])
    editor.button("Save as a draft").evaluate("it => it.value = it.value.replace('draft', 'published')")
    editor.press("Save as a draft")
    expect(editor.outcome).to_contain_text("may only save drafts")
    editor.press("Review")
    editor.press("Save as a draft")

    editor = Editor(tab, serve.url, workflow="drip~v1-1")
    editor.change("First", "Second")
    publish(owner, DRIP, id="drip~v1-1", status="draft", steps=[WAIT, REMIND | {"text": "Theirs"}])
    editor.press("Review")
    editor.press("Save as a draft")
    assert texts(owner) == {"drip": "Hello", "drip~v1-1": "Theirs", "drip~v1-2": "Second"}

    editor = Editor(tab, serve.url, policy="true")
    editor.write("preset: adaptive")
    editor.press("Review")
    expect(editor.outcome).to_contain_text("An admin can set the policy")
    expect(editor.outcome.locator("[name=choice]")).to_have_count(0)


def test_a_version_shows_no_change_in_key_order_and_can_be_rolled_back_to(drip, admin, serve, owner):
    reordered = {"steps": [WAIT, {"text": "Later", "do": "send_email", "id": "remind"}], "triggers": DRIP["triggers"]}
    publish(owner, reordered, id="drip")
    admin.goto(f"{serve.url}/version?workflow=drip&number=2")
    expect(admin.locator(".added, .removed")).to_have_text(["- text: Hello", "+ text: Later"])
    admin.goto(f"{serve.url}/version?workflow=drip&number=1")
    admin.set_viewport_size({"width": 360, "height": 740})
    drip.press("Roll back to this version…")
    expect(admin.get_by_role("heading", name="Changes from version 2")).to_be_in_viewport()
    drip.press("Publish")
    assert (texts(owner), stored(owner)["drip"]["version"]) == ({"drip": "Hello"}, 3)


def test_a_deleted_workflows_link_says_so_and_restores_it(drip, admin, serve, owner):
    post(owner, 1, 2)
    drip.press("Delete…")
    drip.press("Delete and cancel 2")
    admin.goto(f"{serve.url}/log")
    admin.get_by_role("link", name="drip").first.click()
    expect(admin.locator("main")).to_contain_text("This workflow was deleted by user:")
    drip.press("Restore version 1…")
    drip.press("Publish")
    assert texts(owner) == {"drip": "Hello"}


def test_what_a_file_will_overwrite_says_so(admin, serve, owner, workspace):
    accepted(command(owner, "workflow.publish", id="apply-1", definition=DRIP))
    accepted(command(serve.client("admin", workspace, name="cli"), "policy.set", policy={"preset": "adaptive"}))
    publish(owner)
    main = admin.locator("main")
    Editor(admin, serve.url, workflow="mail")
    expect(main).not_to_contain_text("overwrite")
    Editor(admin, serve.url, policy="true")
    expect(main).to_contain_text("The next flowbrake publish will overwrite")
    editor = Editor(admin, serve.url, workflow="drip")
    expect(main).to_contain_text("The next flowbrake apply will overwrite")
    editor.change("Hello", "Mine")
    editor.press("Review")
    editor.press("Publish")
    expect(main).to_contain_text("has been changed since. If it is still in that file, the next flowbrake apply will")


def test_a_large_workspace_is_listed_first_and_checked_after(admin, serve, owner):
    publish(owner, steps=[{"do": "create_record", "notes": "long " * 10_000}])
    listed = owner.get("/workflows").text
    assert "mail" in listed and "Warnings" not in listed
    admin.goto(f"{serve.url}/workflows")
    expect(admin.get_by_role("heading", name="Warnings")).to_be_visible()
    assert "Warnings" in owner.get("/workflows").text
