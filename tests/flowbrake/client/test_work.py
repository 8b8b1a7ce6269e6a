"""`work`: the results that it reports, and the lineage that it gives to events."""

import asyncio
import json
import logging
import threading
from decimal import Decimal
from functools import reduce

import pytest

from flowbrake.client import Event, FinalFailure, Step, Unavailable, acting_for, current_step, results
from flowbrake.processors.model import limits
from tests.support.engine import check_event
from tests.support.hosts import OverKafka, running, step


def attempt(name):
    return step(name, attempt=2, first_attempt="first")


def nested(levels):
    return reduce(lambda inner, _: [inner], range(levels), 1)


def change(**attributes):
    return Event(**{"workspace": "acme", "type": "field.changed", "source": "user", "subject": "a"} | attributes)


def published(kafka, handler, steps, count, method="work"):
    """The events that a host publishes as it handles `steps`. `handler` is also given the client."""
    kafka.send("step-executions", steps, partition=0)
    client, reader = OverKafka(kafka).client(), kafka.reader("mutations")

    async def main():
        async with running(client, method, lambda step: handler(step, client)):
            await asyncio.to_thread(reader.wait, count)

    asyncio.run(main())
    reader.settle(0.3)
    for event in reader.events:
        check_event(event)
    return reader.events


def test_a_value_or_an_exception_is_the_result_of_a_try(kafka, caplog):
    caplog.set_level(logging.CRITICAL)  # a test report with half a surrogate pair can't pass between processes
    outcomes = {
        "value": lambda: {"plan": "gold"},
        "none": lambda: None,
        "deep": lambda: nested(limits.MAX_DEPTH - 2),
        "error": lambda: {}["plan"],
        "empty": lambda: next(iter([])),
        "final": FinalFailure("no such customer"),
        "wordy": OSError("\ud800" + "x" * limits.MAX_INPUT_BYTES),
    }

    def handle(step, _client):
        assert (step.attempt, step.first_attempt) == (2, "first")
        if isinstance(outcome := outcomes[step.id], Exception):
            raise outcome
        return outcome()

    events = published(kafka, handle, map(attempt, outcomes), len(outcomes))
    assert {(each["type"], each["subject"], each["cause"]) for each in events} == {
        ("step.result", name, f"cause of {name}") for name in outcomes
    }
    assert {each["data"].pop("step"): each["data"] for each in events} == {
        "value": {"ok": True, "value": {"plan": "gold"}},
        "none": {"ok": True, "value": None},
        "deep": {"ok": True, "value": nested(limits.MAX_DEPTH - 2)},
        "error": {"ok": False, "error": "KeyError: 'plan'"},
        "empty": {"ok": False, "error": "RuntimeError: The handler raised StopIteration."},
        "final": {"ok": False, "error": "no such customer", "retry": False},
        "wordy": {"ok": False, "error": "OSError: ?" + "x" * 990},
    }


def test_a_value_that_cannot_be_sent_is_a_final_failure(kafka):
    values = {"Decimal": Decimal(1), "limit": "x" * limits.MAX_INPUT_BYTES, "nested": nested(limits.MAX_DEPTH - 1)}
    events = published(kafka, lambda step, _: values[step.id], map(attempt, values), len(values))
    assert results.MAX_DEPTH == limits.MAX_DEPTH
    for data in (each["data"] for each in events):
        assert (data["ok"], data["retry"]) == (False, False) and data["step"] in data["error"]


def test_a_plain_step_reports_only_its_failure_and_the_first_success_after_it(kafka):
    def handle(step, _client):
        if "fine" not in step.id:
            raise ValueError(step.id)
        return object()

    steps = [step("a/fine", params={"attempt": 1}), step("a/bad"), step("a/fine elsewhere", workflow="other")]
    events = published(kafka, handle, [*steps, *map(step, ["a/fine again", "a/still fine", "a/worse"])], 3)
    assert [each["data"] for each in events] == [
        {"step": "a/bad", "ok": False, "error": "ValueError: a/bad"},
        {"step": "a/fine again", "ok": True, "value": None},
        {"step": "a/worse", "ok": False, "error": "ValueError: a/worse"},
    ]


def test_a_step_that_could_not_publish_is_no_failure_and_comes_again(kafka):
    async def cut_off(_step):
        raise Unavailable

    async def main():
        async with running(OverKafka(kafka).client(), "work", cut_off) as host:
            await host

    kafka.send("step-executions", [attempt("a")], partition=0)
    with pytest.raises(Unavailable):
        asyncio.run(main())
    assert [each["data"]["value"] for each in published(kafka, lambda *_: "again", [], 1)] == ["again"]


@pytest.mark.parametrize("method", ["work", "consume"])
def test_only_under_work_do_events_get_the_lineage_of_their_own_step(kafka, method):
    together = threading.Barrier(3 if method == "work" else 1)

    def signal(name):
        together.wait(30)
        return change(subject=name)

    async def handle(step, client):
        await client.publish(await asyncio.to_thread(signal, step.subject))

    events = published(kafka, handle, map(step, "abc"), 3, method)
    assert sorted((each["subject"], each["source"], each.get("cause")) for each in events) == [
        (name, "automation:tell", f"cause of {name}") if method == "work" else (name, "user", None) for name in "abc"
    ]


def test_plain_handlers_run_side_by_side_in_threads_that_know_their_step(kafka):
    together = threading.Barrier(8)

    def handle(_step, _client):
        together.wait(30)
        return change().cause

    events = published(kafka, handle, map(attempt, "abcdefgh"), 8)
    assert {each["subject"]: each["data"].get("value") for each in events} == {n: f"cause of {n}" for n in "abcdefgh"}


STEP = Step.from_json(step("a") | {"priority": "low", "conversation": "chat:7", "party": "bo@example.com"})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("automation:tell", "cause of a", "low", "chat:7", "bo@example.com")),
        ({"conversation": "chat:8", "party": "kim"}, ("automation:tell", "cause of a", "low", "chat:8", "kim")),
        ({"subject": "other"}, ("automation:tell", "cause of a", "low", None, None)),
        ({"cause": "its own"}, ("user", "its own", "regular", None, None)),
        ({"workspace": "other"}, ("user", None, "regular", None, None)),
    ],
)
def test_what_an_event_takes_from_its_step(given, expected):
    with acting_for(STEP):
        sent = json.loads(change(**given).encode())
    assert tuple(map(sent.get, ("source", "cause", "priority", "conversation", "party"))) == expected


def test_a_handler_can_make_an_event_that_is_not_its_doing():
    with acting_for(STEP):
        with acting_for(None):
            assert change().source == "user"
        assert current_step() is STEP


def test_a_task_that_outlives_its_handler_loses_the_lineage():
    async def poll():
        return change()

    async def main():
        with acting_for(STEP):
            during, after = await asyncio.create_task(poll()), asyncio.create_task(poll())
        return during.cause, (await after).cause

    assert asyncio.run(main()) == ("cause of a", None)
