"""Workers with --standbys, from the first one's start until it is killed."""

import os
import re
import sys

from flowbrake.streams.kafka.topics import CHANGELOG
from tests.support.leftovers import files_with
from tests.support.workers import NO_VOLUME_LIMITS, NOTIFY, PATIENCE, event, eventually, workspace_on

TENANTS = [workspace_on(0), workspace_on(1)]
RECORDS = 300
PROGRAM = """
import logging
from flowbrake.streams.kafka import tuning
tuning.WARM_WITHIN_OFFSETS = 10  # so that little state is too much for an empty folder
logging.getLogger("flowbrake.state").setLevel("INFO")
import flowbrake.__main__
"""


def leave_a_transaction_open(kafka, partition, key):
    """As that partition's owner does if it dies in a commit."""
    settings = {"transactional_id": f"{kafka.connection.group}-{partition}"}
    producer = kafka.producer(**settings)
    producer.init_transactions(PATIENCE)
    producer.list_topics(kafka.topic(CHANGELOG), timeout=PATIENCE)
    producer.begin_transaction()
    kafka.send(CHANGELOG, [b"1"], key=key, partition=partition, **settings)


def test_a_partition_moves_only_to_a_worker_that_has_kept_it_warm(kafka):
    def start():
        return kafka.worker(program=[sys.executable, "-c", PROGRAM], env={**os.environ, "FLOWBRAKE_STANDBYS": "1"})

    def touch(name, subjects):
        events = [event(f"{name}-{n}", tenant, subject=each) for tenant in TENANTS for n, each in enumerate(subjects)]
        kafka.send("mutations", events)
        entries = kafka.reader("execution-log").wait(
            len(events), lambda entry: entry["data"].get("event", "").startswith(name)
        )
        return {entry["data"]["reason"] or entry["data"]["status"] for entry in entries}

    secret, uncommitted = f"deal:{os.urandom(12).hex()}", os.urandom(12).hex().encode()
    early, late = ([f"{stem}:{n}" for n in range(RECORDS)] for stem in ("early", "late"))
    for tenant in TENANTS:
        kafka.publish(tenant, [NOTIFY], {**NO_VOLUME_LIMITS, "dedup": "1h"})
    first = start()
    assert touch("alone", early) == touch("doomed", [secret]) == {"completed"}
    assert (first.metric("flowbrake_standbys_wanted"), first.metric("flowbrake_standby_partitions")) == (1, 0)

    second = start().wait_ready(1)
    first.wait_ready(1)
    assert "Keeping the partitions [0, 1] warm" in second.log, "it follows a partition before it takes it"
    assert [worker.metric("flowbrake_standby_partitions") for worker in (first, second)] == [1, 1]

    assert touch("shared", late) == {"completed"}
    for tenant in TENANTS:
        kafka.command(tenant, "record.erase", subject=secret)
    eventually(lambda: all(each.log.count("cleared of erased data") == 2 for each in (first, second)), "four purges")
    first.kill()
    orphan = 0 if "Ready, with the partitions [0]" in first.log else 1
    changelog = kafka.reader(CHANGELOG)
    eventually(lambda: changelog.poll() or any(each.partition() == orphan for each in changelog.messages))
    whole = sum(each.partition() == orphan for each in changelog.messages)
    leave_a_transaction_open(kafka, orphan, uncommitted)

    assert touch("after", early + late) == {"dedup"}
    assert int(re.search(rf"Partition {orphan}: recovered (\d+)", second.log)[1]) < whole
    assert second.metric("flowbrake_rebuilds_total") == second.metric("flowbrake_standby_partitions") == 0
    assert second.stop() == 0
    for worker in (first, second):
        assert not files_with(worker.data, secret.encode(), uncommitted)
