"""What the history makes of failed steps as time passes, from the log of a real engine."""

import json
from contextlib import closing

import pytest

from flowbrake.console.history import History, Record, explain
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.engine import Engine
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE
from flowbrake.processors.model.port import STEPS, Feed
from flowbrake.state.memory import MemoryStore

HOOK = {"id": "hook", "do": "webhook", "url": "https://example.com"}
NOTIFY = {"do": "notify"}


class Desk:
    """An engine and its history, on a clock of their own."""

    def __init__(self, history):
        self.history, self.workspace = history, history.of("acme")
        self.engine, self.now, self.inputs, self.outputs = Engine(MemoryStore()), 1_767_603_600_000, 0, 0

    def send(self, type, subject=None, /, **data):
        """Returns the ids of the steps that it caused."""
        self.inputs, self.now = self.inputs + 1, self.now + 1
        event = {"id": self.inputs, "workspace": "acme", "type": type, "source": "api", "subject": subject}
        list(self.engine.settle(self.now))
        self.engine.handle(Feed("mixed", {}), self.inputs, self.now, json.dumps(event | {"data": data}).encode())
        list(self.engine.settle(self.now))
        outputs = list(enumerate(self.engine.take_outputs(), self.outputs))
        self.outputs += len(outputs)
        self.history.fold(Record("log", n, topic, value) for n, (topic, _, value, _) in outputs)
        return [json.loads(value)["id"] for _, (topic, _, value, _) in outputs if topic == STEPS]

    def publish(self, *steps):
        self.send("workflow.publish", definition={"id": "sync", "triggers": [{"event": "go"}], "steps": steps})

    def run(self, **result):
        step = self.send("go", f"deal:{self.inputs}")[0]
        if result:
            self.send("step.result", step=step, **result)

    def faults(self, later=0):
        return [notice.kind for notice in Alarms(Situation(self.workspace, self.now + later)).faults]


@pytest.fixture
def desk(tmp_path):
    with closing(History(tmp_path / "history.sqlite")) as history:
        yield Desk(history)


def fail_five_times(desk, *steps):
    desk.publish(*steps)
    for _ in range(5):
        desk.run(ok=False)
    assert desk.faults() == ["steps_failing"]


def test_a_plain_step_is_mended_once_it_has_run_with_no_failure_reported(desk):
    fail_five_times(desk, HOOK)
    assert (desk.faults(3 * DAY), desk.faults(5 * DAY)) == (["steps_failing"], [])
    desk.run()
    assert (desk.faults(MINUTE), desk.faults(6 * MINUTE)) == (["steps_failing"], [])


def test_a_try_is_mended_by_its_own_success_and_a_stray_failure_days_later_reopens_nothing(desk):
    fail_five_times(desk, {"do": "try", "action": HOOK, "else": [NOTIFY]})
    desk.run()
    assert desk.faults(HOUR) == ["steps_failing"]
    desk.run(ok=True)
    assert desk.faults() == []
    desk.now += 2 * DAY
    desk.run(ok=False)
    assert desk.faults() == []


def test_an_edit_mends_it_only_if_the_failures_end(desk):
    fail_five_times(desk, HOOK)
    desk.publish(HOOK, NOTIFY)
    assert desk.faults() == []
    desk.run(ok=False)
    assert desk.faults() == ["steps_failing"]


def test_each_field_that_is_too_large_stands_for_a_day_or_until_it_is_not_remembered(desk):
    desk.send("policy.set", policy={"remember": ["notes", "body"]})
    desk.send("record.created", "deal:1", notes="x" * 9000, body="x" * 9000)
    assert (desk.faults(), desk.faults(DAY)) == (["field_too_large"] * 2, [])
    desk.send("policy.set", policy={"remember": ["notes"]})
    assert desk.faults() == ["field_too_large"]


def test_a_failure_is_not_put_on_the_wrong_step_once_earlier_entries_have_expired(desk):
    desk.publish(HOOK, {"do": "wait", "for": "1d"}, NOTIFY)
    [hook] = desk.send("go", "deal:1")
    desk.now += DAY
    desk.send("step.result", step=hook, ok=False, error="gone")
    assert "Its step `hook` failed" in explain(desk.workspace, "sync", "deal:1")["summary"]

    desk.history.expire(desk.now - HOUR)
    told = explain(desk.workspace, "sync", "deal:1")
    assert told["summary"].endswith("One of its steps failed (step_failed): gone.")
    assert [(step["do"], step["status"]) for step in told["starts"][0]["steps"]] == [("notify", "ok")]


def test_every_kind_of_question_and_each_attempt_counts_against_its_cap(desk):
    desk.publish(
        {"do": "try", "action": HOOK, "retries": 1, "backoff": 0}, {"do": "ask_number", "text": "From 1 to 5?"}
    )
    [first] = desk.send("workflow.start", workflow="sync", subject="deal:1", conversation="chat:1")
    [second] = desk.send("step.result", step=first, ok=False)
    desk.send("step.result", step=second, ok=True)
    assert desk.workspace.rollups.cap_use(desk.now) == {"sync": {"webhook": 2, "message": 1}}
    assert "failed" not in explain(desk.workspace, "sync", "deal:1")["summary"]
