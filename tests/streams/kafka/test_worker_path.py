"""The whole path, through one worker that these tests share. Each has a workspace of its own."""

import base64
import json
import random
import subprocess
import time
from collections import Counter

import psutil
import pytest
from aiokafka.partitioner import DefaultPartitioner
from cloudevents.core.bindings.kafka import KafkaMessage, from_kafka_event
from confluent_kafka import ConsumerGroupTopicPartitions

from tests.support.fetches import send_with_header_name
from tests.support.workers import (
    FLOWBRAKE,
    NO_VOLUME_LIMITS,
    NOTIFY,
    Installation,
    event,
    eventually,
    workflow,
    workspace_on,
)

OUTPUTS = ["step-executions", "step-executions-bulk", "execution-log", "notifications", "dead-letters"]


@pytest.fixture(scope="module")
def kafka(broker, tmp_path_factory):
    with Installation(broker, tmp_path_factory.mktemp("path")) as installation:
        installation.worker()
        yield installation


@pytest.fixture
def workspace(request):
    """It belongs to partition 0."""
    return workspace_on(0, stem=request.node.name)


def outputs(kafka, workspace, count, topic="step-executions", kind=""):
    return kafka.reader(topic).wait(count, lambda e: e.get("workspace") == workspace and e["type"].startswith(kind))


def binary(each):
    attributes = {"specversion": "1.0", **{name: value for name, value in each.items() if name != "data"}}
    headers = [(f"ce_{name}", value) for name, value in attributes.items()] + [("content-type", "application/json")]
    return json.dumps(each["data"]).encode(), headers


@pytest.mark.parametrize("partition", [0, 1], ids=["direct", "forwarded"])
def test_all_three_forms_of_input_start_the_workflow(kafka, workspace, partition):
    kafka.publish(workspace, [workflow({"do": "notify", "text": "{{ form }}"})])
    plain, structured, in_headers = (event(form, workspace, data={"form": form}) for form in ("p", "s", "b"))
    value, headers = binary(in_headers)
    kafka.send("mutations", [plain], partition=partition)
    content_type = [("content-type", "application/cloudevents+json")]
    kafka.send("mutations", [{**structured, "specversion": "1.0"}], partition=partition, headers=content_type)
    kafka.send("mutations", [value], partition=partition, headers=headers)

    assert sorted(step["data"]["params"]["text"] for step in outputs(kafka, workspace, 3)) == ["b", "p", "s"]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_every_codec_is_read(kafka, workspace, codec):
    kafka.publish(workspace, [NOTIFY])
    events = [event(n, workspace, data={"filler": "x" * 5000}) for n in range(100)]
    kafka.send("mutations", events, compression_type=codec, linger_ms=50)

    assert sorted(int(step["data"]["event"]) for step in outputs(kafka, workspace, 100)) == list(range(100))


def test_events_with_any_key_or_none_meet_the_same_guards(kafka, workspace):
    kafka.publish(workspace, [NOTIFY])
    for n, (key, partition) in enumerate([(workspace, 0), (None, 1), (b"\xff\x00", 1), ("other", 0)]):
        kafka.send("mutations", [event(n, workspace, subject="deal:1")], key=key, partition=partition)

    entries = outputs(kafka, workspace, 4, "execution-log", "execution.")
    assert Counter(entry["data"]["reason"] for entry in entries) == {None: 1, "dedup": 3}


def test_a_forwarded_event_keeps_its_lane_and_never_passes_the_command_forwarded_before_it(kafka, workspace):
    publish = event("c", workspace, type="workflow.publish", data={"definition": NOTIFY})
    kafka.send("commands", [publish], partition=1)
    kafka.send("mutations-bulk", [event(1, workspace)], partition=1)

    assert outputs(kafka, workspace, 1, "step-executions-bulk")[0]["priority"] == "low"


def test_a_hosts_aborted_transaction_has_no_effect(kafka, workspace):
    kafka.publish(workspace, [NOTIFY])
    transactional = {"transactional_id": kafka.topic("host")}
    host = kafka.producer(**transactional)
    host.init_transactions()
    for name, end in [("aborted", host.abort_transaction), ("committed", host.commit_transaction)]:
        host.begin_transaction()
        kafka.send("mutations", [event(name, workspace)], **transactional)
        end()

    assert [step["data"]["event"] for step in outputs(kafka, workspace, 1)] == ["committed"]


def test_unusable_input_becomes_a_dead_letter_and_its_neighbours_go_on(kafka, workspace):
    kafka.publish(workspace, [NOTIFY])
    large = {"message_max_bytes": 8_000_000, "compression_type": "zstd"}
    oversized = json.dumps(event("big", workspace, data={"text": "x" * 5_000_000})).encode()
    kafka.send("mutations", [b"{not json", None, oversized], partition=1, **large)
    kafka.send("mutations", [event("heavy", workspace)], partition=1, headers=[("pad", b"x" * 5_000_000)], **large)
    kafka.send("mutations", [event("good", workspace)], partition=1)

    assert [step["data"]["event"] for step in outputs(kafka, workspace, 1)] == ["good"]
    letters = kafka.reader("dead-letters").wait(4, lambda letter: letter["data"]["origin"]["partition"] == 1)
    letters = sorted((letter["data"] for letter in letters), key=lambda data: data["origin"]["offset"])
    assert [data["reason"] for data in letters] == ["bad_json", "bad_json", "too_large", "too_large"]
    assert base64.b64decode(letters[0]["bytes"]) == b"{not json"
    assert letters[0]["origin"]["topic"] == kafka.topic("mutations")


def test_a_header_name_that_is_not_utf8_stops_nothing(kafka, workspace):
    kafka.publish(workspace, [NOTIFY])
    for partition in (0, 1):
        value = json.dumps(event(partition, workspace)).encode()
        send_with_header_name(kafka, b"\xff\xfe", workspace.encode(), value, partition=partition)

    assert len(outputs(kafka, workspace, 2)) == 2


def test_big_rows_and_outputs_are_committed_in_batches_that_the_broker_takes(kafka, workspace):
    steps = [{"do": "wait", "for": "1s"}, {"do": "notify", "text": "{{ a }}{{ a }}{{ a }}"}]
    kafka.publish(workspace, [workflow(*steps)])
    noise = random.Random(1).randbytes(240_000).hex()
    data = {"a": noise[:240_000], "b": noise[240_000:]}
    kafka.send("mutations", [event(n, workspace, data=data) for n in range(20)])

    assert {step["data"]["params"]["text"] for step in outputs(kafka, workspace, 20)} == {data["a"] * 3}


def test_the_cloudevents_sdk_reads_every_output_and_each_is_where_its_key_belongs(kafka, workspace):
    kafka.publish(workspace, [NOTIFY], {"hourly_caps": {"notification": 12}})
    kafka.send("mutations-bulk", [event("low", workspace)])
    outputs(kafka, workspace, 1, "step-executions-bulk")
    kafka.send("mutations", [*(event(n, workspace) for n in range(20)), {"workspace": workspace}])

    for topic in [*OUTPUTS, "workspace-facts"]:
        outputs(kafka, workspace, 1, topic)
        reader = kafka.reader(topic)
        for message, expected in zip(reader.messages, reader.events, strict=True):
            read = from_kafka_event(KafkaMessage(dict(message.headers()), message.key(), message.value()))
            assert (read.get_id(), read.get_data()) == (expected["id"], expected["data"])
            if topic.startswith("step"):
                assert message.key().decode() == f"{expected['workspace']}/{expected['subject']}"
            if topic != "workspace-facts":
                assert message.partition() == DefaultPartitioner()(message.key(), [0, 1], [0, 1])


def test_the_worker_gives_the_same_verdicts_as_run(kafka, workspace, tmp_path):
    throttled = {**workflow({"do": "send_email"}, id="mail"), "triggers": [{"event": "tag.added", "throttle": "1h"}]}
    picky = {**workflow({"do": "add_tag", "tag": "big"}, id="picky"), "conditions": {"amount": {"gte": 50}}}
    policy = {"hourly_caps": {"notification": 15}, "dedup": "1h", "burst": False}
    file = tmp_path / "workspace.json"
    file.write_text(json.dumps({"workspace": workspace, "policy": policy, "workflows": [NOTIFY, throttled, picky]}))
    chance = random.Random(7)
    events = [
        event(
            chance.randrange(250),
            workspace,
            type=chance.choice(["record.created", "tag.added", "other"]),
            source=chance.choice(["user:ann", "automation:greet"]),
            subject=f"deal:{chance.randrange(40)}",
            data={"amount": chance.randrange(100), "tag": "x"},
        )
        for _ in range(300)
    ]
    lines = "".join(json.dumps(each) + "\n" for each in events)
    run = subprocess.run([*FLOWBRAKE, "run", file, "-"], input=lines, capture_output=True, text=True, check=True)
    expected = [entry for entry in map(json.loads, run.stdout.splitlines()) if entry["type"].startswith("execution.")]

    assert kafka.flowbrake("publish", file).returncode == 0
    kafka.send("mutations", events)

    def verdicts(entries):
        return [[entry["data"][name] for name in ("event", "workflow", "status", "reason")] for entry in entries]

    assert verdicts(outputs(kafka, workspace, len(expected), "execution-log", "execution.")) == verdicts(expected)
    assert {"duplicate", "dedup", "throttle", "conditions", "rate_cap"} <= {each[3] for each in verdicts(expected)}


def test_publish_prints_the_warnings_and_each_answer(kafka, workspace, tmp_path):
    loop = [workflow({"do": "add_tag", "tag": "x"}, id=name, on="tag.added") for name in ("one", "two")]
    file = tmp_path / "workspace.json"
    file.write_text(json.dumps({"workspace": workspace, "policy": {"dedup": "5s"}, "workflows": loop}))

    result = kafka.flowbrake("publish", file)

    assert result.returncode == 0
    answers = [line.partition(":")[0] for line in result.stdout.splitlines()]
    assert answers == ["accepted  policy", "accepted  workflow one", "accepted  workflow two"]
    assert "warning:" in result.stderr and "loop" in result.stderr


def test_publish_exits_1_when_a_command_is_rejected(kafka, workspace, tmp_path):
    full = [
        event(n, workspace, type="workflow.publish", data={"definition": {**NOTIFY, "id": f"w{n}"}})
        for n in range(1000)
    ]
    kafka.send("commands", full)
    file = tmp_path / "workspace.json"
    file.write_text(json.dumps({"workspace": workspace, "workflows": [NOTIFY]}))

    result = kafka.flowbrake("publish", file)

    assert (result.returncode, result.stdout.partition(":")[0]) == (1, "rejected  workflow greet")


def test_regular_input_passes_a_bulk_backlog_which_still_finishes(kafka, workspace):
    kafka.publish(workspace, [NOTIFY], NO_VOLUME_LIMITS)
    kafka.send("mutations-bulk", [event(n, workspace) for n in range(20_000)], linger_ms=2000, compression_type="lz4")
    kafka.send("mutations", [event("live", workspace)])

    order = [entry["data"]["event"] for entry in outputs(kafka, workspace, 20_001, "execution-log", "execution.")]
    assert order.index("live") < 18_000


def test_metrics_count_what_was_committed_and_name_no_tenant(kafka, workspace):
    worker = kafka.workers[0]
    kafka.publish(workspace, [workflow({"do": "webhook", "url": "https://example.com"})], {"breaker": {"limit": 3}})
    kafka.send("mutations", [event(n, workspace) for n in range(5)])

    eventually(lambda: worker.metric("flowbrake_held_executions", reason="breaker") == 2)
    assert worker.metric("flowbrake_steps_total", kind="webhook") == 3
    assert worker.metric("flowbrake_executions_total", status="held", reason="breaker") == 2
    assert worker.metric("flowbrake_breakers", state="open") == 1
    assert worker.metric("flowbrake_commit_seconds_count") > 0
    text = worker.get("/metrics")[1]
    assert workspace not in text
    assert all(line.startswith(("#", "flowbrake_")) for line in text.splitlines())
    assert [worker.get(path)[0] for path in ("/healthz", "/readyz", "/table/state")] == [200, 200, 404]


def test_the_only_port_that_a_worker_opens_is_the_metrics_port_on_loopback(kafka):
    worker = kafka.workers[0]
    sockets = psutil.Process(worker.process.pid).net_connections()

    assert [tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN] == [("127.0.0.1", worker.port)]


def test_a_timer_fires_on_an_idle_partition_which_then_commits_nothing(new_installation):
    kafka = new_installation(1)
    worker = kafka.worker()
    kafka.publish("acme", [workflow({"do": "wait", "for": "1s"}, {"do": "notify"})])
    kafka.send("mutations", [event(1)])
    kafka.reader("step-executions").wait(1)
    eventually(lambda: worker.metric("flowbrake_steps_total"))

    commits = worker.metric("flowbrake_commit_seconds_count")
    time.sleep(2)
    assert worker.metric("flowbrake_commit_seconds_count") == commits
    (group,) = kafka.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(kafka.connection.group)]).values()
    offsets = {each.topic: each.offset for each in group.result().topic_partitions}
    assert offsets == {kafka.topic("mutations"): 1, kafka.topic("commands"): 1}
