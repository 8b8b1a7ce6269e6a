"""No input goes unread in silence: not in a topic that has changed, nor behind an open transaction."""

import pytest

from tests.support.fetches import transaction
from tests.support.workers import NOTIFY, event, eventually


@pytest.fixture
def kafka(new_installation):
    return new_installation(1)


def re_create(kafka, topic):
    name = kafka.topic(topic)
    kafka.admin.delete_topics([name])[name].result()
    eventually(lambda: name not in kafka.admin.list_topics().topics)
    kafka.create_topics()


def last_words(worker):
    assert worker.wait_exit() == 2
    return worker.log.splitlines()[-1]


def events_of(steps):
    return [step["data"]["event"] for step in steps]


def test_partitions_added_under_a_worker_stop_it(kafka):
    worker = kafka.worker()
    kafka.grow("mutations-bulk", 2)

    assert f"{kafka.topic('mutations-bulk')} has 2 partitions" in last_words(worker)


def test_a_re_created_input_topic_is_refused_and_then_read_from_its_start(kafka):
    kafka.publish("acme", [NOTIFY])
    kafka.send("mutations", [event("old-0"), event("old-1")])
    worker = kafka.worker()
    kafka.reader("step-executions").wait(2)
    worker.stop()
    re_create(kafka, "mutations")
    kafka.send("mutations", [event(n) for n in range(4)], client_id="new")  # past the old position

    worker = kafka.worker("--skip-lost-input", data=worker.data)
    assert events_of(kafka.reader("step-executions").wait(6, timeout=30)) == ["old-0", "old-1", "0", "1", "2", "3"]
    (letter,) = kafka.reader("dead-letters").wait(1)
    assert letter["data"]["reason"] == "input_lost" and "re-created" in letter["data"]["detail"]
    assert worker.metric("flowbrake_inputs_lost_total", lane="regular")
    worker.stop()

    worker = kafka.worker(data=worker.data)  # the new topic is now the known one
    kafka.send("mutations", [event(4)], client_id="new")
    kafka.reader("step-executions").wait(7)
    worker.stop()
    re_create(kafka, "mutations")
    kafka.send("mutations", [event(n) for n in range(10, 20)], client_id="newer")
    sentence = last_words(kafka.worker(wait=False))
    assert f"{kafka.topic('mutations')} partition 0 was re-created" in sentence and "--skip-lost-input" in sentence


def test_a_topic_that_is_re_created_under_a_worker_stops_it(kafka):
    kafka.publish("acme", [NOTIFY])
    worker = kafka.worker("--skip-lost-input")
    kafka.reader("execution-log").wait(1)
    re_create(kafka, "commands")

    assert f"{kafka.topic('commands')} was re-created" in last_words(worker)
    assert "Input is lost" not in worker.log  # or its next start would skip to the beginning a second time


def test_input_behind_a_hosts_open_transaction_counts_as_lag(kafka):
    worker = kafka.worker()
    kafka.publish("acme", [NOTIFY])
    host = transaction(kafka, "mutations", [event("open")], None)
    kafka.send("mutations", [event(1), event(2)])

    eventually(lambda: worker.metric("flowbrake_lag", lane="regular") == 3, timeout=30)
    eventually(lambda: worker.metric("flowbrake_open_transaction_seconds", topic="mutations") > 0)
    assert worker.metric("flowbrake_lag_seconds", lane="regular") > 0

    host.abort_transaction()
    assert events_of(kafka.reader("step-executions").wait(2)) == ["1", "2"]
    gauges = ("flowbrake_lag", "flowbrake_lag_seconds", "flowbrake_open_transaction_seconds")
    eventually(lambda: not any(map(worker.metric, gauges)))
