"""Each command's answer, its effect, and that it has that effect once."""

import pytest

from tests.support.engine import DAY, MS, Driver, flow, say, wait, without_windows

START = {"workflow": "w", "subject": "r"}


def versions(said):
    return [change["version"] for change in said.data("workflow.published")]


def test_an_answer_names_the_command_and_who_gave_it():
    [answer] = Driver(flow()).command("workflow.pause", id="c1", source="user:bo", workflow="w").of("command.")
    assert (answer["type"], answer["topic"]) == ("command.accepted", "execution-log")
    expected = {"command": "c1", "command_type": "workflow.pause", "initiated_by": "user:bo", "reason": None}
    assert answer["data"].items() > expected.items()


@pytest.mark.parametrize(
    ("type", "arguments", "reason"),
    [
        ("workflow.launch", {}, "unknown_command"),
        ("workflow.publish", {}, "bad_arguments"),
        ("workflow.publish", {"definition": {"id": "w"}}, "invalid_definition"),
        ("workflow.publish", {"definition": flow("notify"), "expected_version": 2}, "version_conflict"),
        ("workflow.publish", {"definition": flow("notify"), "expected_version": 0}, "version_conflict"),
        ("workflow.publish", {"definition": flow(id="new"), "expected_version": 1}, "version_conflict"),
        *((f"workflow.{verb}", {"workflow": "x"}, "workflow_not_found") for verb in ("delete", "pause", "resume")),
        ("workflow.resume", {"workflow": "w", "held": "keep"}, "bad_arguments"),
        ("workflow.resume", {"workflow": "w", "hold": "discard"}, "bad_arguments"),
        ("workflow.resume", {"workflow": "w", "hourly_caps": {"email": -1}}, "bad_arguments"),
        ("workflow.start", {"workflow": "x", "subject": "r"}, "workflow_not_found"),
        ("workflow.start", {"workflow": "draft", "subject": "r"}, "workflow_not_published"),
        ("workflow.start", {"workflow": "w"}, "bad_arguments"),
        ("workflow.start", START | {"subjects": ["a"]}, "bad_arguments"),
        ("workflow.start", {"workflow": "w", "subjects": ["a", None]}, "bad_arguments"),
        ("execution.cancel", {}, "bad_arguments"),
        ("execution.cancel", {"subject": "r"}, "bad_arguments"),
        ("execution.cancel", {"workflow": "w", "subject": None}, "bad_arguments"),
        ("execution.cancel", {"execution": "x"}, "execution_not_found"),
        ("execution.restart", {"workflow": "x"}, "workflow_not_found"),
        ("breaker.reset", {"to": "open"}, "bad_arguments"),
        ("policy.set", {"policy": {"dedupe": 5}}, "invalid_policy"),
    ],
)
def test_a_rejected_command_says_why_and_does_nothing_else(type, arguments, reason):
    acme = Driver(flow(wait(60), say("unharmed")), flow(id="draft", status="draft"))
    acme.ping()
    [answer] = acme.command(type, **arguments)
    assert (answer["type"], answer["data"]["reason"]) == ("command.rejected", reason)
    assert answer["data"]["detail"]
    assert acme.until(60).texts == ["unharmed"]


def test_a_command_takes_effect_once_in_seven_days():
    acme = without_windows(flow("notify"))
    for at, answer in [(0, "accepted"), (0, "duplicate"), (7 * DAY - MS, "duplicate"), (7 * DAY, "accepted")]:
        acme.until(at)
        said = acme.command("workflow.start", id="c1", **START)
        assert (said.answer, len(said.steps)) == (answer, answer == "accepted")


def test_a_rejected_command_stays_rejected_when_it_comes_again():
    acme = Driver()
    acme.command("workflow.start", id="c1", **START)
    acme.publish(flow("notify"))
    assert acme.command("workflow.start", id="c1", **START).steps == []


def test_a_command_counts_only_where_commands_are_read():
    acme = Driver(flow(), flow(say("an event"), id="audit", trigger="workflow.delete"))
    assert acme.send("workflow.delete", data={"workflow": "w"}).texts == ["an event"]
    assert acme.send("workflow.delete", lane="mixed", subject=None, data={"workflow": "w"}).answer == "accepted"


def test_only_a_changed_definition_is_a_new_version():
    acme = Driver()
    assert versions(acme.publish(flow(say(1)), expected_version=0)) == [1]
    same = acme.publish(dict(reversed(flow(say(1)).items())), expected_version=1)
    assert (same.answer, versions(same)) == ("accepted", [])
    assert versions(acme.publish(flow(say(True)), expected_version=1)) == [2]
    assert acme.publish(flow(say(True)), expected_version=1).answer == "version_conflict"


def test_a_workflow_that_is_deleted_and_published_again_is_not_paused_and_its_versions_rise():
    acme = Driver(flow())
    acme.command("workflow.pause", workflow="w")
    acme.command("workflow.delete", workflow="w")
    assert acme.ping() == []
    assert versions(acme.publish(flow())) == [2]
    assert acme.ping().state == "completed"


def test_a_start_carries_its_data_its_conversation_and_who_gave_it():
    acme = Driver(flow(say("{{ n }}"), trigger=None))
    said = acme.command("workflow.start", id="c1", workflow="w", subject=7, conversation="c", data={"n": 1})
    assert (said.texts, said.records, said.step["conversation"]) == ([1], ["7"], "c")
    assert [said.entry[name] for name in ("event", "initiated_by", "depth")] == ["c1", "user:ann", 1]


def test_a_start_that_a_guard_refuses_is_still_an_accepted_command():
    acme = Driver(flow())
    said = [acme.command("workflow.start", **START) for _ in range(4)][-1]
    assert (said.answer, said.state) == ("accepted", "skipped/burst")


def test_a_restart_covers_one_execution_one_record_or_a_workflow_and_only_what_a_failure_paused():
    acme = Driver(flow("notify", "notify", wait(60)), max_steps=1)
    first = acme.pings("abcd").entries[0]["execution"]
    acme.command("policy.set", policy={})
    assert acme.command("execution.restart", execution=first).records == ["a"]
    assert acme.command("execution.restart", execution=first).answer == "execution_not_paused"
    assert acme.command("execution.restart", workflow="w", subject="c").records == ["c"]
    assert acme.command("execution.restart", workflow="w").records == ["b", "d"]


def test_an_execution_that_has_ended_or_is_another_workspaces_cannot_be_canceled():
    acme = Driver(flow())
    acme.install("other", flow(wait(60)))
    for said in (acme.ping(), acme.ping(workspace="other")):
        assert acme.command("execution.cancel", execution=said.entry["execution"]).answer == "execution_not_found"


def test_a_policy_replaces_the_last_one_whole():
    acme = Driver(flow(), dedup="off")
    acme.command("policy.set", policy={"cooldown": "off"})
    assert acme.states(0, 1, conversation="c") == ["completed", "skipped/dedup"]
