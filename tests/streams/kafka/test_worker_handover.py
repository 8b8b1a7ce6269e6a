"""Workers that start late, join, die and lose their folders."""

import shutil
import time
from collections import Counter

import pytest
from confluent_kafka import TopicPartition

from flowbrake.streams.kafka.topics import declared
from tests.support.workers import NO_VOLUME_LIMITS, NOTIFY, event, eventually, workflow, workspace_on

TENANTS = [workspace_on(0), workspace_on(1)]


def verdicts(kafka, count):
    entries = kafka.reader("execution-log").wait(count, lambda entry: entry["type"].startswith("execution."))
    return {entry["data"]["event"]: entry["data"]["reason"] or entry["data"]["status"] for entry in entries}


def test_input_that_queued_up_before_any_worker_is_taken_in_order_at_its_own_time(kafka):
    tenant = TENANTS[0]
    kafka.send("mutations", [event("too early", tenant)])
    time.sleep(0.01)
    kafka.publish(tenant, [NOTIFY], {"dedup": "2s"})
    kafka.send("mutations", [event(name, tenant, subject="deal:1") for name in ("first", "soon")], partition=1)
    time.sleep(2.1)
    kafka.send("mutations", [event("later", tenant, subject="deal:1")], partition=1)
    kafka.worker()

    assert verdicts(kafka, 3) == {"first": "completed", "soon": "dedup", "later": "completed"}


def test_a_second_worker_takes_its_share_with_the_state_and_gives_it_back(kafka):
    def touch_both(name):
        kafka.send("mutations", [event(f"{name}-{tenant}", tenant, subject="deal:1") for tenant in TENANTS])

    first = kafka.worker()
    for tenant in TENANTS:
        kafka.publish(tenant, [NOTIFY], {"dedup": "1h"})
    touch_both("alone")
    verdicts(kafka, 2)
    second = kafka.worker().wait_ready(1)
    first.wait_ready(1)
    touch_both("shared")
    verdicts(kafka, 4)
    eventually(lambda: second.metric("flowbrake_executions_total", reason="dedup") == 1)
    assert second.stop() == 0
    touch_both("back")

    assert Counter(verdicts(kafka, 6).values()) == {"completed": 2, "dedup": 4}
    assert first.metric("flowbrake_rebuilds_total") == 0


def test_kill_9_in_mid_stream_loses_and_repeats_nothing(kafka):
    count = 30_000
    for tenant in TENANTS:
        kafka.publish(tenant, [NOTIFY], {**NO_VOLUME_LIMITS, "dedup": "1h"})
    # Each record comes twice, far apart, so a lost row would show as one step too many.
    kafka.send("mutations", [event(n, TENANTS[n % 2], subject=f"deal:{n % (count // 2)}") for n in range(count)])
    victim = kafka.worker()
    while not victim.metric("flowbrake_steps_total"):
        assert victim.running
        time.sleep(0.01)
    victim.kill()
    heir = kafka.worker(data=victim.data)

    verdicts(kafka, count)
    entries = [entry for entry in kafka.reader("execution-log").settle() if entry["type"].startswith("execution.")]
    assert sorted(int(entry["data"]["event"]) for entry in entries) == list(range(count))
    kafka.reader("step-executions").wait(count // 2)
    steps = kafka.reader("step-executions").settle()
    assert sorted(int(step["data"]["event"]) for step in steps) == list(range(count // 2))
    assert 0 < heir.metric("flowbrake_inputs_total") < count


def test_a_wait_set_on_one_worker_fires_once_on_another_after_a_kill(kafka):
    victim = kafka.worker()
    kafka.publish("acme", [workflow({"do": "wait", "for": "4s"}, {"do": "notify"})])
    kafka.send("mutations", [event(1)])
    assert verdicts(kafka, 1) == {"1": "waiting"}
    victim.kill()
    heir = kafka.worker()

    kafka.reader("step-executions").wait(1)
    assert len(kafka.reader("step-executions").settle()) == 1
    assert heir.metric("flowbrake_steps_total") == 1


def test_a_worker_that_was_frozen_past_its_session_writes_nothing_stale(kafka):
    frozen = kafka.worker()
    kafka.publish("acme", [workflow({"do": "wait", "for": "3s"}, {"do": "notify"})])
    kafka.send("mutations", [event(1)])
    verdicts(kafka, 1)
    frozen.freeze()
    kafka.send("mutations", [event(2)])
    heir = kafka.worker()
    kafka.reader("step-executions").wait(2)
    frozen.thaw()

    eventually(lambda: not frozen.running or frozen.metric("flowbrake_rebalances_total") > 1)
    assert sorted(step["data"]["event"] for step in kafka.reader("step-executions").settle()) == ["1", "2"]
    assert heir.running and "Traceback" not in frozen.log


@pytest.fixture
def used(new_installation):
    """An installation whose one worker has run on deal:1, and stopped."""
    kafka = new_installation(1)
    kafka.publish("acme", [NOTIFY], {"dedup": "1h"})
    kafka.send("mutations", [event("first", subject="deal:1")])
    worker = kafka.worker()
    verdicts(kafka, 1)
    assert worker.stop() == 0
    return kafka


def test_an_old_copy_of_a_folder_catches_up_without_a_rebuild(used, tmp_path):
    old = shutil.copytree(used.workers[0].data, tmp_path / "old")
    worker = used.worker(data=used.workers[0].data)
    used.send("mutations", [event("second", subject="deal:2")])
    verdicts(used, 2)
    worker.stop()

    worker = used.worker(data=old)
    used.send("mutations", [event("third", subject="deal:2")])

    assert verdicts(used, 3)["third"] == "dedup"
    assert worker.metric("flowbrake_rebuilds_total") == 0


def test_a_folder_from_topics_that_were_re_created_is_rebuilt(used):
    used.delete_topics()
    eventually(lambda: not any(name.startswith(used.prefix) for name in used.admin.list_topics().topics))
    used.create_topics()
    used.publish("acme", [NOTIFY], {"dedup": "1h"})
    used.send("mutations", [event("again", subject="deal:1")], client_id="after")

    worker = used.worker(data=used.workers[0].data)

    eventually(lambda: worker.metric("flowbrake_executions_total", status="completed") == 1)
    assert worker.metric("flowbrake_rebuilds_total") == 1


def test_a_lost_changelog_is_refused_since_every_step_would_be_repeated(used):
    changelog = used.topic("state-changelog")
    used.admin.delete_topics([changelog])[changelog].result()
    eventually(lambda: changelog not in used.admin.list_topics().topics)
    used.create_topics()

    worker = used.worker(wait=False)

    assert worker.wait_exit() == 2
    assert f"The topic {changelog} is empty" in worker.log


def test_partitions_added_to_every_topic_are_refused(used):
    for name in declared():
        used.grow(name, 2)

    worker = used.worker(wait=False)

    assert worker.wait_exit() == 2
    assert "have 2 partitions and their state was written with 1" in worker.log


def test_input_that_retention_removed_stops_the_worker_until_it_is_told_to_go_on(used):
    used.send("mutations", [event(name) for name in ("lost-1", "lost-2", "kept")])
    for deletion in used.admin.delete_records([TopicPartition(used.topic("mutations"), 0, 3)]).values():
        deletion.result()

    stopped = used.worker(wait=False)
    assert stopped.wait_exit() == 2
    assert "Offsets 1 to 2 of" in stopped.log and "--skip-lost-input" in stopped.log

    worker = used.worker("--skip-lost-input")
    assert verdicts(used, 2) == {"first": "completed", "kept": "completed"}
    (letter,) = used.reader("dead-letters").wait(1)
    assert (letter["data"]["reason"], letter["data"]["origin"]["offset"]) == ("input_lost", 1)
    assert worker.metric("flowbrake_inputs_lost_total") == 2
