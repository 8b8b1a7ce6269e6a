"""docs/asyncapi.yaml against what the engine really takes and says, and the lists of reasons in docs/hosts.md."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from flowbrake.client import Event, Step
from flowbrake.processors.commands.catalog import COMMAND_TYPES
from flowbrake.processors.commands.held_work import Chosen
from flowbrake.processors.commands.publishing import Publish
from flowbrake.processors.engine import Engine
from flowbrake.processors.language import ACTIONS, NOTICES
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE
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
        attributes = {"type": "go", "source": "contact", **attributes}
        value = Event(workspace=workspace, subject=subject, **attributes).encode()
        self.messages.append((topic, json.loads(value)))
        self.send(topic, value, after)

    def command(self, workspace, type, source="user:ann", **data):
        command = {"id": len(self.messages), "workspace": workspace, "type": type, "source": source, "data": data}
        self.messages.append(("commands", command))
        self.send("commands", json.dumps(command).encode())

    def workspace(self, name, steps, on="go", **policy):
        self.command(name, "policy.set", policy=policy)
        self.command(name, "workflow.publish", definition={"id": "flow", "triggers": [{"event": on}], "steps": steps})


def robot(traffic, workspace, **attributes):
    """It answers each email a minute later, on a new record, until no more come."""
    traffic.workspace(workspace, [{"do": "send_email"}], preset="adaptive")
    is_due = True
    for minute in range(60):
        seen = len(traffic.messages)
        if is_due:
            traffic.event(workspace, f"ticket:{minute}", after=MINUTE, source="api:desk", **attributes)
        else:
            traffic.event("elsewhere", "tick", after=MINUTE)
        is_due = any(topic == "step-executions" for topic, _ in traffic.messages[seen:])


def adaptive_guards(traffic):
    mail = [{"do": "send_email"}]
    robot(traffic, "by-party", party="robot@example.com")
    robot(traffic, "by-source")
    traffic.command("by-party", "held.discard", workflow="flow", reason="loop", party="robot@example.com")

    put_back = [{"do": "update_field", "field": "stage", "value": "won"}]
    traffic.workspace("tug", put_back, "field.changed", preset="adaptive", tug_of_war=1)
    traffic.workspace("repeats", mail, preset="adaptive", repeats={"limit": 1})
    for after in (1, 1, 2 * MINUTE):
        change = {"field": "stage", "old": "won", "new": "open"}
        traffic.event("tug", "deal:1", type="field.changed", source="api:sync", data=change)
        traffic.event("repeats", "deal:1", after=after, source="api:sync")
    traffic.command("tug", "held.release", subject="deal:1", held_before="2030-01-01T00:00:00Z")

    traffic.workspace("old", mail, preset="adaptive", hold_for="2h")
    traffic.event("old", "deal:1", time=datetime(2020, 1, 1, tzinfo=UTC))

    for reason, limit in (
        ("depth", {"max_depth": 1}),
        ("recursion", {"recursion": 1}),
        ("budget", {"cascade_budget": 0}),
    ):
        name = f"chain-{reason}"
        traffic.workspace(name, [{"do": "create_record"}], preset="adaptive", self_trigger="off", **limit)
        traffic.event(name, "deal:1")
        step = next(message for topic, message in reversed(traffic.messages) if topic == "step-executions")
        traffic.event(name, "deal:2", source=step["source"], cause=step["cause"])

    traffic.workspace("flood", mail, preset="adaptive", loop="off", hourly_caps={"email": 5})
    traffic.workspace("peak", mail, preset="adaptive", loop="off")
    for n in range(60):
        traffic.event("flood", f"ticket:{n}", party="noisy@example.com")
        traffic.event("peak", f"ticket:{n}")
    traffic.command("flood", "workflow.resume", workflow="flow", hourly_caps={"email": "auto"})
    traffic.event("peak", "ticket:later", after=DAY + HOUR)


def results_and_records(traffic):
    def report(**result):
        step = next(message for topic, message in reversed(traffic.messages) if topic == "step-executions")
        event = {"id": step["id"], "workspace": "try", "type": "step.result", "source": "api:desk"}
        traffic.messages.append(("mutations", event | {"data": {"step": step["id"], **result}}))
        traffic.send("mutations", json.dumps(traffic.messages[-1][1]).encode())

    hook = {"do": "try", "action": {"do": "webhook", "url": "https://example.com"}, "retries": 4, "backoff": 0}
    traffic.workspace("try", [hook, {"do": "notify"}], remember=["notes"])
    traffic.event("try", "deal:1")
    report(ok=True, value={"plan": "gold"})
    report(ok=False, error="no such team", retry=False)
    traffic.event("try", "deal:2")
    report(ok=False)
    traffic.event("try", "deal:3", after=HOUR, type="record.created", data={"notes": "x" * 9000})
    daily = {"id": "flow", "triggers": [{"schedule": "@daily"}], "steps": [{"do": "notify"}]}
    traffic.command("try", "workflow.publish", definition=daily, retime=True)


def the_operator(traffic):
    traffic.command(
        "", "platform.set", platform={"workspaces": {"tenant": {"ceilings": {"steps_an_hour": {"email": 0}}}}}
    )
    traffic.workspace("tenant", [{"do": "send_email"}])
    trial = {"id": "trial", "status": "shadow", "triggers": [{"event": "go"}], "steps": [{"do": "notify"}]}
    traffic.command("tenant", "workflow.publish", definition=trial)
    traffic.event("tenant", "a")
    traffic.command("tenant", "workflow.delete", workflow="flow", dry_run=True)
    traffic.command("tenant", "workspace.pause", source="operator")
    traffic.command("tenant", "workspace.resume", source="operator")
    traffic.command("tenant", "record.erase", subject="a")
    traffic.command("tenant", "workspace.delete")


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

    traffic.workspace("costly", [{"do": "branch", "if": {"any": [{"list": {"contains": 1}}] * 99}, "then": []}])
    traffic.event("costly", "a", data={"list": [0] * 100_000})

    results_and_records(traffic)
    adaptive_guards(traffic)
    the_operator(traffic)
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
    assert set(PAYLOADS["notifications"][0]["properties"]["type"]["enum"]) == {f"notification.{n}" for n in NOTICES}
    assert DOCUMENT["components"]["schemas"]["HeldWork"]["properties"].keys() == Chosen.model_fields.keys()
    assert DOCUMENT["components"]["schemas"]["Publication"]["properties"].keys() == Publish.model_fields.keys()


def test_the_page_for_hosts_names_every_command_and_notification():
    page = (ROOT / "docs/hosts.md").read_text()
    assert [name for name in sorted(COMMAND_TYPES) if f"`{name}`" not in page] == []
    section = page.partition("### Notifications\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == NOTICES.keys()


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
