"""The platform and the emergency stop, as the operator and a tenant see them through the API."""

import json
import subprocess

import pytest

from tests.support.console import MAIL, Serve, accepted, command, event, publish, read_all
from tests.support.workers import FLOWBRAKE, eventually, workspace_on

ONE_EMAIL = {"steps_an_hour": {"email": 1}}
OFFICE = {"timezone": "UTC", "hours": {"mon-fri": "09:00-17:00"}}
FROM_FILE = {"defaults": {"preset": "adaptive"}}


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """One of its own, since a platform holds for all workspaces."""
    with Serve(tmp_path_factory.mktemp("platform")) as server:
        yield server


@pytest.fixture
def operator(serve):
    client = serve.client("operator", name="olga")
    accepted(client.put("/v1/platform", json={}))
    return client


def figures(operator, workspace):
    (tenant,) = [each for each in operator.get("/v1/workspaces").json()["items"] if each["workspace"] == workspace]
    return tenant


def test_a_tenant_sees_its_own_terms_in_force_and_no_other_s(operator, owner, workspace):
    platform = {
        "defaults": {"hourly_caps": {"email": 7}, "dedup": "45s"},
        "ceilings": {"starts_a_minute": 50, "workflows": 9},
        "workspaces": {workspace: {"ceilings": {"workflows": 3}}, "secret-tenant": {"ceilings": {"held": 4}}},
    }
    accepted(operator.put("/v1/platform", json=platform))
    assert operator.get("/v1/platform").json() == platform
    accepted(command(owner, "policy.set", policy={"dedup": "90s"}))
    publish(owner)
    owner.post("/v1/events", json=[event(1), event(2)])

    status = owner.get("/v1/status").json()
    assert status["policy"] == {"dedup": "90s"}
    assert status["policy_in_force"] == {"hourly_caps": {"email": 7}, "dedup": "90s"}
    assert status["ceilings"] == {"starts_a_minute": 50, "workflows": 3}
    assert [(use["used"], use["limit"]) for use in status["ceiling_use"]] == [(2, 50), (1, 3)]
    assert owner.get("/v1/workflows/mail").json()["caps_in_force"]["email"] == 7
    for path in ("/v1/status", "/v1/log", "/v1/notifications", "/", "/log"):
        assert "secret-tenant" not in owner.get(path).text


def test_a_workflow_may_rely_on_a_default_and_the_console_makes_no_objection(operator, owner):
    accepted(operator.put("/v1/platform", json={"defaults": {"calendars": {"office": OFFICE}}}))
    publish(owner, steps=[{"do": "wait", "for": "1h", "calendar": "office"}])

    def notes():
        return owner.get("/v1/explain", params={"workflow": "mail", "subject": "deal:1"}).json()["notes"]

    assert notes() == []
    accepted(operator.put("/v1/platform", json={}))
    assert "would be refused" in notes()[0]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ('{"workspaces": {"acme": {"ceilings": {"held": -1}}}}', 422, "workspaces.acme.ceilings.held"),
        ('{"defaults": {"preset": "adaptve"}}', 422, "defaults.preset"),
        ("[]", 422, "body"),
        ("ceilings: {}", 400, "body"),
    ],
)
def test_a_wrong_platform_is_named_by_its_path_and_changes_nothing(operator, body, status, field):
    accepted(operator.put("/v1/platform", json=FROM_FILE))
    reply = operator.put("/v1/platform", content=body)
    assert (reply.status_code, reply.json()["field"]) == (status, field)
    assert operator.get("/v1/platform").json() == FROM_FILE


def try_to_set_the_platform(serve, workspace):
    order = {"id": "p", "type": "platform.set", "source": "operator", "data": {"platform": {"ceilings": {"held": 1}}}}
    owner, host = serve.client("owner", workspace), serve.client("host", None)
    assert owner.post("/v1/commands", json=order).status_code == 403
    assert host.post("/v1/commands", json=order).status_code == 403
    for client in (owner, host):
        assert client.post("/v1/events", json=order | {"subject": "x", "workspace": ""}).status_code == 422
        assert client.post("/v1/events", json=order | {"subject": "x", "workspace": workspace}).status_code == 202
    assert host.post("/v1/events", json=order | {"subject": "x"}).status_code == 422
    publish(owner)
    owner.post("/v1/events", json=event("after"))
    eventually(lambda: read_all(owner, "/v1/steps"), "the event that came after")


def test_only_the_operator_gives_a_platform_command(serve, operator, workspace):
    try_to_set_the_platform(serve, workspace)
    assert operator.get("/v1/platform").json() == {}
    accepted(command(operator, "platform.set", platform=FROM_FILE))
    assert operator.get("/v1/platform").json() == FROM_FILE


def test_the_operator_sees_each_tenant_s_load_held_work_loops_and_ceilings(serve, operator, owner, workspace):
    accepted(operator.put("/v1/platform", json={"workspaces": {workspace: {"ceilings": ONE_EMAIL}}}))
    publish(owner)
    owner.post("/v1/events", json=[event(n) for n in range(3)])
    looping = serve.client("owner", f"{workspace}-loops")
    for name in "ab":
        publish(looping, id=name, triggers=[{"event": name}], guards={"dedup": "off", "cooldown": "off"})
    looping.post("/v1/events", json=event(1, type="a"))
    for name in "ba":
        step = read_all(looping, "/v1/steps")[-1]
        looping.post("/v1/events", json=event(1, id=name, type=name, source=step["source"], cause=step["cause"]))

    full, other = figures(operator, workspace), figures(operator, f"{workspace}-loops")
    assert [full[key] for key in ("workflows", "held", "at_ceiling", "needs_admin", "loops")] == [1, 2, 2, 0, 0]
    assert [(met["ceiling"], met["kind"], met["limit"]) for met in full["ceilings_met"]] == [
        ("steps_an_hour", "email", 1)
    ]
    assert [other[key] for key in ("ran", "held", "loops", "ceilings", "ceilings_met")] == [2, 0, 1, {}, []]


def test_the_use_of_a_ceiling_outlasts_the_resumption_of_a_workflow(operator, owner):
    accepted(operator.put("/v1/platform", json={"ceilings": ONE_EMAIL}))
    publish(owner)
    owner.post("/v1/events", json=event(1))
    accepted(command(owner, "workflow.pause", workflow="mail"))
    accepted(command(owner, "workflow.resume", workflow="mail"))
    assert owner.get("/v1/status").json()["ceiling_use"] == [
        {"ceiling": "steps_an_hour", "kind": "email", "limit": 1, "used": 1}
    ]


def test_only_the_operator_ends_the_operator_s_stop(serve, operator, workspace):
    owner = serve.client("owner", workspace, name="operator")
    publish(owner)
    accepted(operator.post("/v1/commands", json={"type": "workspace.pause", "workspace": workspace}))
    owner.post("/v1/events", json=event(1))
    stopped = owner.get("/v1/status").json()["stopped"]
    assert (stopped["initiated_by"], stopped["by_operator"]) == ("operator:olga", True)
    assert figures(operator, workspace)["stopped"] == stopped

    refusal = owner.post("/v1/commands", json={"type": "workspace.resume", "source": "operator"}).json()
    assert refusal["data"]["reason"] == "paused_by_operator"
    accepted(operator.post("/v1/commands", json={"type": "workspace.resume", "workspace": workspace}))
    assert owner.get("/v1/status").json()["stopped"] is None
    eventually(lambda: read_all(owner, "/v1/steps"), "the held start")


def test_shadow_shows_in_the_status_and_an_agent_cannot_change_such_a_workflow(serve, operator, owner, workspace):
    publish(owner, status="shadow")
    assert owner.get("/v1/workflows/mail").json()["status"] == "shadow"
    assert '"shadow">shadow<' in owner.get("/workflows").text
    agent = serve.client("agent", workspace)
    assert command(agent, "workflow.publish", definition={**MAIL, "status": "draft"}).status_code == 403

    def shown_in_shadow():
        banner = "This workspace is in shadow" in owner.get("/log").text
        return {owner.get("/v1/status").json()["shadow"], figures(operator, workspace)["shadow"], banner}

    assert shown_in_shadow() == {False}
    accepted(operator.put("/v1/platform", json={"workspaces": {workspace: {"defaults": {"shadow": "on"}}}}))
    assert shown_in_shadow() == {True}
    accepted(command(owner, "policy.set", policy={"shadow": "off"}))
    assert shown_in_shadow() == {False}


def test_a_deletion_is_answered_and_then_ends_the_tenant_s_tokens_alone(serve, operator, owner, workspace):
    publish(owner)
    host, neighbour = serve.client("host", workspace), serve.client("owner", f"{workspace}-2")
    accepted(command(owner, "workspace.delete"))
    assert [client.get("/v1/me").status_code for client in (owner, host, neighbour, operator)] == [401, 401, 200, 200]
    assert workspace not in [each["workspace"] for each in operator.get("/v1/workspaces").json()["items"]]
    successor = serve.client("owner", workspace)
    accepted(command(successor, "record.erase", subject="deal:1"))
    assert successor.get("/v1/workflows").json() == {"items": []}


@pytest.mark.parametrize(
    ("ceiling", "told"),
    [("helf: 5", "platform.yaml:3"), ("workflows: 0", "ceiling on this workspace's workflows is 0")],
)
def test_a_platform_file_that_is_wrong_or_has_no_room_ends_the_start_with_the_cause(tmp_path, ceiling, told):
    (tmp_path / "platform.yaml").write_text(f"defaults: {{preset: adaptive}}\nceilings:\n  {ceiling}\n")
    (tmp_path / "acme.yaml").write_text("{workspace: acme, workflows: [{id: w, steps: [{do: notify}]}]}")
    arguments = [*FLOWBRAKE, "serve", "acme.yaml", "--platform", "platform.yaml", "--port", "0"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode and told in result.stderr and "Traceback" not in result.stderr


def test_beside_kafka_it_reaches_every_partition_and_outlasts_a_rebuild(tmp_path, kafka):
    platform_file = tmp_path / "platform.json"
    platform_file.write_text(json.dumps({"ceilings": ONE_EMAIL}))
    names = [workspace_on(number) for number in range(kafka.partitions)]
    for name in names:
        kafka.publish(name, [MAIL])
    with Serve(tmp_path, "--platform", platform_file, *kafka.flags) as serve:
        kafka.worker()
        operator, host = serve.client("operator"), serve.client("host", None)
        host.post("/v1/events", json=[event(n, workspace=name) for n in range(3) for name in names]).raise_for_status()

        def held():
            return [figures(operator, name)["at_ceiling"] for name in names]

        eventually(lambda: len(read_all(host, "/v1/steps")) == 2, "a step of each")
        eventually(lambda: held() == [2, 2], "the file's ceiling on both partitions")
        accepted(operator.put("/v1/platform", json=FROM_FILE))
        eventually(lambda: held() == [0, 0], "the ceiling to be lifted on both")
        try_to_set_the_platform(serve, "acme")
        accepted(command(serve.client("admin"), "workspace.pause"))
        leaver = serve.client("owner", names[0])
        kafka.command(names[0], "workspace.delete")
        eventually(lambda: leaver.get("/v1/me").status_code == 401, "a deletion from Kafka to end its tokens")
        successor = serve.client("owner", names[0])

        serve.stop()
        for file in serve.data.glob("history.sqlite*"):
            file.unlink()
        del serve.arguments[:2]
        serve.start()
        eventually(lambda: figures(operator, "acme")["stopped"], "the stop")
        eventually(lambda: operator.get("/v1/platform").json() == FROM_FILE, "the platform")
        accepted(command(successor, "record.erase", subject="deal:1"))
        assert successor.get("/v1/me").is_success
