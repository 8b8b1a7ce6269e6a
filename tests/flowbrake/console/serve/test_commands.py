from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.console import MAIL, accepted, command, event, publish, read_all

DRAFT = {**MAIL, "status": "draft"}


@pytest.fixture
def agent(serve, workspace):
    return serve.client("agent", workspace, name="helper")


def test_the_reply_is_the_answer_in_the_log(owner):
    yes, no = publish(owner), command(owner, "workflow.pause", workflow="nothing")
    assert (no.status_code, no.json()["type"]) == (200, "command.rejected")
    assert [entry for entry in read_all(owner, "/v1/log") if entry["type"].startswith("command.")] == [yes, no.json()]


def test_the_source_comes_from_the_token(serve, workspace):
    admin = serve.client("admin", workspace, name="ann")
    reply = admin.post("/v1/commands", json={"type": "policy.set", "source": "user:root", "data": {"policy": {}}})
    assert accepted(reply)["data"]["initiated_by"] == "user:ann"


def test_a_repeated_id_gets_the_first_answer_and_takes_effect_once(owner):
    publish(owner)
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lambda _: command(owner, "workflow.start", 7, workflow="mail", subject="a"), range(8)))
    assert all(accepted(reply) == replies[0].json() for reply in replies)
    assert len(read_all(owner, "/v1/log", workflow="mail", subject="a")) == 1


def test_two_tokens_do_not_share_ids(owner, agent):
    publish(owner)
    accepted(command(agent, "workflow.start", "c1", workflow="mail", subject="a"))
    assert accepted(command(owner, "workflow.pause", "c1", workflow="mail"))["data"]["command_type"] == "workflow.pause"


@pytest.mark.parametrize(
    ("changes", "field"),
    [({"type": None}, "type"), ({"type": "record.created"}, "type"), ({"data": []}, "data"), ({"id": {}}, "id")],
)
def test_a_bad_command_is_named(owner, changes, field):
    reply = owner.post("/v1/commands", json={"type": "breaker.reset", **changes})
    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_a_capped_workflow_is_mended_by_its_notification_s_action(owner):
    publish(owner, guards={"hourly_caps": {"email": 2}})
    owner.post("/v1/events", json=[event(n) for n in range(3)])
    assert owner.get("/v1/workflows/mail").json()["paused"]["reason"] == "rate_cap"
    held = {"workflow": "mail", "status": "held", "reason": "rate_cap", "executions": 1}
    held |= {"needs_admin": True, "remedy": "workflow.resume"}
    assert owner.get("/v1/status").json()["unfinished"] == [held]
    (notification,) = read_all(owner, "/v1/notifications")
    end = owner.get("/v1/steps").json()["next"]

    accepted(owner.post("/v1/commands", json=notification["data"]["action"]))
    released = owner.get("/v1/steps", params={"after": end, "wait": 30}).json()["items"]
    assert [step["subject"] for step in released] == ["deal:2"]


def test_an_agent_saves_and_edits_a_draft(agent):
    assert publish(agent, DRAFT)["data"]["initiated_by"] == "ai:helper"
    publish(agent, DRAFT, steps=[{"do": "notify"}])
    saved = agent.get("/v1/workflows/mail").json()
    assert (saved["status"], saved["version"]) == ("draft", 2)


def test_an_agent_neither_publishes_nor_unpublishes(owner, agent):
    for definition in (MAIL, {**MAIL, "status": "published"}):
        assert command(agent, "workflow.publish", definition=definition).status_code == 403
    publish(owner)
    publish(owner, id="7")
    for definition in (DRAFT, {**DRAFT, "id": 7}):
        assert command(agent, "workflow.publish", definition=definition, expected_version=1).status_code == 403
    assert [each["status"] for each in agent.get("/v1/workflows").json()["items"]] == ["published"] * 2


def test_an_agent_s_expected_version_is_honoured_but_may_not_lie_ahead(agent):
    publish(agent, DRAFT)
    edit = {**DRAFT, "steps": [{"do": "notify"}]}
    assert command(agent, "workflow.publish", definition=edit, expected_version=0).json()["type"] == "command.rejected"
    assert command(agent, "workflow.publish", definition=edit, expected_version=2).status_code == 409
    accepted(command(agent, "workflow.publish", definition=edit, expected_version=1))


def test_an_agent_s_retry_gets_its_answer_after_the_draft_was_published(owner, agent):
    first = accepted(command(agent, "workflow.publish", "c1", definition=DRAFT))
    publish(owner)
    assert command(agent, "workflow.publish", "c1", definition=DRAFT).json() == first
    assert owner.get("/v1/workflows/mail").json()["status"] == "published"
