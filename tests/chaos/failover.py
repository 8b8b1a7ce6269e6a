"""Times a takeover: from `kill -9` until every partition gives steps again, with every setting at its default."""

import time
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, TopicPartition

from flowbrake.streams.kafka.topics import CHANGELOG
from tests.chaos.checker import outside_consumer
from tests.chaos.fleet import WORKERS
from tests.support.workers import NO_VOLUME_LIMITS, NOTIFY, Installation, event, eventually, workflow, workspace_on

PARTITIONS = 8  # the default of `flowbrake topics apply`
TARGET_SECONDS = 15
WAITING = workflow({"do": "wait", "for": "1d"}, {"do": "notify"}, id="remind", on="trial.started")
FILL_EVENTS = 2000


def measure(cluster, folder, rows):
    """Gives the seconds, the rows of the smallest partition, and how many partitions the killed worker had."""
    with Installation(cluster.bootstrap, folder, PARTITIONS) as kafka:
        workers = [kafka.worker(wait=False) for _ in range(WORKERS)]

        def shares():
            counts = [int(worker.metric("flowbrake_partitions")) for worker in workers]
            return all(counts) and sum(counts) == PARTITIONS and counts

        # Shared out while they are empty, so that no survivor has the victim's rows on its disk.
        eventually(shares, "three workers to share the partitions")
        workspaces = [workspace_on(number, PARTITIONS) for number in range(PARTITIONS)]
        for name in workspaces:
            kafka.publish(name, [NOTIFY, WAITING], NO_VOLUME_LIMITS)
        fewest = _fill(kafka, workspaces, rows)
        steps, counts = kafka.reader("step-executions"), eventually(shares)

        killed_at = time.monotonic()
        workers[counts.index(max(counts))].kill()
        kafka.send("mutations", [event("probe", name) for name in workspaces])
        steps.wait(PARTITIONS)
        return time.monotonic() - killed_at, fewest, max(counts)


def _fill(kafka, workspaces, rows):
    """Start waiting executions until each partition's changelog has so many live keys."""
    live, sent = [set() for _ in workspaces], 0
    with closing(outside_consumer(kafka)) as consumer:
        consumer.assign([TopicPartition(kafka.topic(CHANGELOG), n, OFFSET_BEGINNING) for n in range(PARTITIONS)])

        def read():
            messages = [message for message in consumer.consume(100_000, 0.3) if not message.error()]
            for message in messages:
                keys = live[message.partition()]
                (keys.discard if message.value() is None else keys.add)(message.key())
            return messages

        def waiting():
            return sum(worker.metric("flowbrake_executions_total", status="waiting") for worker in kafka.workers)

        while min(map(len, live)) < rows:
            serials = range(sent, sent := sent + FILL_EVENTS)
            kafka.send("mutations", [event(n, name, type="trial.started") for name in workspaces for n in serials])
            eventually(lambda: waiting() == sent * PARTITIONS, "the executions to wait")
            while read():
                pass
    return min(map(len, live))
