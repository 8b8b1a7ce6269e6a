"""Each fixed limit: what is just within it works, and what is just past it is refused with its cause."""

import orjson
import pytest

from tests.support.engine import KIB, Driver, ask, branch, flow, refusal, say

NOTIFY = {"do": "notify"}


def nested(levels, wrap, core):
    return nested(levels - 1, wrap, wrap(core)) if levels else core


def test_an_input_of_512_kib():
    event = orjson.dumps({"id": 1, "workspace": "acme", "type": "ping", "source": "user", "subject": "r"})
    acme = Driver(flow())
    assert acme.raw(event.ljust(512 * KIB + 1)).dead_letter["reason"] == "too_large"
    assert acme.raw(event.ljust(512 * KIB)).state == "completed"


@pytest.mark.parametrize("wrap", [lambda inner: [inner], lambda inner: {"a": inner}])
def test_an_input_64_levels_deep(wrap):
    acme = Driver(flow(say("{{ a }}")))
    assert acme.ping(data={"a": nested(63, wrap, 1)}).dead_letter["reason"] == "too_deep"
    assert acme.ping(data={"a": nested(62, wrap, 1)}).texts == [nested(62, wrap, 1)]


@pytest.mark.parametrize("name", ["id", "workspace", "subject", "conversation", "party"])
def test_an_id_of_256_characters(name):
    acme = Driver(flow())
    acme.install("é" * 256, flow())
    assert acme.ping(**{name: "é" * 257}).dead_letter["reason"] == "too_long"
    assert acme.ping(**{name: "é" * 256}).state == "completed"


def test_the_tag_of_a_workflow_with_the_longest_id_can_come_back():
    assert "256" in refusal(flow(id="w" * 257))
    acme = Driver(flow("notify", id="w" * 256))
    assert acme.ping(source=acme.ping().step["source"]).state == "skipped/self_trigger"


def test_200_steps_including_branches_and_their_lists():
    assert refusal(flow(branch({}, [NOTIFY] * 100, [NOTIFY] * 99))) is None
    assert "200" in refusal(flow(branch({}, [NOTIFY] * 100, [NOTIFY] * 100)))


def test_steps_nested_10_deep():
    assert refusal(flow(nested(10, lambda inner: branch({}, [inner]), NOTIFY))) is None
    assert "10 deep" in refusal(flow(nested(11, lambda inner: branch({}, [inner]), NOTIFY)))


def test_1000_workflows_which_can_still_be_edited():
    acme = Driver(*(flow(id=f"w{n}") for n in range(999)))
    answers = [acme.publish(each).answer for each in (flow(id="last"), flow(id="more"), flow("notify", id="last"))]
    assert answers == ["accepted", "too_many_workflows", "accepted"]


def test_a_bulk_start_of_10000_subjects():
    acme = Driver(flow())
    for count, answer in [(10_001, "bad_arguments"), (10_000, "accepted")]:
        assert acme.command("workflow.start", workflow="w", subjects=list(range(count)), finish=False).answer == answer


@pytest.mark.parametrize("letter", ["x", "é", '"'])
@pytest.mark.parametrize(("size", "state", "steps"), [(255, "completed", 3), (257, "failed/too_large", 1)])
def test_768_kib_of_filled_in_parameters(letter, size, state, steps):
    text = letter * (size * KIB // (len(orjson.dumps(letter)) - 2))
    said = Driver(flow("notify", say("{{ a }}" * 3), "notify")).ping(data={"a": text})
    assert (said.state, len(said.steps)) == (state, steps)


@pytest.mark.parametrize(("size", "state"), [(380, "waiting"), (385, "failed/too_large")])
def test_768_kib_of_stored_state(size, state):
    acme = Driver(flow(ask(save_as="first"), ask()))
    large = {"text": "x" * size * KIB}
    acme.ping(conversation="c", data=large)
    assert acme.send("message.received", conversation="c", data=large).state == state
    assert bool(acme.send("message.received", conversation="c")) == (state == "waiting")
