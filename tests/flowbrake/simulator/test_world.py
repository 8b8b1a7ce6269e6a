import orjson
import pytest

from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.processors.model.clock import parse_time
from flowbrake.simulator import read_scenario, simulate
from flowbrake.simulator.world import World

START = parse_time("2026-01-05T09:00:00Z")
PLACE = {"workspace": "demo", "subject": "deal:1", "conversation": "c1", "party": "kim"}


def world_of(**scenario):
    return World(read_scenario({"workflows": []} | scenario))


def step(do, **params):
    return PLACE | {
        "type": f"step.{do}",
        "source": "automation:a",
        "cause": "C",
        "data": {"execution": "x", "params": params},
    }


def drain(world):
    return [world.pop().document for _ in iter(lambda: world.next_at, None)]


def test_a_timeline_event_is_numbered_and_filled_in():
    written = {"type": "t", "subject": "r{n}", "data": {"list": ["{n}"]}}
    first, second = drain(world_of(timeline=[{"at": "1m", "event": written, "repeat": 2, "every": "1s"}]))
    assert first.pop("id") != second.pop("id")
    assert second == {
        "type": "t",
        "subject": "r2",
        "data": {"list": ["2"]},
        "workspace": "demo",
        "source": "user",
        "time": "2026-01-05T09:01:01Z",
    }


def test_a_commands_flat_arguments_become_its_data():
    written = {"type": "workflow.start", "source": "user:ann", "workflow": "a", "subject": "r1", "data": {"k": 1}}
    [command] = drain(world_of(timeline=[{"at": 0, "command": written}]))
    assert (command["source"], command["data"]) == ("user:ann", {"workflow": "a", "subject": "r1", "data": {"k": 1}})
    assert "subject" not in command


def test_one_instant_has_the_timeline_in_written_order_then_each_steps_mirror_and_reactions():
    world = world_of(
        timeline=[
            {"at": 0, "event": {"type": "first{n}"}, "repeat": 2, "every": "1s"},
            {"at": "1s", "event": {"type": "second"}},
        ],
        world={"reactions": [{"step": "notify", "after": "1s", "copies": 2, "event": {"type": "reaction{n}"}}]},
    )
    world.answer(step("notify"), START)
    world.answer(step("send_email"), START)
    world.answer(step("notify"), START)
    assert [each["type"] for each in drain(world)] == [
        *("first1", "first2", "second"),
        *("notification.sent", "reaction1", "reaction2", "email.sent"),
        *("notification.sent", "reaction3", "reaction4"),
    ]


@pytest.mark.parametrize(
    ("mode", "lineage"),
    [
        ("tagged", [("automation:a", "C")]),
        ("tag_only", [("automation:a", None)]),
        ("untagged", [("api:sync", None)]),
        ("off", []),
        (False, []),
    ],
)
def test_the_mirror_carries_what_its_mode_says(mode, lineage):
    world = world_of(world={"mirror": mode})
    world.answer(step("ask_question", text="?"), START)
    answers = drain(world)
    assert [(each["source"], each.get("cause")) for each in answers] == lineage
    assert all(each.items() >= (PLACE | {"type": "message.sent"}).items() for each in answers)


def test_webhooks_and_custom_steps_get_no_answer_and_each_created_record_is_new():
    world = world_of()
    for do in ("webhook", "custom", "create_record", "create_record"):
        world.answer(step(do), START)
    first, second = drain(world)
    assert len({first["subject"], second["subject"], PLACE["subject"]}) == 3


def test_old_is_the_last_value_reported_for_that_field():
    world = world_of()
    for field, value in (("stage", "won"), ("owner", "ann"), ("stage", "lost")):
        world.answer(step("update_field", field=field, value=value), START)
    assert [each["data"]["old"] for each in drain(world)] == [None, None, "won"]


def test_a_reaction_takes_from_the_step_only_what_it_does_not_give():
    reactions = [
        {"step": "webhook", "event": {"type": "t", "party": "lou"}},
        {"step": "webhook", "keep_cause": True, "event": {"type": "t"}},
    ]
    world = world_of(world={"reactions": reactions})
    world.answer(step("webhook"), START)
    own, keeping = drain(world)
    assert own.items() >= (PLACE | {"party": "lou", "source": "api:outside"}).items()
    assert (own.get("cause"), keeping["cause"]) == (None, "C")


def delays(after, **world):
    """Of 20 copies for each of two steps."""
    outputs = []
    scenario = {
        "workflows": [
            {"id": "ask", "triggers": [{"event": "go"}], "steps": [{"do": "notify"}, {"do": "notify"}]},
            {"id": "hear", "triggers": [{"event": "reply"}], "steps": [{"do": "log_activity"}]},
        ],
        "world": world
        | {
            "reactions": [
                {"step": "notify", "after": after, "copies": 20, "event": {"type": "reply", "subject": "{n}"}}
            ]
        },
        "timeline": [{"event": {"type": "go", "subject": "r"}}],
    }
    simulate(scenario, on_output=outputs.append)
    return [
        parse_time(orjson.loads(value)["time"]) - START for _, _, value, label in outputs if label == "log_activity"
    ]


def test_each_event_draws_its_own_delay_from_a_range():
    drawn = delays(["2m", "10m"])
    assert len(set(drawn)) == 40
    assert 120_000 <= min(drawn) < 240_000 and 480_000 < max(drawn) <= 600_000
    assert delays(["2m", "2m"]) == delays("2m") == [120_000] * 40


def test_the_draws_follow_the_seed():
    assert delays(["2m", "10m"], seed=7) == delays({"min": "2m", "max": "10m"}, seed=7) != delays(["2m", "10m"])


@pytest.mark.parametrize("after", [["10m", "2m"], ["2m"], [1, 2, 3], {"min": "2m"}, {"min": 1, "max": 2, "mean": 1}])
def test_a_bad_range_is_refused_with_an_example(after):
    with pytest.raises(InvalidDefinition, match=r"reactions\[0\].after: a range has .*\[2m, 10m\]"):
        delays(after)
