import json
import time

import pytest
from click.testing import CliRunner

from flowbrake.backtest import Backtest
from flowbrake.cli import main
from flowbrake.processors.model.clock import parse_time
from flowbrake.simulator import simulate
from flowbrake.streams.embedded.replay import Line
from tests.support.rules import on, rule, workspace

WELCOME = rule("welcome", on("signup"), {"do": "send_email", "text": "Hello"})


def signup(n, minute=0, **more):
    event = {"id": f"e{n}", "workspace": "demo", "type": "signup", "source": "user", "subject": f"contact:{n}"}
    return {**event, "time": f"2026-01-05T09:{minute:02}:00Z", **more}


@pytest.fixture
def backtest(tmp_path):
    def run(old, new, events, *flags):
        for name, document in (("old", old), ("new", new)):
            (tmp_path / name).write_text(json.dumps(document))
        arguments = ["backtest", str(tmp_path / "new"), "--against", str(tmp_path / "old"), *flags]
        if events is not None:
            lines = (json.dumps(event) if isinstance(event, dict) else event for event in events)
            (tmp_path / "events").write_text("\n".join(lines))
            arguments.append(str(tmp_path / "events"))
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def changes(result):
    assert result.exit_code == 0, result.output
    return {(it["workflow"], it["old"], it["new"]): it["count"] for it in json.loads(result.stdout)["changes"]}


def test_it_counts_by_workflow_and_reason_with_example_events(backtest):
    events = [signup(n, minute=2 * n, subject="contact:1") for n in range(6)]
    versions = workspace(WELCOME), workspace(WELCOME, policy={"dedup": "1h"})
    assert changes(backtest(*versions, events, "--json")) == {("welcome", "completed", "skipped/dedup"): 5}
    text = backtest(*versions, events).stdout
    assert "5 x completed -> skipped/dedup" in text
    assert "event e1 on contact:1" in text
    assert "event e4" not in text
    assert "can't show reactions to steps that never ran" in text


def test_one_version_against_itself_shows_no_difference(backtest):
    result = backtest(workspace(WELCOME), workspace(WELCOME), [signup(1), signup(1), signup(2)])
    assert "No difference" in result.stdout


def test_changes_that_cancel_out_in_the_totals_are_still_found(backtest):
    old, new = (workspace({**WELCOME, "triggers": [on("signup", plan=plan)]}) for plan in ("free", "pro"))
    events = [signup(1, data={"plan": "free"}), signup(2, data={"plan": "pro"})]
    assert changes(backtest(old, new, events, "--json")) == {
        ("welcome", "completed", "not started"): 1,
        ("welcome", "not started", "completed"): 1,
    }


def test_another_text_is_a_difference(backtest):
    new = workspace(rule("welcome", on("signup"), {"do": "send_email", "text": "Hi"}))
    assert 'send_email text: "Hello" -> "Hi"' in backtest(workspace(WELCOME), new, [signup(1)]).stdout


def test_executions_are_paired_however_far_apart_they_end(backtest):
    def version(length):
        first = rule("first", on("signup"), {"do": "wait", "for": length}, {"do": "start_workflow", "workflow": "next"})
        return workspace(first, rule("next", None, "notify"))

    padding = [signup(n, minute=5, type="other", data={"text": "x" * 100_000}) for n in range(2, 8)]
    arguments = version("1m"), version("2h"), [signup(1), *padding], "--json"
    assert changes(backtest(*arguments, "--until", "2026-01-06T00:00:00Z")) == {}
    assert changes(backtest(*arguments)) == {
        ("first", "completed", "waiting"): 1,
        ("next", "completed", "not started"): 1,
    }


def test_it_leaves_out_other_workspaces_and_recorded_publishing_but_obeys_a_pause(backtest):
    events = [
        signup(1, workspace="other"),
        signup(2, type="workflow.publish", data={"definition": WELCOME}),
        "not json",
        signup(3, type="workflow.pause", data={"workflow": "welcome"}),
        signup(4),
    ]
    result = backtest(workspace(), workspace(WELCOME), events, "--json")
    assert changes(result) == {("welcome", "not started", "held/paused"): 1}
    report = json.loads(result.stdout)
    assert (report["left_out"], report["dead_letters"]) == ({"other_workspaces": 1, "defining_commands": 1}, 1)


def test_both_versions_run_under_the_platform_file_whatever_was_recorded(backtest, tmp_path):
    platform = tmp_path / "platform"
    platform.write_text("{defaults: {remember: [plan]}, ceilings: {workflows: 1, steps_an_hour: {email: 1}}}")
    new = workspace(rule("welcome", {"when": {"record.plan": "pro"}}, "send_email"))
    events = [
        {"id": "lifting", "type": "platform.set", "source": "operator", "data": {"platform": {}}},
        signup(0, type="workspace.delete"),
        *(signup(n, type="record.created", data={"plan": "pro"}) for n in (1, 2)),
    ]
    assert changes(backtest(workspace(), new, events, "--json", "--platform", str(platform))) == {
        ("welcome", "not started", "completed"): 1,
        ("welcome", "not started", "held/ceiling"): 1,
    }
    crowded = backtest(workspace(), workspace(WELCOME, {**WELCOME, "id": "more"}), events, "--platform", str(platform))
    assert (crowded.exit_code, "ceiling on this workspace's workflows is 1" in crowded.stderr) == (1, True)


def test_since_applies_to_a_file(backtest):
    events = [signup(1), signup(2, minute=30)]
    result = backtest(workspace(), workspace(WELCOME), events, "--json", "--since", "2026-01-05T09:10:00Z")
    assert changes(result) == {("welcome", "not started", "completed"): 1}


@pytest.mark.parametrize(
    ("new", "events", "flags", "message"),
    [
        ({**workspace(), "workspace": "other"}, [], (), "two versions of one"),
        (workspace(), None, (), "Give an events file"),
        (workspace(), None, ("--broker", "127.0.0.1:1"), "needs --since"),
        (workspace(), [], ("--broker", "127.0.0.1:1"), "not both"),
        (workspace(), [], ("--since", "yesterday"), "such as 7d"),
    ],
)
def test_what_cannot_be_used_is_status_2(backtest, new, events, flags, message):
    result = backtest(workspace(), new, events, *flags)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.kafka
def test_it_reads_the_committed_inputs_since_a_time_and_leaves_no_trace(backtest, kafka):
    kafka.send("mutations", [signup("early")])
    time.sleep(0.05)
    since = str(int(time.time() * 1000))
    kafka.send("mutations", [signup(1), signup(2, workspace="other"), b"garbage"], partition=0)
    kafka.send("mutations", [signup(3)], partition=1)
    kafka.send("mutations-bulk", [signup(4)])
    headers = [(f"ce_{name}", value) for name, value in signup(5, specversion="1.0").items()]
    kafka.send("mutations", [b"{}"], headers=headers)
    aborting = kafka.producer(transactional_id=kafka.topic("host"))
    aborting.init_transactions()
    aborting.begin_transaction()
    aborting.produce(kafka.topic("mutations"), json.dumps(signup("aborted")), partition=0)
    aborting.flush()
    aborting.abort_transaction()
    kafka.command("demo", "workflow.pause", workflow="welcome")
    time.sleep(0.05)
    kafka.send("mutations", [signup(6)], partition=1)

    result = backtest(workspace(), workspace(WELCOME), None, "--json", "--since", since, *kafka.flags)

    assert changes(result) == {("welcome", "not started", "completed"): 4, ("welcome", "not started", "held/paused"): 1}
    assert json.loads(result.stdout)["dead_letters"] == 1
    groups = kafka.admin.list_consumer_groups().result().valid
    assert not [group for group in groups if group.group_id.startswith(kafka.prefix)]
    for topic in ("execution-log", "step-executions", "dead-letters", "notifications"):
        assert kafka.reader(topic).settle(quiet=0.3) == []


@pytest.mark.kafka
def test_empty_topics_are_nothing_to_compare_and_missing_ones_are_not_created(backtest, kafka):
    arguments = workspace(), workspace(WELCOME), None, "--since", "1h"
    assert "nothing to compare" in backtest(*arguments, *kafka.flags).stdout
    result = backtest(*arguments, "--broker", kafka.bootstrap, "--prefix", kafka.topic("absent."))
    assert (result.exit_code, "is missing" in result.stderr) == (2, True)
    assert kafka.topic("absent.mutations") not in kafka.admin.list_topics().topics


def test_a_switch_of_preset_shows_what_is_kept_skipped_and_delayed(backtest):
    twice = [signup(n, subject="contact:1", data={"plan": plan}) for n, plan in enumerate(["free", "pro", "pro"])]
    feed = [signup(n, minute=2 * n - 18, subject="feed", data={"n": n}) for n in range(10, 20)]
    arguments = workspace(WELCOME), workspace(WELCOME, policy={"preset": "adaptive"}), [*twice, *feed]
    new = json.loads(backtest(*arguments, "--json").stdout)["new"]
    assert new["executions"] == {"welcome": {"completed": 13}}
    assert (new["step_reasons"], new["delayed"]) == ({"repeats": 1}, {"loop_probe": 1})
    text = backtest(*arguments).stdout
    assert "2 x skipped/dedup -> completed" in text
    assert "new: send_email is skipped as repeats" in text
    assert "Held for a while, then went on" in text


def look_up(*before, **more):
    attempt = {"do": "try", "action": {"do": "webhook", "url": "http://crm"}, "save_as": "crm", **more}
    return workspace(rule("vip", on("signup"), *before, attempt, {"do": "notify", "text": "{{ crm }}"}))


def result_of(n, minute, **data):
    """As a host reported it to an engine whose ids the replay doesn't have."""
    outputs = []
    simulate({**look_up(), "timeline": [{"event": signup(n, id=f"live-{n}")}]}, on_output=outputs.append)
    step = next(json.loads(value)["id"] for _, _, value, label in outputs if label == "webhook")
    return signup(n, minute, id=f"r{n}", type="step.result", data={"step": step, **data})


def test_an_attempt_takes_its_recorded_result_or_else_succeeds(backtest):
    events = [signup(1), signup(2), signup(3), result_of(2, 1, ok=False), result_of(1, 2, ok=True, value="gold")]
    report = json.loads(backtest(look_up(), look_up(retries=1), [*events, signup(4, 30)], "--json").stdout)
    assert report["old"]["executions"] == {"vip": {"completed": 3, "failed/step_failed": 1}}
    assert report["new"]["executions"] == {"vip": {"completed": 4}}
    assert report["attempts"] == {"old": {"recorded": 2, "assumed": 2}, "new": {"recorded": 2, "assumed": 3}}


@pytest.mark.parametrize("before", [{"do": "log_activity"}, {"do": "wait", "for": "3m"}])
def test_a_recorded_value_reaches_an_attempt_that_has_moved(backtest, before):
    old = workspace(
        rule("vip", on("signup"), before, {"do": "webhook", "url": "http://crm"}, {"do": "notify", "text": "?"})
    )
    text = backtest(
        old, look_up(before), [signup(1), result_of(1, 1, ok=True, value="gold")], "--until", "2026-01-06T00:00:00Z"
    ).stdout
    assert 'notify text: "?" -> "gold"' in text
    assert "new: 1 with a recorded result, 0 with none" in text


def test_a_shorter_timeout_misses_a_slow_result(backtest):
    events = [signup(1), result_of(1, 2, ok=True)]
    assert changes(backtest(look_up(), look_up(timeout="1m"), events, "--json")) == {
        ("vip", "completed", "failed/no_result"): 1
    }


def test_starts_by_when_are_paired_however_far_apart_they_come():
    old, new = (
        workspace(
            rule("remind", {"when": {"record.status": "pending"}, "for": length}, "notify"),
            policy={"remember": ["status"]},
        )
        for length in ("5m", "20m")
    )
    pending = {"type": "record.updated", "data": {"status": "pending"}}
    events = [
        signup(1, **pending),
        signup(2, **pending),
        signup(2, 10, id="x", type="record.updated", data={"status": "open"}),
        signup(3, 30),
    ]
    with Backtest(old, new) as backtest:
        for n, event in enumerate(events):
            backtest.take([Line(n, parse_time(event["time"]), json.dumps(event).encode(), event)])
        backtest.finish()
    assert backtest.comparison.changes == {("remind", "completed", "not started"): 1}


def test_schedules_are_compared_time_by_time_and_never_without_end(backtest):
    old, new = (workspace(rule("digest", {"schedule": f"0 8 * * {days}"}, "notify")) for days in ("*", "1-5"))
    week = backtest(old, new, [signup(1)], "--json", "--until", "2026-01-12T09:00:00Z")
    assert changes(week) == {("digest", "completed", "not started"): 2}
    endless = backtest(old, new, [signup(1)], "--until", "9000-01-01T00:00:00Z")
    assert endless.exit_code == 2 and "more than 100,000 times" in endless.output
