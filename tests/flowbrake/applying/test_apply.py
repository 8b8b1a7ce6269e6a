"""`apply`, `rollback` and `platform` against a real engine, over Kafka and over HTTP."""

import json
import subprocess

import pytest
from confluent_kafka import OFFSET_END, TopicPartition

from flowbrake.applying import sending
from flowbrake.cli import changing
from tests.support.broker import free_ports
from tests.support.workers import FLOWBRAKE, PATIENCE, eventually, workflow, workspace_on

MAIL = {"id": "mail", "do": "send_email", "text": "Hello"}
PAUSE = {"id": "pause", "do": "wait", "for": "1d"}
GREET = workflow(MAIL, on="deal.won")
WAITS = workflow({"do": "wait", "for": "1d"}, {"do": "notify"}, id="later")
WAITS_TWICE = {**WAITS, "steps": [{"do": "wait", "for": "1h"}, *WAITS["steps"]]}
DESK = {"calendars": {"desk": {"hours": {"mon-fri": "09:00-17:00"}}}}
AT_THE_DESK = workflow({"do": "wait", "until": "open", "calendar": "desk"}, id="desk")


def saying(text):
    return workflow({**MAIL, "text": text}, on="deal.won")


def published(site, name):
    return [(entry["data"]["workflow"], entry["data"]["version"]) for entry in site.entries(name, "workflow.published")]


def test_a_plan_changes_nothing_and_a_second_apply_sends_nothing(site, rules, save, name):
    save(GREET, policy={"dedup": "5s"})
    save(WAITS, file="more/later.yml")
    assert "Plan: 2 to add, 1 to change, 0 to delete, in 1 workspace." in site.run("apply", rules, "--plan").stdout
    assert site.log(name) == []

    site.run("apply", rules)
    log = site.log(name)
    assert [it["type"] for it in log if "command" not in it["type"]] == ["policy.changed", *["workflow.published"] * 2]
    assert all(it["data"]["command"].startswith("apply-") for it in log if "command" in it["type"])

    save(dict(reversed(GREET.items())), policy={"dedup": "5s"})
    assert "No changes" in site.run("apply", rules).stdout
    assert site.log(name) == log


def test_the_plan_has_each_difference_and_the_warnings(site, rules, save):
    save(workflow(MAIL, {"id": "tell", "do": "notify"}), policy={"dedup": "5s"})
    site.run("apply", rules)
    again = workflow({"do": "add_tag", "tag": "x"}, id="again", on="tag.added")
    save(workflow(PAUSE, {**MAIL, "text": "Hi"}, {"id": "tell", "do": "notify"}), again, policy={"dedup": "9s"})
    lines = [line.strip() for line in site.run("apply", rules, "--plan").stdout.splitlines()]
    assert lines[1:7] == [
        "~ policy",
        '~ dedup: "5s" -> "9s"',
        "~ workflow greet (version 1)",
        '+ steps[0]: {"id": "pause", "do": "wait", "for": "1d"}',
        '~ steps[1].text: "Hello" -> "Hi"',
        "+ workflow again",
    ]
    assert lines[7].startswith("warning: loop: again")


@pytest.mark.parametrize(("workflows", "flags"), [([WAITS_TWICE], []), ([], ["--prune"])], ids=["edit", "prune"])
def test_what_would_cancel_needs_force(site, rules, save, name, workflows, flags):
    save(WAITS)
    site.run("apply", rules)
    site.start_waiting(name, 3)
    save(GREET, *workflows)

    assert "cancels 3 running executions" in site.run("apply", rules, "--plan", *flags).stdout
    assert "--force" in site.run("apply", rules, *flags, expect=1).stderr
    assert (published(site, name), site.entries(name, "execution.canceled")) == ([("later", 1)], [])

    assert "It canceled 3 running executions." in site.run("apply", rules, "--force", *flags).stdout
    eventually(lambda: len(site.entries(name, "execution.canceled")) == 3)


def test_prune_deletes_only_in_the_workspaces_that_the_files_name(site, rules, save, name):
    other = save(GREET, file="other.json", workspace=f"{name}/other")
    save(GREET, WAITS, policy={"dedup": "5s"})
    site.run("apply", rules)
    other.unlink()
    save(GREET)
    assert "kept without --prune: later" in site.run("apply", rules).stdout
    assert site.entries(name, "workflow.deleted") == []
    site.run("apply", rules, "--prune")
    assert [entry["data"]["workflow"] for entry in site.entries(name, "workflow.deleted")] == ["later"]
    assert len(site.entries(name, "policy.changed")) == 1
    assert site.entries(f"{name}/other", "workflow.deleted") == []
    assert "No changes" in site.run("apply", rules, "--prune").stdout


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once, between the plan and its sending."""

    def arrange(action):
        def late(*arguments, **options):
            monkeypatch.undo()
            action()
            return sending.carry_out(*arguments, **options)

        monkeypatch.setattr(changing, "carry_out", late)

    return arrange


def test_an_execution_that_begins_after_the_plan_is_not_canceled(site, rules, save, name, meanwhile):
    save(WAITS)
    site.run("apply", rules)
    save(WAITS_TWICE)
    meanwhile(lambda: site.start_waiting(name, 1))
    assert "would_cancel" in site.run("apply", rules, expect=1).stderr
    assert published(site, name) == [("later", 1)]


@pytest.mark.parametrize(("theirs", "status"), [("ours", 0), ("theirs", 1)])
def test_an_edit_after_the_plan_is_not_overwritten(site, rules, save, name, meanwhile, monkeypatch, theirs, status):
    save(GREET)
    site.run("apply", rules)
    ours, other = save(saying("ours")), save(saying(theirs), file="other.json")

    def edit():
        monkeypatch.setattr(sending, "PAUSES", (0, 0.2))
        site.run("apply", other)

    meanwhile(edit)
    site.run("apply", ours, expect=status)
    assert site.entries(name, "workflow.published")[-1]["data"]["definition"] == saying(theirs)


def test_an_apply_that_is_killed_can_be_run_again(site, rules, save, name):
    save(*({**GREET, "id": f"w{n}", "triggers": []} for n in range(150)), policy={"dedup": "5s"})
    with subprocess.Popen([*FLOWBRAKE, "apply", rules, *site.flags], stdout=subprocess.DEVNULL) as first:
        eventually(lambda: site.entries(name, "policy.changed"))
        first.kill()
        first.wait(PATIENCE)
    site.run("apply", rules)
    assert sorted(published(site, name)) == sorted((f"w{n}", 1) for n in range(150))


def test_one_wrong_file_stops_all(site, rules, save, name):
    save(GREET)
    save(file="z.yaml", text="workspace: z\nworkflows:\n  - id: a\n    steps: [{do: wait, until: open, calendar: x}]\n")
    assert "z.yaml:4:" in site.run("apply", rules, expect=1).stderr
    assert site.log(name) == []


def test_a_file_may_rely_on_the_live_policy_but_not_take_away_what_it_needs(site, rules, save):
    save(policy=DESK)
    site.run("apply", rules)
    save(AT_THE_DESK)
    site.run("apply", rules)
    save(AT_THE_DESK, policy={})
    assert "desk" in site.run("apply", rules, expect=1).stderr


def test_the_platform_gives_defaults_and_a_ceiling_on_every_partition(site, rules, save, name, tmp_path):
    names = [workspace_on(n, stem=name) for n in range(2)]
    platform = {"workspaces": {each: {"defaults": DESK, "ceilings": {"workflows": 1}} for each in names}}
    file = save(file="platform.yaml", text=json.dumps(platform))
    for each in names:
        save(AT_THE_DESK, file=f"{each}.json", workspace=each)
    site.run("apply", rules, expect=1)
    assert "workspaces" in site.run("platform", "apply", file, "--plan").stdout
    assert "replaced" in site.run("platform", "apply", file).stdout
    assert "unchanged" in site.run("platform", "apply", file).stdout
    (tmp_path / "shown.yaml").write_text(site.run("platform", "show").stdout)
    assert "No changes" in site.run("platform", "apply", tmp_path / "shown.yaml", "--plan").stdout

    assert "platform.yaml is left out" in site.run("apply", rules).stderr
    save(GREET, file=f"{names[0]}.json", workspace=names[0])
    assert "ceiling is 1" in site.run("apply", rules, expect=1).stderr
    site.run("apply", rules, "--prune")
    assert published(site, names[0]) == [("desk", 1), ("greet", 1)]


def test_rollback_restores_a_version(site, rules, save, name):
    def restore(*flags):
        site.run("rollback", "../a/b", "--workspace", name, *flags)
        return site.entries(name, "workflow.published")[-1]["data"]["definition"]["steps"][0]["text"]

    for n in range(1, 13):
        save({**saying(f"v{n}"), "id": "../a/b"})
        site.run("apply", rules)
    assert restore("--plan") == "v12"
    assert restore() == "v11"
    assert restore("--to", 1) == "v1"
    assert "at version 14" in site.run("rollback", "../a/b", "--workspace", name, "--to", 99, expect=1).stderr
    save()
    site.run("apply", rules, "--prune")
    assert restore() == "v1"
    assert published(site, name)[-1] == ("../a/b", 15)


@pytest.mark.kafka
def test_a_version_outlasts_the_log_and_the_deletion_of_another_workflow(over_kafka, rules, save, name):
    for workflows in ([saying("first"), WAITS], [saying("second")]):
        save(*workflows)
        over_kafka.run("apply", rules, "--prune")
    kafka = over_kafka.kafka
    log = kafka.topic("execution-log")
    ends = [TopicPartition(log, n, OFFSET_END) for n in kafka.admin.list_topics(log).topics[log].partitions]
    for deletion in kafka.admin.delete_records(ends).values():
        deletion.result()
    plan = over_kafka.run("rollback", saying("")["id"], "--workspace", name, "--plan").stdout
    assert '"second" -> "first"' in plan


def test_a_rollback_that_would_cancel_needs_force(site, rules, save, name):
    for version in (WAITS_TWICE, WAITS):
        save(version)
        site.run("apply", rules)
    site.start_waiting(name, 2)
    assert "2 running executions" in site.run("rollback", "later", "--workspace", name, expect=1).stderr
    site.run("rollback", "later", "--workspace", name, "--force")
    assert published(site, name)[-1] == ("later", 3)


def test_a_deleted_workspace_is_applied_anew(over_kafka, rules, save, name):
    save(GREET, policy={"dedup": "5s"})
    over_kafka.run("apply", rules)
    over_kafka.kafka.command(name, "workspace.delete")
    eventually(lambda: over_kafka.entries(name, "workspace.deleted"))
    over_kafka.run("rollback", "greet", "--workspace", name, expect=1)
    assert "1 added, 1 changed" in over_kafka.run("apply", rules).stdout


def test_publish_may_rely_on_the_live_policy_and_says_what_it_cancels(over_kafka, save, name):
    assert "desk" in over_kafka.run("publish", save(AT_THE_DESK), expect=1).stderr
    over_kafka.run("publish", save(WAITS, policy=DESK))
    over_kafka.start_waiting(name, 2)
    assert " 2 " in over_kafka.run("publish", save(AT_THE_DESK, WAITS_TWICE)).stdout.splitlines()[-1]


def test_a_tenants_token_reaches_only_its_workspace(over_http, rules, save, name):
    flags = ["--server", over_http.serve.url, "--token", over_http.serve.token("admin", name)]
    mine, theirs = save(GREET), save(GREET, file="theirs.json", workspace=f"not-{name}")
    assert "403" in over_http.run("apply", rules, flags=flags, expect=2).stderr
    assert over_http.log(name) == []
    over_http.run("apply", theirs)
    over_http.run("apply", mine, flags=flags)
    assert over_http.run("export", flags=flags).stdout.startswith(f"workspace: {name}\n")
    over_http.run("platform", "apply", save(file="platform.yaml", text="ceilings: {}"), flags=flags, expect=2)


def test_with_no_worker_the_commands_are_said_to_be_queued(over_http, kafka, rules, save):
    save(GREET)
    assert "queued" in over_http.run("apply", rules, "--timeout", 2, flags=kafka.flags, expect=2).stderr
    assert [command["source"] for command in kafka.reader("commands").wait(1)] == ["system:apply"]


def test_an_installation_that_is_not_given_or_not_there_is_named(over_http, rules, save):
    save(GREET)
    address = f"127.0.0.1:{free_ports(1)[0]}"
    for flags, said in [
        ([], "Give --broker"),
        (["--broker", address], "can't be reached"),
        (["--url", f"http://{address}", "--token", "t"], "Can't ask the console"),
        (["--url", over_http.serve.url, "--token", "fb_unknown"], "unknown or revoked"),
        (["--broker", address, *over_http.flags], "choose one"),
    ]:
        assert said in over_http.run("apply", rules, flags=flags, expect=2).stderr


def test_a_version_has_an_address_and_takes_none_from_a_workflow(over_http, rules, save, name):
    for text in ("old", "new"):
        save({**saying(text), "id": "a/b"}, {**WAITS, "id": "a/b/versions/2"}, {**WAITS, "id": "c/versions/x"})
        over_http.run("apply", rules)
    get = over_http.serve.client("agent", name).get
    old = get("/v1/workflows/a/b/versions/1").json()
    assert (old["id"], old["version"], old["definition"]["steps"][0]["text"]) == ("a/b", 1, "old")
    for id in ("a/b", "a/b/versions/2", "c/versions/x"):
        assert get(f"/v1/workflows/{id}").json()["id"] == id
    assert {get(f"/v1/workflows/a/b/versions/{n}").status_code for n in (0, 3, "x", "9" * 30)} == {404}
    assert over_http.serve.client("owner", "other").get("/v1/workflows/a/b/versions/1").status_code == 404


def test_commands_sent_together_are_all_allowed_or_none_is_sent(over_http, name):
    def post(client, *commands):
        return client.post("/v1/definitions", json={"commands": commands})

    publish = {"id": "p", "type": "workflow.publish", "data": {"definition": GREET}}
    delete = {"id": "d", "type": "workflow.delete", "data": {"workflow": "greet"}}
    admin, agent = over_http.serve.client("admin", name), over_http.serve.client("agent", name, ["publish"])
    assert post(agent, publish, delete).status_code == 403
    assert post(admin, publish, {**delete, "workspace": "other"}).status_code == 403
    assert post(admin, *[publish] * 101).status_code == 413
    for wrong in (publish, "text", {**delete, "type": "platform.set"}, {**delete, "type": []}, {**delete, "data": 1}):
        assert post(admin, publish, wrong).status_code == 422
    assert over_http.log(name) == []

    first = post(admin, publish, delete).json()
    assert [(it["type"], it["data"]["command"]) for it in first["items"]] == [("command.accepted", id) for id in "pd"]
    assert post(admin, publish, delete).json() == first
