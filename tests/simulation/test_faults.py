"""A fault in the engine's own code is undone and becomes a dead letter, while the work around it goes on."""

import random
from contextlib import suppress

import orjson
import pytest

from flowbrake.processors.commands import catalog
from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.engine import Engine
from flowbrake.processors.model.port import DEAD_LETTERS
from flowbrake.processors.pipeline import arrivals
from flowbrake.processors.scheduling import handlers
from flowbrake.state.memory import MemoryStore
from tests.simulation.script import IS_COMPILED, Input, Result, Settle, rows_of, run_undisturbed, sizes
from tests.simulation.seeds import same_outputs, same_rows
from tests.simulation.world import NAMES, START, World

DRIP = {
    "id": "drip",
    "triggers": [{"event": "signup"}],
    "steps": [{"do": "wait", "for": "1m"}, {"do": "send_email"}],
}


def event(id, workspace="w", type="signup", **more):
    return orjson.dumps({"id": id, "workspace": workspace, "type": type, "source": "user", "subject": id, **more})


def run_in_batches(script, chance):
    store, outputs, facts = MemoryStore(), [], []
    engine = Engine(store)
    for call in script:
        call.apply(engine)
        if chance.random() < 0.1 or call is script[-1]:
            batch = engine.seal()
            store.write(batch.changes)
            engine.written(batch)
            outputs += batch.outputs
            facts += batch.facts
    return Result(outputs, facts, rows_of(store))


def faults_and_the_rest(outputs):
    faults = [each for each in outputs if each[0] == DEAD_LETTERS and each[3] == "internal_error"]
    return [orjson.loads(each[2]) for each in faults], [each for each in outputs if each not in faults]


@pytest.fixture
def poisoned_events(monkeypatch):
    """An event whose id is `poison` fails once it has had all its effects."""
    if IS_COMPILED:
        pytest.skip("a compiled call can't be patched")
    arrive = arrivals.arrive

    def arrive_and_fail(ws, sent, *rest):
        done = arrive(ws, sent, *rest)
        if sent.id == "poison":
            raise ZeroDivisionError
        return done

    monkeypatch.setattr(arrivals, "arrive", arrive_and_fail)


@pytest.fixture
def poisoned_commands(monkeypatch):
    def failing(handler):
        def carry_out_and_fail(ws, given, command, at):
            if command.id != "poison":
                return handler(ws, given, command, at)
            with suppress(Rejection):
                handler(ws, given, command, at)
            raise ZeroDivisionError

        return carry_out_and_fail

    for type, command in catalog.COMMANDS.items():
        monkeypatch.setitem(catalog.COMMANDS, type, command._replace(carry_out=failing(command.carry_out)))


@pytest.mark.parametrize("type", ["record.created", "record.archived"])
def test_a_faulty_event_changes_nothing_but_the_dead_letters(type, poisoned_events):
    for seed in range(10):
        check_is_undone(seed, "regular", event("poison", NAMES[0], type, subject="r0"))


@pytest.mark.parametrize(
    ("type", "data"),
    [
        ("workflow.publish", {"definition": {**DRIP, "id": "a"}}),
        ("workflow.delete", {"workflow": "a"}),
        ("workflow.start", {"workflow": "b", "subjects": ["r0", "r1"]}),
        ("policy.set", {"policy": {"breaker": False}}),
    ],
)
def test_a_faulty_command_changes_nothing_but_the_dead_letters(type, data, poisoned_commands):
    for seed in range(10, 15):
        check_is_undone(seed, "commands", event("poison", NAMES[0], type, data=data))


def check_is_undone(seed, lane, poison):
    """Puts the input at a random place in a random script."""
    print(f"seed {seed}")
    chance = random.Random(seed)
    world = World(chance, orderly=True)
    expected = world.play()
    script = world.script
    place = chance.choice([n + 1 for n, call in enumerate(script) if isinstance(call, Settle)])
    script.insert(place, Input(NAMES[0], lane, 9999, script[place - 1].until, poison))

    found = run_in_batches(script, chance)

    (fault,), outputs = faults_and_the_rest(found.outputs)
    assert fault["data"]["origin"]["offset"] == 9999
    same_outputs(expected.outputs, outputs, "after a fault")
    same_outputs(expected.facts, found.facts, "among the facts")
    same_rows(expected.rows, found.rows, "after a fault")


def signups(*ids):
    publish = event("publish", type="workflow.publish", data={"definition": DRIP})
    inputs = [Input("w", "regular", n, START + n, event(id)) for n, id in enumerate(ids)]
    return [Input("w", "commands", 0, START, publish), *inputs]


def emailed(outputs):
    return [orjson.loads(value)["subject"] for _, _, value, label in outputs if label == "send_email"]


@pytest.mark.parametrize("slice_units", [1, 500])
@pytest.mark.parametrize("fired_by", ["a slice", "an input"])
def test_a_faulty_timer_is_given_up_and_its_neighbours_fire(monkeypatch, fired_by, slice_units):
    wake, woken = handlers.ON_TIMER["wake"], []

    def wake_and_fail_the_second(ws, about):
        wake(ws, about)
        if about not in woken:
            woken.append(about)
        if woken.index(about) == 1:
            raise ZeroDivisionError

    monkeypatch.setitem(handlers.ON_TIMER, "wake", wake_and_fail_the_second)
    later = [Input("w", "regular", 3, START + 70_000, event("dan"))] if fired_by == "an input" else []
    with sizes(SLICE_UNITS=slice_units):
        found = run_undisturbed([*signups("ann", "bob", "cyd"), *later, Settle(START + 200_000)])

    (fault,), outputs = faults_and_the_rest(found.outputs)
    assert fault["workspace"] == "w" and "ZeroDivisionError" in fault["data"]["detail"]
    assert emailed(outputs) == ["ann", "cyd", *(["dan"] if later else [])]


def test_a_faulty_input_that_waited_in_the_inbox_is_given_up_in_its_turn(poisoned_events):
    late = [Input("w", "regular", 9 + n, START + 70_000, event(id)) for n, id in enumerate(("poison", "zoe"))]
    early = [f"r{n}" for n in range(8)]
    with sizes(SLICE_UNITS=1, CATCH_UP_UNITS=1):
        found = run_undisturbed([*signups(*early), *late, Settle(START + 200_000)])

    (fault,), outputs = faults_and_the_rest(found.outputs)
    assert "row" in fault["data"]["origin"]
    assert emailed(outputs) == [*early, "zoe"]
