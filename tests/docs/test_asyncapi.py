"""docs/asyncapi.yaml against what the engine really takes and says, and the lists of reasons in docs/hosts.md."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from flowbrake.client import Event, Step
from flowbrake.processors.commands.catalog import COMMAND_TYPES
from flowbrake.processors.engine import Engine
from flowbrake.processors.language import ACTIONS
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Feed
from flowbrake.state.memory import MemoryStore

ROOT = Path(__file__).parents[2]
DOCUMENT = YAML(typ="safe").load(ROOT / "docs/asyncapi.yaml")

EVERY_ACTION = [
    {"do": "send_message", "text": "Hello"},
    {"do": "ai_reply"},
    {"do": "send_email"},
    {"do": "notify"},
    {"do": "webhook", "url": "https://example.com/hook"},
    {"do": "update_field", "field": "stage", "value": "won"},
    {"do": "add_tag", "tag": "a"},
    {"do": "remove_tag", "tag": "b"},
    {"do": "create_record"},
    {"do": "log_activity"},
    {"do": "custom", "name": "anything"},
    {"do": "trigger_workflow", "workflow": "target"},
    {"do": "trigger_workflow", "workflow": "missing"},
    {"do": "ask_question", "text": "Yes?", "save_as": "answer"},
]


def resolve(node):
    if isinstance(node, list):
        return [resolve(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" not in node:
        return {key: resolve(value) for key, value in node.items()}
    target = DOCUMENT
    for name in node["$ref"].split("/")[1:]:
        target = target[name]
    return resolve(target)


PAYLOADS = {
    channel["address"]: [message["payload"] for message in channel["messages"].values()]
    for channel in resolve(DOCUMENT["channels"]).values()
}
SENT = {each["channel"]["address"] for each in resolve(DOCUMENT["operations"]).values() if each["action"] == "send"}


def properties(schema):
    inherited = {name: each for base in schema.get("allOf", []) for name, each in properties(base).items()}
    return inherited | schema.get("properties", {})


def undocumented(schema, value):
    """The schemas stay open for later versions, so validation alone would let a new field pass."""
    if isinstance(value, list) and "items" in schema:
        for item in value:
            yield from undocumented(schema["items"], item)
    elif isinstance(value, dict) and (known := properties(schema)):
        for name, item in value.items():
            yield from undocumented(known[name], item) if name in known else [name]


class Traffic:
    """An engine, and every message in or out of it, as (topic, event)."""

    def __init__(self):
        self.engine, self.now, self.messages = Engine(MemoryStore()), 1_767_603_600_000, []

    def send(self, topic, value, after=1):
        self.now += after
        list(self.engine.settle(self.now))
        lane = {"commands": "commands", "mutations": "regular", "mutations-bulk": "low"}[topic]
        self.engine.handle(Feed(lane, {"topic": topic, "partition": 0}), len(self.messages), self.now, value)
        list(self.engine.settle(self.now))
        self.messages += [(topic, json.loads(value)) for topic, _, value, _ in self.engine.take_outputs()]

    def event(self, workspace, subject, topic="mutations", after=1, **attributes):
        value = Event(workspace=workspace, type="go", source="contact", subject=subject, **attributes).encode()
        self.messages.append((topic, json.loads(value)))
        self.send(topic, value, after)

    def command(self, workspace, type, **data):
        command = {"id": len(self.messages), "workspace": workspace, "type": type, "source": "user:ann", "data": data}
        self.messages.append(("commands", command))
        self.send("commands", json.dumps(command).encode())

    def workspace(self, name, steps, **policy):
        self.command(name, "policy.set", policy=policy)
        self.command(name, "workflow.publish", definition={"id": "flow", "triggers": [{"event": "go"}], "steps": steps})


@pytest.fixture(scope="module")
def messages():
    traffic = Traffic()
    traffic.workspace("steps", EVERY_ACTION)
    traffic.command("steps", "workflow.publish", definition={"id": "target", "steps": [{"do": "notify"}]})
    traffic.event("steps", "asked", conversation="chat:1", party="bo@example.com")
    traffic.event("steps", "asked")
    traffic.event("steps", "imported", "mutations-bulk", conversation="chat:2")
    traffic.command("steps", "workflow.start", workflow="flow", subject="has-no-conversation")
    traffic.command("steps", "execution.cancel", workflow="flow")
    traffic.command("steps", "workflow.pause", workflow="flow")
    traffic.command("steps", "workflow.delete", workflow="flow")
    traffic.command("steps", "execution.restart", workflow="flow")

    mail = [{"do": "send_email"}]
    traffic.workspace("cap", mail, hourly_caps={"email": 1}, max_held=1)
    traffic.workspace("breaker", mail, breaker={"limit": 2})
    traffic.workspace("budget", mail * 2, max_steps=1)
    for workspace in ("cap", "breaker", "budget"):
        for record in "abc":
            traffic.event(workspace, record)
    traffic.command("cap", "workflow.resume", workflow="flow", hourly_caps={"email": 5})
    traffic.command("breaker", "breaker.reset")

    # The other side answers each email two minutes later: it falls silent with us, and comes back with us.
    traffic.workspace("loop", mail, ping_pong={"limit": 2})
    for lap, minutes in enumerate((2, 2, 2, 12)):
        traffic.event("loop", f"ticket:{lap}", after=minutes * MINUTE, party="robot@example.com")

    traffic.send("mutations", b"not json")
    traffic.send("mutations", b'{"workspace": "steps"}')
    return traffic.messages


def test_each_real_message_fits_one_schema_of_its_topic_and_has_no_other_field(messages):
    for topic, message in messages:
        fitting = [schema for schema in PAYLOADS[topic] if Draft7Validator(schema).is_valid(message)]
        assert len(fitting) == 1, (topic, message)
        assert not list(undocumented(fitting[0], message)), message


def test_every_topic_and_every_documented_type_was_seen(messages):
    assert {topic for topic, _ in messages} == PAYLOADS.keys()
    for topic in SENT:
        documented = {type for schema in PAYLOADS[topic] for type in schema["properties"]["type"]["enum"]}
        assert {message["type"] for seen_on, message in messages if seen_on == topic} == documented


def test_no_topic_command_or_action_is_left_out():
    topics = YAML(typ="safe").load(ROOT / "topics.yaml")
    internal = {"state-changelog", "workspace-facts", *(name for name in topics if "forwards" in topics[name])}
    assert PAYLOADS.keys() == topics.keys() - internal
    assert set(PAYLOADS["commands"][0]["properties"]["type"]["enum"]) == COMMAND_TYPES
    assert set(PAYLOADS["step-executions"][0]["properties"]["type"]["enum"]) == {f"step.{do}" for do in ACTIONS}


def test_the_client_reads_every_kind_of_step(messages):
    steps = [message for topic, message in messages if topic.startswith("step-executions")]
    assert {Step.from_json(step).do for step in steps} == ACTIONS.keys()


@pytest.mark.parametrize(
    ("heading", "raised"),
    [
        ("Dead letters", r'(?:BadInput\(|Refusal\(|\.reject\(.*?)\s*"(\w+)",'),
        ("Rejected commands", r'(?:Rejection\(|answer\(ws, command,)\s*"(\w+)",'),
    ],
    ids=["dead letters", "rejections"],
)
def test_the_page_for_hosts_lists_just_the_reasons_in_the_code(heading, raised):
    files = [file for package in ("processors", "streams", "flowbrake") for file in (ROOT / package).rglob("*.py")]
    in_code = {reason for file in files for reason in re.findall(raised, file.read_text())}
    section = (ROOT / "docs/hosts.md").read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == in_code
