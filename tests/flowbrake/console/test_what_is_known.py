"""What `explain` and the counts say, of a real engine's outputs, as workflows change and the log expires."""

import sqlite3
from contextlib import closing

import orjson
import pytest

from flowbrake.console.history import History, Record, explain
from flowbrake.processors.model.limits import DAY as DAY_MS
from tests.support.engine import DAY, HOUR, Driver, ask, flow, say, wait

HAND_OFF = {"do": "trigger_workflow", "workflow": "w"}
ADDED = ("event_type", "trigger", "read", "missing", "woken_by", "timed_out", "arm", "target", "target_version")


class Watched(Driver):
    """With a history. `as_released` leaves out what the first release didn't log."""

    def __init__(self, path, as_released):
        self.path, self.history, self.as_released, self.folded = path, History(path), as_released, 0
        super().__init__()

    def _take(self, first, outputs):
        super()._take(first, outputs)
        values = [(topic, _without_additions(value) if self.as_released else value) for topic, _, value, _ in outputs]
        self.history.fold(Record("log", n, *output) for n, output in enumerate(values, self.folded))
        self.folded += len(values)

    def why(self, workflow="w", subject="r"):
        return explain(self.history.of("acme"), workflow, subject)

    def expire(self):
        while self.history.expire(self.engine.clock):
            pass

    def counts(self, shadow=False):
        rows = self.history.of("acme").rollups.outcomes(DAY_MS, 0, shadow=shadow)
        return [(outcome, count) for _, outcome, count in rows]


def _without_additions(value):
    output = orjson.loads(value)
    for holder in (output["data"], *output["data"].get("steps", ())):
        for name in ADDED:
            holder.pop(name, None)
    return orjson.dumps(output)


@pytest.fixture
def acme(tmp_path, request):
    driver = Watched(tmp_path / "history.sqlite", getattr(request, "param", False))
    yield driver
    driver.history.close()


either_release = pytest.mark.parametrize("acme", [False, True], indirect=True, ids=["now", "as released"])


@pytest.mark.parametrize(
    ("earlier", "said"),
    [
        (flow(status="draft"), "It was a draft until 2026-01-05 10:00:00 UTC"),
        (flow(trigger="other"), "It had other triggers, as version 1, until 2026-01-05 10:00:00 UTC"),
    ],
)
def test_of_a_time_when_it_did_not_listen_it_claims_nothing(acme, earlier, said):
    acme.publish(earlier)
    acme.ping()
    acme.publish(flow(), at=HOUR)
    acme.publish(flow(say("an edit that keeps the triggers")), at=2 * HOUR)
    summary = acme.why()["summary"]
    assert said in summary and "No event" not in summary


def test_that_no_event_matched_is_said_only_of_the_time_that_the_log_covers(acme):
    acme.publish(flow(), at=HOUR)
    assert acme.why()["summary"].startswith("No event on r matched a trigger of w since 2026-01-05 10:00:00 UTC")
    assert "It didn't exist until" in acme.why()["summary"]
    acme.ping()
    acme.until(DAY)
    acme.expire()
    assert acme.why()["summary"] == "No event on r matched a trigger of w, as far back as the log is kept."


def test_an_erased_start_is_not_denied(acme):
    acme.publish(flow())
    acme.command("record.erase", subject="other")
    told = acme.why()
    assert "No event" not in told["summary"] and "have been erased here" in told["notes"][-1]


def test_a_deleted_workflow_is_known_and_so_is_what_came_meanwhile(acme):
    acme.publish(flow())
    acme.publish(flow(id="witness"))
    acme.command("workflow.delete", HOUR, workflow="w")
    acme.ping(2 * HOUR, id="lost")
    told = acme.why()
    assert told["known"] and told["summary"].startswith("w was deleted at 2026-01-05 10:00:00 UTC.")
    acme.publish(flow(), at=3 * HOUR)
    assert acme.why()["summary"].endswith("lost (ping) came at 2026-01-05 11:00:00 UTC, when w had been deleted.")


def test_each_start_and_each_miss_is_told_by_the_version_of_its_time(acme):
    acme.publish(flow(id="witness", guards={"dedup": "off"}))
    acme.publish(flow(trigger={"event": "ping", "where": {"n": 1}}))
    acme.ping(data={"n": 1})
    acme.ping(HOUR, data={"n": 2})
    acme.publish(flow(trigger={"event": "ping", "where": {"n": 2}}))
    told = acme.why()
    assert told["starts"][0]["trigger"] == "ping where n is 1"
    assert told["summary"].endswith("when version 1 of w waited for one where n is 1.") and len(told["misses"]) == 1
    assert told["notes"] == ["That was version 1. The workflow is now at version 2."]


@either_release
def test_a_hand_off_counts_as_a_run_and_one_that_was_refused_says_why(acme):
    acme.publish(flow(HAND_OFF, wait("1h"), id="outer"))
    acme.publish(flow(say("hi"), trigger=None, status="draft"))
    acme.ping(subject="early")
    acme.publish(flow(say("hi"), trigger=None))
    acme.ping()
    assert acme.why(subject="early")["summary"].endswith("and failed: `w` is a draft.")
    assert acme.why()["summary"].startswith("w ran on r as part of outer, by a hand-off. That execution is waiting")
    acme.until(HOUR)
    assert [(start["handed_off_by"], start["status"]) for start in acme.why()["starts"]] == [("outer", "completed")]


def test_on_a_busy_record_it_says_how_far_it_looked_for_a_hand_off(acme, monkeypatch):
    monkeypatch.setattr("flowbrake.console.history.traces.MAX_SEARCHED", 2)
    acme.publish(flow(say("hi"), trigger="never"))
    acme.publish(flow(id="busy", trigger="tick"))
    for hour in range(3):
        acme.send("tick", hour * HOUR)
    assert acme.why()["notes"] == []
    acme.publish(flow(HAND_OFF, id="outer"))
    assert acme.why()["notes"][0].startswith("Hand-offs were looked for") and "No event" not in acme.why()["summary"]


@either_release
def test_a_message_that_was_an_answer_is_not_denied(acme):
    acme.publish(flow(ask(), id="chat"))
    acme.publish(flow(trigger="message.received"))
    acme.ping(conversation="c")
    acme.send("message.received", subject="c", conversation="c")
    summary = acme.why(subject="c")["summary"]
    assert "No event" not in summary
    assert ("A message that a question takes" if acme.as_released else "to a question of chat") in summary


def test_a_when_and_a_schedule_are_not_said_to_have_missed_an_event(acme):
    acme.command("policy.set", policy={"remember": ["status"]})
    acme.publish(flow(trigger={"when": {"record.status": "open"}, "for": "1h"}))
    acme.publish(flow(id="daily", trigger={"schedule": "0 10 * * *"}))
    assert acme.why()["summary"].endswith("The log doesn't show whether one is counting.")
    assert acme.why("daily", "schedule:daily")["summary"].startswith("The log has no start of daily")
    acme.send("field.changed", data={"field": "status", "new": "open"})
    acme.publish(flow(id="late", trigger="field.changed"), at=60)
    acme.until(2 * HOUR)
    assert acme.why("daily", "schedule:daily")["starts"][0]["trigger"] == 'the schedule "0 10 * * *" in UTC'
    assert acme.why("late")["misses"] == []


def test_shadow_and_a_stopped_workspace_are_named(acme):
    acme.publish(flow(say("hi"), status="shadow"))
    acme.ping()
    acme.command("workspace.pause")
    told = acme.why()
    assert told["summary"] == "The latest start on r was in shadow, so it sent nothing. It ran to its end."
    assert told["notes"][0].startswith("The workflow is in shadow")
    assert told["notes"][1].startswith("user:ann paused the whole workspace")
    assert (acme.counts(), acme.counts(shadow=True)) == ([], [("ran", 1)])


def test_an_execution_is_counted_once_under_what_last_became_of_it(acme):
    acme.publish(flow(wait("1d"), wait("2d")))
    acme.pings("ab")
    acme.command("workflow.pause", workflow="w")
    acme.pings("cde")
    acme.command("workspace.pause")
    acme.command("workflow.resume", workflow="w")
    assert acme.counts() == [("held/workspace_paused", 3), ("ran", 2)]
    acme.command("workspace.resume")
    acme.command("execution.cancel", 2 * DAY, workflow="w", subject="a")
    acme.until(4 * DAY)
    assert acme.counts() == [("ran", 4), ("canceled/manual", 1)]
    assert sum(acme.history.of("acme").rollups.runs(DAY_MS, 0)["w"].values()) == 5


def test_an_older_file_has_its_steps_found_and_its_unfinished_work_counted_once(acme):
    acme.publish(flow(say("hi"), wait("1d")))
    step = acme.ping().step
    acme.history.close()
    with closing(sqlite3.connect(acme.path)) as file:
        file.executescript("DROP TABLE fates; DROP INDEX steps_by_execution;")
    acme.history = History(acme.path)
    acme.command("execution.cancel", workflow="w")
    assert acme.counts() == [("canceled/manual", 1)]
    execution = step["data"]["execution"]
    assert [item.event["id"] for item in acme.history.of("acme").traces.steps_of(execution)] == [step["id"]]
    assert acme.history.of("other").traces.steps_of(execution) == []
