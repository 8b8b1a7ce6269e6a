"""Results, and starts by `when` and by schedules, as a scenario plays and reports them."""

import pytest

from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.simulator import read_scenario, simulate
from flowbrake.simulator.report import report
from tests.support.rules import on, rule, tag, workspace, write

GO = {"event": {"type": "go", "subject": "deal:1"}}
PENDING = {"event": {"type": "field.changed", "subject": "deal:1", "data": {"field": "status", "new": "pending"}}}
TRY = {"do": "try", "action": tag("a"), "retries": 2, "save_as": "said"}


def run(*workflows, timeline=(GO,), policy=None, **world):
    document = workspace(*workflows, policy=policy) | {"timeline": list(timeline), "world": world, "until": "5d"}
    scenario = read_scenario(document)
    outcome = simulate(scenario)
    return outcome, "\n".join(line.plain for line in report("file", scenario, outcome))


@pytest.mark.parametrize(
    ("world", "state", "attempts", "carried_out"),
    [
        ({}, "completed", 1, 1),
        ({"mirror": "untagged"}, "completed", 1, 1),
        ({"mirror": "off"}, "failed/no_result", 3, 0),
        ({"mirror": "off", "results": [{"step": "add_tag"}]}, "completed", 1, 0),
        ({"results": [{"step": "add_tag", "fail": 2}]}, "completed", 3, 1),
        ({"results": [{"step": "add_tag", "fail": 3}]}, "failed/step_failed", 3, 0),
        ({"results": [{"step": "add_tag", "fail": 1, "retry": False}]}, "failed/step_failed", 1, 0),
        ({"results": [{"step": "add_tag", "fail": 1, "silent": True}]}, "failed/no_result", 3, 2),
        ({"results": [{"step": "add_tag", "after": "6m"}]}, "failed/no_result", 3, 3),
    ],
)
def test_the_world_answers_each_attempt_and_mirrors_those_that_it_does_not_fail(world, state, attempts, carried_out):
    outcome, _ = run(rule("a", on("go"), TRY), rule("seen", on("tag.added"), "notify"), **world)
    executions = outcome.counts()["executions"]
    assert (executions["a"], outcome.steps["add_tag"]) == ({state: 1}, attempts)
    assert sum(executions.get("seen", {}).values()) == carried_out


def test_the_report_shows_attempts_and_each_failure():
    results = [{"step": "add_tag", "fail": 2, "error": "503", "value": "yes"}, {"step": "notify", "fail": 1}]
    branch = {"do": "branch", "if": {"said": "yes"}, "then": [{"do": "notify"}]}
    _, text = run(rule("a", on("go"), TRY, branch), results=results)
    assert "a on deal:1, completed [add_tag (3 attempts), try (step_failed), notify (failed)]" in text
    assert "Failed results\n  a: 2 step_failed (503)\n  a: 1 step_failed (the scenario makes it fail)" in text


@pytest.mark.parametrize("length", [0, "1d"])
def test_a_start_by_when_hangs_from_its_event_and_from_the_step_behind_that(length):
    first = rule("first", {"when": {"record.status": "pending"}, "for": length}, write("status", "late"))
    second = rule("second", {"when": {"record.status": "late"}, "for": length}, "notify")
    policy = {"remember": ["status"], "echo": False}
    _, text = run(first, second, timeline=[PENDING], policy=policy, mirror="untagged")
    assert "  when, after field.changed\n  └─ first on deal:1, completed [update_field]\n     └─ second on" in text


def test_starts_by_a_schedule_have_their_own_tree():
    _, text = run(rule("digest", {"schedule": "@daily"}, "notify"), timeline=[])
    assert "  schedule\n  └─ digest x 5, completed [notify]" in text


def test_a_wait_that_moves_is_one_execution_with_its_steps_counted_once():
    def due(day):
        data = {"field": "due", "new": f"2026-01-{day:02}T09:00:00Z"}
        return {"event": {"type": "field.changed", "subject": "deal:1", "data": data}}

    steps = [{**TRY, "else": []}, {"do": "wait", "until": "{{ record.due }}"}]
    timeline = [due(7), GO, {"at": "1h", **due(8)}, {"at": "2h", **due(20)}]
    outcome, text = run(
        rule("a", on("go"), *steps),
        timeline=timeline,
        policy={"remember": ["due"]},
        results=[{"step": "add_tag", "fail": 3}],
    )
    assert (outcome.counts()["executions"], outcome.step_reasons) == ({"a": {"waiting": 1}}, {"step_failed": 3})
    assert "until 2026-01-20" in text


@pytest.mark.parametrize(
    ("part", "advice"),
    [
        ({"world": {"results": [{"step": "try"}]}}, "as its `action`"),
        ({"world": {"reactions": [{"step": "ask_number", "event": {}}]}}, "as `ask_question`"),
        ({"expect": {"steps": {"ask_choice": 1}}}, "as `ask_question`"),
        ({"world": {"results": [{"step": "notify"}] * 2}}, "one entry at most"),
    ],
)
def test_a_step_is_named_once_and_as_the_host_knows_it(part, advice):
    with pytest.raises(InvalidDefinition, match=advice):
        read_scenario({"workflows": [], **part})
