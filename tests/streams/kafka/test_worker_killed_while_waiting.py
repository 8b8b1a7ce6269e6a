"""What the engine has yet to do, on a broker of its own whose clock the test moves while no worker lives."""

import json
import os
import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from tests.support.clocks import WrongClock
from tests.support.workers import Installation, event, workflow

HOUR = 3600


def say(text):
    return {"do": "notify", "text": text}


def rules(wait):
    soon = time.gmtime(time.time() + HOUR / 2)
    # The retry is due after 10 minutes, leaves after an hour, and is answered after two.
    call = {"do": "try", "action": say("call"), "timeout": "90m", "retries": 1, "backoff": "10m", "save_as": "crm"}
    return [
        workflow(call, say("{{ crm }}"), id="try"),
        {"id": "when", "triggers": [{"when": {"record.status": "open"}, "for": "10m"}], "steps": [say("overdue")]},
        {"id": "schedule", "triggers": [{"schedule": f"{soon.tm_min} {soon.tm_hour} * * *"}], "steps": [say("daily")]},
        workflow({"id": "nap", "do": "wait", "for": wait}, say("woke"), id="wait", on="nap"),
    ]


def result(step, name, **data):
    return event(name, type="step.result", subject=step["subject"], data={"step": step["id"], **data})


def status(name, record, new):
    return event(name, type="field.changed", subject=f"record:{record}", data={"field": "status", "new": new})


def said(step):
    return step["subject"], step["data"]["params"]["text"], step["data"].get("attempt")


@pytest.fixture
def clock(tmp_path):
    return WrongClock(tmp_path / "clock")


@pytest.fixture
def kafka(start_cluster, clock, tmp_path):
    with ExitStack() as stack:
        with patch.dict(os.environ, clock.env):
            cluster = stack.enter_context(start_cluster())
        yield stack.enter_context(Installation(cluster.bootstrap, tmp_path, 1))


def test_a_try_a_when_a_schedule_and_a_retimed_wait_survive_kill_9_and_act_once(kafka, clock, tmp_path):
    steps, log = kafka.reader("step-executions"), kafka.reader("execution-log")

    def worker(**options):
        return kafka.worker("--stall-timeout", 600, env=clock.env, **options)  # libfaketime upsets the watchdog

    def step(*what):
        return steps.wait(1, lambda each: said(each) == what)[0]

    kafka.publish("acme", rules(wait="30d"), {"remember": ["status"]})
    kafka.send("mutations", [event(name, data={"status": "open"}) for name in "ab"] + [event("c", type="nap")])
    first = worker()
    kafka.send("mutations", [status("solved", "b", "closed"), result(step("record:a", "call", 1), "no", ok=False)])
    log.wait(1, lambda entry: entry["type"] == "result.failed")
    (file := tmp_path / "workspace.json").write_text(json.dumps({"workspace": "acme", "workflows": rules("10m")[-1:]}))
    assert kafka.flowbrake("publish", "--retime", file).returncode == 0
    log.wait(1, lambda entry: "retime" in (entry["data"].get("detail") or ""))

    # One `try` is backing off, and the other's result comes, twice, while nobody is there.
    first.kill()
    answered = step("record:b", "call", 1)
    kafka.send("mutations", [result(answered, name, ok=True, value="gold") for name in ("yes", "yes again")])
    clock.set(HOUR)
    second = worker()
    steps.wait(7)

    # The next worker has the first one's folder, in which nothing has fired yet.
    second.kill()
    retried = step("record:a", "call", 2)
    kafka.send("mutations", [status("still", "a", "open")])
    clock.set(2 * HOUR)
    worker(data=first.data)
    kafka.send("mutations", [result(retried, "at last", ok=True, value="free")])
    step("record:a", "free", None)

    assert Counter(map(said, steps.settle())) == {
        ("record:a", "call", 1): 1,
        ("record:a", "call", 2): 1,
        ("record:a", "free", None): 1,
        ("record:b", "call", 1): 1,
        ("record:b", "gold", None): 1,
        ("record:a", "overdue", None): 1,
        ("schedule:schedule", "daily", None): 1,
        ("record:c", "woke", None): 1,
    }
    assert retried["data"]["first_attempt"] == step("record:a", "call", 1)["id"]
