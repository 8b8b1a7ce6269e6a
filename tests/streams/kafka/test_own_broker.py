"""On a broker of these tests' own, which has TLS and SASL, compacts at once, and may be killed."""

import asyncio
import json
import os
import shutil
import subprocess
import time

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition

from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from tests.support.broker import PASSWORD, USER
from tests.support.workers import FLOWBRAKE, NOTIFY, Installation, event, eventually


@pytest.fixture(scope="module")
def cluster(start_cluster):
    with start_cluster(secure=True, settings={"auto.create.topics.enable": "true"}) as cluster:
        yield cluster


@pytest.fixture
def kafka(cluster, tmp_path):
    with Installation(cluster.bootstrap, tmp_path, 1) as installation:
        yield installation
        print(*(worker.log for worker in installation.workers))


def login(mechanism, password=PASSWORD):
    return {"sasl_mechanism": mechanism, "sasl_username": USER, "sasl_password": password}


@pytest.mark.parametrize(
    ("listener", "mechanism"),
    [("MTLS", None), ("SASL", "SCRAM-SHA-256"), ("SASLTLS", "PLAIN"), ("SASLTLS", "SCRAM-SHA-512")],
)
def test_the_whole_path_runs_over_tls_and_sasl_and_logs_no_secret(cluster, kafka, tmp_path, listener, mechanism):
    settings = login(mechanism) if mechanism else {"tls_cert": cluster.client_cert}
    if "TLS" in listener:
        settings["tls_ca"] = cluster.ca
    environment = {**os.environ, **{f"FLOWBRAKE_{name.upper()}": str(value) for name, value in settings.items()}}
    kafka.flags = ["--broker", cluster.address(listener), "--prefix", kafka.prefix]
    file = tmp_path / "workspace.json"
    file.write_text(json.dumps({"workspace": "acme", "workflows": [NOTIFY]}))

    worker = kafka.worker("--log-level", "debug", env=environment)
    assert kafka.flowbrake("publish", file, env=environment).returncode == 0
    kafka.send("mutations", [event(1)])

    assert kafka.reader("step-executions").wait(1)
    assert worker.stop() == 0
    assert PASSWORD not in worker.log


def test_a_failed_connection_names_its_real_cause(cluster):
    def cause(listener, **settings):
        with pytest.raises(KafkaUnusable) as failure:
            asyncio.run(Connection(cluster.address(listener), **settings).check())
        return str(failure.value)

    for mechanism in ("PLAIN", "SCRAM-SHA-512"):
        sentence = cause("SASL", **login(mechanism, "wrong-secret"))
        assert "user name or password" in sentence and "wrong-secret" not in sentence
    assert "isn't trusted" in cause("TLS", tls=True)
    assert "needs TLS or SASL" in cause("TLS")
    assert "needs TLS or SASL" in cause("SASL")
    assert "TLS handshake" in cause("PLAINTEXT", tls=True)
    assert "doesn't use SASL" in cause("PLAINTEXT", **login("PLAIN"))
    assert "--tls-cert" in cause("MTLS", tls_ca=cluster.ca)


def test_looking_for_missing_topics_does_not_make_the_broker_create_them(cluster, kafka, tmp_path):
    command = [*FLOWBRAKE, "worker", "--broker", cluster.bootstrap, "--prefix", "absent.", "--data", tmp_path / "data"]

    assert subprocess.run(command, capture_output=True).returncode == 2
    assert not [name for name in kafka.admin.list_topics().topics if name.startswith("absent.")]


async def read_with_aiokafka(kafka, topic):
    place = TopicPartition(kafka.topic(topic), 0)
    async with AIOKafkaConsumer(**kafka.connection.client_kwargs(), isolation_level="read_committed") as consumer:
        consumer.assign([place])
        consumer.seek(place, 0)
        records, end = [], (await consumer.end_offsets([place]))[place]
        while await consumer.position(place) < end:
            records += (await consumer.getmany(timeout_ms=100)).get(place, [])
        return records


def test_a_stale_folder_is_rebuilt_once_the_tombstones_that_it_missed_are_gone(kafka, tmp_path):
    def changelog():
        return asyncio.run(read_with_aiokafka(kafka, "state-changelog"))

    def answered(kind, **data):
        name = kafka.command("acme", kind, **data)
        kafka.reader("execution-log").wait(1, lambda entry: entry["data"].get("command") == name)

    worker = kafka.worker()
    answered("workflow.publish", definition=NOTIFY)
    worker.stop()
    stale = shutil.copytree(worker.data, tmp_path / "stale")
    worker = kafka.worker(data=worker.data)
    answered("workflow.delete", workflow="greet")
    answered("workflow.publish", definition={**NOTIFY, "id": "other"})
    tombstones = {record.offset for record in changelog() if record.value is None}
    assert tombstones

    eager = {"segment.ms": "100", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0.0"}
    for setting, value in eager.items():
        kafka.configure("state-changelog", setting, value)

    def compacted():
        kafka.send("mutations", [event(0, type="unheard.of")])  # only a write closes a segment
        time.sleep(0.3)
        return not tombstones & {record.offset for record in changelog()}

    eventually(compacted, "the tombstones to go")
    for _ in range(6):  # by then the cleaner has emptied some control batches too
        compacted()
    worker.stop()

    worker = kafka.worker(data=stale)
    kafka.send("mutations", [event(1)])
    kafka.reader("step-executions").wait(1)
    assert [step["data"]["workflow"] for step in kafka.reader("step-executions").settle()] == ["other"]
    assert worker.metric("flowbrake_rebuilds_total") == 1


def test_a_worker_rides_out_a_broker_restart_or_exits_and_is_not_healthy_meanwhile(cluster, kafka, tmp_path):
    patient = kafka.worker("--stall-timeout", 300)
    kafka.publish("acme", [NOTIFY])
    with Installation(cluster.bootstrap, tmp_path, 1) as other:
        impatient = other.worker("--stall-timeout", 8)

        cluster.kill()
        try:
            assert impatient.wait_exit() == 2
            eventually(lambda: patient.get("/healthz")[0] == patient.get("/readyz")[0] == 503)
        finally:
            cluster.start()

    assert "has waited 8 s for Kafka" in impatient.log
    kafka.send("mutations", [event(1)])
    assert kafka.reader("step-executions").wait(1)
    patient.wait_ready()
