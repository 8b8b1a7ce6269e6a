"""No input makes a row or an output that Kafka would refuse, or takes memory out of proportion to its size."""

import orjson
import pytest

from flowbrake.processors.model.limits import MAX_INPUT_BYTES
from tests.support.hostile import bystander_unharmed, command, event, reasons, rule

pytestmark = pytest.mark.timeout(60)

BIG_TEXT = "x" * (MAX_INPUT_BYTES - 1000)
SWELLING = orjson.Fragment(b"[" + b"1e15," * 100_000 + b"0]")  # four times as long once it is written out again


@pytest.fixture
def tenants():
    with bystander_unharmed() as tenants:
        yield tenants


@pytest.mark.parametrize(
    "step",
    [
        {"do": "notify", "text": "{{ big }}" * 2},
        {"do": "notify", "text": "{{ big }}" * 50_000},
        {"do": "notify", "list": ["{{ event.data }}"] * 20_000},
        {"do": "notify", "text": "".join(f"{{{{ list.{'0' * zeros} }}}}" for zeros in range(1, 10)) * 2000},
    ],
    ids=["twice", "in text", "in a list", "by many names"],
)
def test_a_template_that_would_blow_up_fails_its_execution(tenants, step):
    tenants.install("w", rule("a", step))
    data = {"list": [BIG_TEXT]} if "list.0" in str(step) else {"big": BIG_TEXT}
    assert reasons(tenants.send(event(data=data))) == ["too_large"]


def test_filled_in_text_is_never_filled_again(tenants):
    tenants.install("w", rule("a", {"do": "notify", "text": "<{{ text }}>"}))
    step, _ = tenants.send(event(data={"text": "{{ text }}{{ text }}"}))
    assert step["data"]["params"]["text"] == "<{{ text }}{{ text }}>"


@pytest.mark.parametrize(
    "workflow",
    [
        rule("a", {"do": "notify", "value": "{{ big }}"}),
        rule("a", {"do": "wait", "for": "1h"}),
        rule("a", {"do": "start_workflow", "workflow": "a"}),
        rule("a", guards={"debounce": "1m"}),
        rule("a", {"do": "notify"}, guards={"hourly_caps": {"notification": 0}}),
    ],
    ids=["step", "wait", "child", "debounce", "hold"],
)
def test_data_that_swells_when_stored_fails_its_execution(tenants, workflow):
    tenants.install("w", workflow)
    assert reasons(tenants.send(event(data={"big": SWELLING})))[-1] == "too_large"


@pytest.mark.parametrize(
    "sent",
    [
        command("workflow.publish", definition=rule("b", {"do": "notify", "big": SWELLING})),
        command("policy.set", policy={"dedup": SWELLING}),
        command("workflow.start", workflow="a", subjects=["r"], data={"big": SWELLING}),
        command("workflow.start", workflow="a", subjects=list(range(10_001))),
        command("workflow.publish", definition=rule("b", *[{"do": "stop"}] * 30_000)),
        command("workflow.publish", definition=rule("b", **{f"key{n}": 0 for n in range(30_000)})),
    ],
    ids=["definition", "policy", "bulk data", "subjects", "steps", "unknown keys"],
)
def test_a_command_past_a_limit_is_rejected(tenants, sent):
    tenants.install("w", rule("a"))
    assert [each["type"] for each in tenants.send(sent)] == ["command.rejected"]


def test_an_input_past_the_size_limit_is_a_small_dead_letter(tenants):
    assert reasons(tenants.send(b"[" * 20_000_000)) == ["too_large"]


def test_saved_answers_cannot_grow_an_execution_past_a_row(tenants):
    questions = [{"do": "ask_question", "text": "?", "save_as": name} for name in "abc"]
    tenants.install("w", rule("a", *questions))
    tenants.send(event(conversation="c"))
    answers = [event("message.received", conversation="c", data={"text": BIG_TEXT}) for _ in range(2)]
    assert [reasons(tenants.send(each)) for each in answers] == [[None], ["too_large"]]


@pytest.mark.parametrize("letter", ["x", "\0", "😀"])
@pytest.mark.parametrize("do", ["trigger_workflow", "start_workflow"])
def test_the_longest_ids_in_the_longest_run_fit_in_a_log_entry(tenants, letter, do):
    def name(number):
        return f"{number:03}" + letter * 253

    steps = [{"id": name(n), "do": do, "workflow": name(999)} for n in range(100)]
    laps = [{"do": "jump_to", "step": name(0)}] * 10
    tenants.install(name(0), rule(name(1), *steps, *laps), policy={"max_steps": False})
    outputs = tenants.send(event(workspace=name(0), id=name(2), subject=name(3), conversation=name(4), party=name(5)))
    assert reasons(outputs) == ["too_large"]
