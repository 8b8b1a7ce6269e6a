import json
import subprocess
import sys
from datetime import datetime

import pytest

from flowbrake.client import Event, Step, messages
from flowbrake.processors.model import limits
from tests.support.engine import check_event

EVENT = {"workspace": "acme", "type": "record.created", "source": "user:ann", "subject": "deal:42"}
STEP = {
    "id": "s1",
    "type": "step.update_field",
    "source": "automation:score",
    "workspace": "acme",
    "subject": "deal:42",
    "time": "2026-01-05T09:00:00Z",
    "cause": "opaque",
    "priority": "low",
    "conversation": "chat:7",
    "party": "bo@example.com",
    "data": {
        "execution": "x1",
        "seq": 1,
        "workflow": "score",
        "version": 1,
        "step": "update_field-1",
        "event": "e1",
        "cascade": "c1",
        "params": {"field": "score", "value": 5},
    },
}


def test_importing_the_client_loads_none_of_the_engine():
    program = "import sys, flowbrake.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "flowbrake" in loaded
    assert loaded.isdisjoint({"flowbrake.state", "flowbrake.processors", "flowbrake.streams", "faust", "rocksdict"})


def test_the_limits_are_the_engines():
    assert (messages.MAX_INPUT_BYTES, messages.MAX_ID_LENGTH) == (limits.MAX_INPUT_BYTES, limits.MAX_ID_LENGTH)


def test_a_mutation_carries_the_lineage_of_its_step():
    mutation = json.loads(Step.from_json(STEP).mutation("field.changed", {"field": "score", "new": 5}).encode())
    check_event(mutation)
    carried = ("workspace", "subject", "source", "cause", "priority", "conversation", "party")
    assert {name: mutation[name] for name in carried} == {name: STEP[name] for name in carried}
    assert (mutation["type"], mutation["data"]) == ("field.changed", {"field": "score", "new": 5})


def test_a_redelivered_step_reports_under_the_same_id():
    first, again = (Step.from_json(STEP).mutation("field.changed", {"field": "a", "old": old}) for old in (1, 5))
    assert first.id == again.id


def test_a_step_redelivered_after_an_upgrade_reports_under_the_same_id():
    assert (
        Step.from_json(STEP).mutation("field.changed", {"field": "größe"}).id == "b6c18bc8-b1c9-59ea-a916-19c18c723f01"
    )


def test_different_changes_get_different_ids():
    step, other = Step.from_json(STEP), Step.from_json({**STEP, "id": "s2"})
    mutations = [
        step.mutation("field.changed", {"field": "a"}),
        other.mutation("field.changed", {"field": "a"}),
        step.mutation("field.changed", {"field": "b"}),
        step.mutation("field.changed", {"field": "a"}, subject="deal:43"),
        step.mutation("field.changed", {"field": "a"}, id="second"),
        step.mutation("tag.added", {"tag": "a"}),
        step.mutation("tag.added", {"tag": "b"}),
        step.mutation("tag.removed", {"tag": "b"}),
    ]
    assert len({mutation.id for mutation in mutations}) == len(mutations)


def test_what_a_later_version_adds_is_ignored():
    assert Step.from_json({**STEP, "new": 1, "data": {**STEP["data"], "new": 1}}) == Step.from_json(STEP)
    assert Step.from_json({"type": "something.new"}) is None


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"workspace": ""}, "workspace"),
        ({"source": None}, "source"),
        ({"type": 5}, "type"),
        ({"subject": None}, "subject"),
        ({"id": "x" * 257}, "id is longer"),
        ({"priority": "high"}, "priority"),
        ({"time": datetime(2026, 1, 5)}, "time zone"),
        ({"data": {"text": "x" * limits.MAX_INPUT_BYTES}}, "limit"),
    ],
)
def test_an_event_that_would_be_a_dead_letter_is_refused_by_name(wrong, named):
    with pytest.raises(ValueError, match=named):
        Event(**EVENT | wrong).encode()


@pytest.mark.parametrize(
    "unusual",
    [
        {"subject": 42},
        {"subject": None, "conversation": "chat:7"},
        {"party": ""},
        {"source": "automation:" + "w" * limits.MAX_ID_LENGTH},
    ],
)
def test_what_the_engine_accepts_the_client_accepts(unusual):
    encoded = json.loads(Event(**EVENT | unusual).encode())
    check_event(encoded)
    assert {name: encoded.get(name) for name in unusual} == unusual
