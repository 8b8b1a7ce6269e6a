"""Topics that an operator has set up with a low message limit, or with one copy."""

import json
import random

import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from tests.support.workers import NO_VOLUME_LIMITS, NOTIFY, event, workflow

QUOTE = workflow({"do": "notify", "text": "{{ text }}"})


@pytest.fixture
def kafka(new_installation):
    return new_installation(1)


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def noisy(name, size):
    return event(name, data={"text": random.Random(name).randbytes(size // 2).hex()})


def last_words(worker):
    assert worker.wait_exit() == 2
    return worker.log.splitlines()[-1]


def test_batches_fit_a_lower_message_limit_and_a_record_that_cannot_is_named(kafka):
    kafka.configure("step-executions", "max.message.bytes", 50_000)
    limit = f"{kafka.topic('step-executions')} has max.message.bytes=50000"
    kafka.publish("acme", [QUOTE], NO_VOLUME_LIMITS)
    kafka.send("mutations", [noisy(n, 5000) for n in range(100)])
    worker = kafka.worker()

    assert len(kafka.reader("step-executions").wait(100, timeout=30)) == 100
    assert limit in worker.log

    kafka.send("mutations", [noisy("large", 200_000)])
    sentence = last_words(worker)
    assert kafka.topic("step-executions") in sentence and "max.message.bytes" in sentence


def test_topics_apply_warns_of_a_low_message_limit_and_publish_names_it(kafka, tmp_path):
    kafka.configure("execution-log", "max.message.bytes", 50_000)
    kafka.configure("commands", "max.message.bytes", 100)
    file = tmp_path / "workspace.json"
    file.write_text(json.dumps({"workspace": "acme", "workflows": [NOTIFY]}))

    applied, published = invoke("topics", "apply", *kafka.flags), invoke("publish", file, *kafka.flags)

    (warning,) = applied.stderr.splitlines()
    assert applied.exit_code == 0 and f"{kafka.topic('execution-log')} has max.message.bytes=50000" in warning
    assert published.exit_code == 2
    assert kafka.topic("commands") in published.stderr and "max.message.bytes" in published.stderr


def test_topics_apply_warns_of_single_copies_on_a_cluster(start_cluster):
    with start_cluster(nodes=2, settings={"default.replication.factor": 1}) as cluster:
        apply = ["topics", "apply", "--broker", cluster.bootstrap, "--partitions", 1]
        single, copied = invoke(*apply), invoke(*apply, "--prefix", "copied.", "--replication", 2)

    assert single.exit_code == 0 and "one copy, on a cluster of 2 brokers" in single.stderr
    assert (copied.exit_code, copied.stderr) == (0, "")
