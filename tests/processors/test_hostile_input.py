"""No odd, damaged or forged input stops a partition or reaches another workspace."""

import copy
import random
from contextlib import suppress
from itertools import product

import orjson
import pytest

from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.processors.language import check_workspace
from flowbrake.processors.model.clock import format_duration, format_time, parse_duration, parse_time
from flowbrake.processors.model.events import BadInput
from flowbrake.processors.model.limits import DAY, MAX_DURATION
from tests.simulation import workspaces
from tests.support.engine import check_event
from tests.support.hostile import (
    NO_WINDOWS,
    ODD_JSON,
    ODD_TEXT,
    T0,
    bystander_unharmed,
    command,
    event,
    memory_cap,
    reasons,
    rule,
)

pytestmark = pytest.mark.timeout(60)


@pytest.fixture
def tenants():
    with bystander_unharmed() as tenants:
        yield tenants


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, (dict, list)):
            yield from places(item)


def spoiled(chance, document):
    """As JSON, with one value made odd, or moved, or gone."""
    document = copy.deepcopy(document)
    everywhere = list(places(document))
    holder, key = chance.choice(everywhere)
    match chance.randrange(8):
        case 0:
            del holder[key]
        case 1:
            other, other_key = chance.choice(everywhere)
            holder[key] = copy.deepcopy(other[other_key])
        case _:
            holder[key] = orjson.Fragment(chance.choice(ODD_JSON))
    return orjson.dumps(document)


def curious():
    """Workflows that read whatever an event holds, in every way that a definition can."""
    copies = {"do": "update_field", "field": "{{ field }}", "value": "{{ new }}", "text": "{{ event.time }} {{ old }}"}
    tests = [{"new": {name: 1}} for name in ("eq", "ne", "gt", "contains")] + [{"old": {"in": [[], {}, "x"]}}]
    triggers = [{"event": "field.changed", "where": {"field": "stage"}}, {"event": "field.changed", "throttle": "1s"}]
    return [
        rule("copy", copies, {"do": "add_tag", "tag": "{{ new }}", "subject": "{{ old }}"}, triggers=triggers),
        rule(
            "test", {"do": "wait", "until": "{{ new }}", "before": "1h"}, on="field.changed", conditions={"any": tests}
        ),
        rule("ask", {"do": "ask_question", "text": "?", "save_as": "a.b"}, copies, on="field.changed"),
    ]


def changed(**more):
    data = {"field": "stage", "old": "a", "new": "2026-01-06T00:00:00Z", "text": "hi"}
    envelope = {"specversion": "1.0", "time": T0, "conversation": "c", "party": "p", "priority": "regular", "cause": ""}
    return event("field.changed", **{"data": data, **envelope, **more})


def test_every_odd_value_in_every_place_of_an_event(tenants):
    tenants.install("w", *curious(), policy={**NO_WINDOWS, "hourly_caps": False, "breaker": False})
    found = set()
    for number, odd in product(range(len(list(places(changed())))), ODD_JSON):
        document = changed()
        holder, key = list(places(document))[number]
        holder[key] = orjson.Fragment(odd)
        found.update(reasons(tenants.send(document)))
    assert found >= {None, "bad_json", "too_deep", "too_long", "bad_attribute", "missing_attribute", "bad_time"}


@pytest.mark.parametrize("seed", range(3))
def test_damaged_bytes_that_become_a_dead_letter_would_be_refused_at_the_door(tenants, seed):
    chance = random.Random(seed)
    tenants.install("w", *curious())
    for _ in range(400):
        value = bytearray(spoiled(chance, changed() | {"type": chance.choice(workspaces.EVENT_TYPES)}))
        if chance.random() < 0.4:
            start = chance.randrange(len(value))
            value[start : start + chance.choice((0, 1, 9, 10**6))] = chance.randbytes(chance.randrange(3))
        if [each["type"] for each in tenants.send(bytes(value))] == ["dead_letter"]:
            with pytest.raises((BadInput, orjson.JSONDecodeError, orjson.JSONEncodeError)):
                check_event(orjson.loads(value))


def test_odd_headers_of_a_binary_event(tenants):
    tenants.install("w", *curious())
    found = set()
    for name, odd in product(changed().keys() - {"data"}, [None, *ODD_JSON]):
        headers = {f"ce_{key}": str(value).encode() for key, value in changed().items()}
        headers[f"ce_{name}"] = odd and odd.strip(b'"')
        found.update(reasons(tenants.send(b'{"new": 1, "old": "r"}', headers=list(headers.items()))))
    assert found >= {None, "bad_attribute", "too_long", "missing_attribute", "bad_time"}


@pytest.mark.parametrize("seed", range(4))
def test_a_spoiled_definition_or_policy_is_rejected_or_else_runs(tenants, seed):
    chance, answers = random.Random(seed), set()
    for number in range(250):
        name = f"w{number % 25}"
        if chance.random() < 0.75:
            type, data = "workflow.publish", {"definition": workspaces.workflow(chance, chance.choice("ab"))}
        else:
            type, data = "policy.set", {"policy": workspaces.policy(chance)}
        value = spoiled(chance, data)
        outputs = tenants.send(event(type, workspace=name, subject=None, data=orjson.Fragment(value)))
        answers.update(reasons(outputs))
        with suppress(orjson.JSONDecodeError, InvalidDefinition):
            given = orjson.loads(value)
            check_workspace({"workspace": name, "policy": given.get("policy"), "workflows": [given.get("definition")]})
        for type in workspaces.EVENT_TYPES:
            tenants.send(changed(workspace=name) | {"type": type})
    assert answers >= {None, "invalid_definition", "invalid_policy", "too_deep"}
    for name in range(25):  # some of what was accepted loops on purpose
        for id in "ab":
            tenants.send(command("workflow.delete", workflow=id) | {"workspace": f"w{name}"})


def test_every_odd_value_in_every_argument_of_a_command(tenants):
    tenants.install("w", rule("a", {"do": "send_email"}, {"do": "wait", "for": "1h"}))
    commands = [
        ("workflow.start", {"workflow": "a", "subject": "r", "conversation": "c", "data": {}}),
        ("workflow.start", {"workflow": "a", "subjects": ["r"]}),
        ("workflow.resume", {"workflow": "a", "held": "latest", "hourly_caps": {"email": 5}}),
        ("workflow.publish", {"definition": rule("b"), "expected_version": 0}),
        ("execution.cancel", {"workflow": "a", "subject": "r"}),
        ("execution.restart", {"execution": "x"}),
        ("breaker.reset", {"held": "discard", "to": "closed"}),
    ]
    for (type, data), odd in product(commands, ODD_JSON):
        for number in range(len(list(places(data)))):
            holder, key = list(places(arguments := copy.deepcopy(data)))[number]
            holder[key] = orjson.Fragment(odd)
            types = [each["type"] for each in tenants.send(command(type, **arguments))]
            assert sum(type.startswith(("command.", "dead_letter")) for type in types) == 1


def odd_values(chance):
    for text in ODD_JSON:
        with suppress(orjson.JSONDecodeError):
            yield orjson.loads(text)
    yield from (float("nan"), float("inf"), -float("inf"), 10**5000, -(10**5000), "1s" * 200_000, "1" * 400_000 + ":")
    for _ in range(10_000):
        text = list(chance.choice(("2026-01-05T09:00:00.5+01:00", "1h30m", "90", "1.5d", "")))
        for _ in range(chance.randint(1, 3)):
            start = chance.randint(0, len(text))
            text[start : start + chance.randrange(2)] = chance.choice(ODD_TEXT)
        yield "".join(text)


@pytest.mark.parametrize(
    ("parse", "write", "valid"),
    [(parse_duration, format_duration, range(MAX_DURATION + 1)), (parse_time, format_time, range(-(2**46), 2**48))],
    ids=["duration", "time"],
)
@memory_cap()
def test_a_duration_or_a_time_is_refused_in_a_short_sentence_or_survives_being_written(parse, write, valid):
    read = 0
    for value in odd_values(random.Random(0)):
        try:
            number = parse(value)
        except ValueError as error:
            assert len(str(error).encode()) < 500
        else:
            assert type(number) is int and number in valid
            assert parse(write(number)) == number
            read += 1
    assert read > 100


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00Z", "1969-12-31T23:59:59Z", 0, "9999-12-31T23:59:59Z"])
def test_a_far_time_in_an_event_neither_moves_the_clock_nor_opens_a_window(tenants, time):
    tenants.install("w", rule("a", {"do": "notify"}), policy={})
    assert reasons(tenants.send(event()) + tenants.send(event(time=time))) == [None, "dedup"]
    assert tenants.engine.clock == T0


@pytest.mark.parametrize("at", [-62_135_596_800_000, -1, 0, 1])
@pytest.mark.parametrize("clock_has_begun", [False, True])
def test_an_input_that_arrived_long_ago_is_handled_and_then_forgotten(tenants, at, clock_has_begun):
    tenants.install("w", *curious(), rule("daily", {"do": "wait", "until": "09:00"}, on="field.changed"), policy={})
    tenants.engine.tick(T0 * clock_has_begun)
    assert len(reasons(tenants.send(changed(), at=at))) >= 4
    tenants.settle(T0 + 30 * DAY)
    while tenants.engine.sweep(T0 + 30 * DAY):
        pass
    tenants.settle(T0 + 30 * DAY)
    assert {chr(key[0]) for key, _ in tenants.store.scan(b"", b"\xff")} == set("PLYW")


def test_a_cause_that_is_cut_altered_or_from_another_workspace_gives_no_lineage(tenants):
    for name in ("w", "other"):
        tenants.install(name, rule("a", {"do": "notify"}), rule("b", on="pong"))
    cause, foreign = (tenants.send(event(workspace=name))[0]["cause"] for name in ("w", "other"))
    cut = [part for end in range(1, len(cause)) for part in (cause[:end], cause[end:])]
    altered = [cause[:n] + new + cause[n + 1 :] for n, old in enumerate(cause) for new in "0f.٣" if new != old]

    def depth(cause):
        return tenants.send(event("pong", cause=cause))[0]["data"]["depth"]

    assert depth(cause) == 2
    assert {depth(each) for each in (foreign, cause + "\n", cause * 1000, [cause], *cut, *altered)} == {1}


def test_ids_built_to_run_into_each_other_share_no_row(tenants):
    """Each would meet another's window, or be its duplicate, if their keys were joined without care."""
    ids = ["a", "aa", "a:a", "1:a", "a1:a", "1:a1:a", "a/a", "a\0", "a\x7f", "é"]
    for name in ids:
        tenants.install(name, *(rule(id, {"do": "wait", "for": "1h"}, on=f"to {id}") for id in ids), policy={})
    for name, id, other in product(ids, repeat=3):
        sent = {"workspace": name, "type": f"to {id}", "source": id, "id": other, "subject": other}
        (entry,) = tenants.send(sent | {"conversation": other})
        assert (entry["workspace"], entry["type"]) == (name, "execution.waiting")

    for name, id in product(ids, repeat=2):
        canceled = tenants.send(event("record.archived", workspace=name, subject=id))
        assert [(each["workspace"], each["subject"]) for each in canceled] == [(name, id)] * len(ids)
