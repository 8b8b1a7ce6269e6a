"""Faults of processes and topics. Each counts itself once it is seen to happen, as the fault that did happen."""

import asyncio
import resource
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from flowbrake.streams.kafka.topics import CHANGELOG
from tests.chaos.checker import DOOMED, outside_consumer
from tests.chaos.fleet import SESSION_SECONDS

FILE_BYTES = 16 << 10
"""Room for the rest of a worker's log, and for hardly any file of RocksDB's."""
DOOMED_EVENTS = 100
REBALANCING = ("PreparingRebalance", "CompletingRebalance")

# Faults of one worker. They take the round and a slot, and several strike at once.


def kill(run, slot):
    with slot.taken() as worker:
        if _killed_at_work(run, worker):
            run.count(kill)


def clean_stop(run, slot):
    with slot.taken() as worker:
        _wait_until_joined(run, worker)
        if worker.stop() == 0:
            run.copies.append(shutil.copytree(slot.data, run.kafka.folder / f"copy-{worker.process.pid}"))
            run.count(clean_stop)
        else:
            run.fleet.note_exit(worker)


def wipe(run, slot):
    with slot.taken() as worker:
        if _killed_at_work(run, worker):
            _replace(slot.data, None)
            run.count(wipe)


def old_copy(run, slot):
    if not run.copies:
        return clean_stop(run, slot)
    with slot.taken() as worker:
        if _killed_at_work(run, worker):
            _replace(slot.data, run.random.choice(run.copies))
            run.count(old_copy)


def kill_in_recovery(run, slot):
    def recovering():
        log = worker.log
        return log.rfind("Assigned the partitions") > log.rfind("Ready, with")

    run.random.choice([kill, wipe])(run, slot)
    with slot.taken() as worker:
        run.wait(lambda: recovering() or "Ready, with" in worker.log or not worker.running, "a recovery", pause=0.01)
        time.sleep(run.random.uniform(0, 0.15))
        if _killed_at_work(run, worker):
            run.count(kill_in_recovery if recovering() else kill)


async def _sees_a_rebalance(connection):
    """Not by confluent-kafka, which aborts its process if the group's coordinator is lost meanwhile."""
    deadline = time.monotonic() + 3 * SESSION_SECONDS
    admin = AIOKafkaAdminClient(bootstrap_servers=connection.broker.split(","), request_timeout_ms=2000)
    try:
        while time.monotonic() < deadline:
            with suppress(KafkaError, TimeoutError):
                await admin.start()
                (answer,) = await admin.describe_consumer_groups([connection.group])
                if answer.to_object()["groups"][0]["state"] in REBALANCING:
                    return True
            await asyncio.sleep(0.03)
        return False
    finally:
        await admin.close()


def kill_in_rebalance(run, slot):
    """The other faults of its volley cause the rebalance."""
    caught = asyncio.run(_sees_a_rebalance(run.kafka.connection))
    with slot.taken() as worker:
        caught = caught and _has_joined(worker)
        if _killed_at_work(run, worker):
            run.count(kill_in_rebalance if caught else kill)


def freeze(run, slot):
    """It wakes with a batch in hand for partitions that others have taken over."""
    with slot.lock, run.fleet.without(slot):
        slot.revive()
        _wait_until_joined(run, slot.worker)
        run.fleet.may_stall.add(slot.worker)
        slot.worker.freeze()
        try:
            run.wait_for_takeover()
            if slot.worker.running:
                run.count(freeze)
        finally:
            slot.worker.thaw()


def full_disk(run, slot):
    """No file of the worker's may grow. Stopping it forces the write, if none has come by then."""
    with slot.taken() as worker:
        _wait_until_joined(run, worker)
        limit = len(worker.log) + FILE_BYTES
        with suppress(ProcessLookupError):  # it has just exited by itself
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(SESSION_SECONDS)
        if worker.stop() == 0:
            return run.count(clean_stop)
        run.fleet.note_exit(worker)
        if "File too large" in worker.log:
            run.count(full_disk)


def kill_serve(run, _slot):
    run.console.kill_and_start()
    run.count(kill_serve)


# Faults of the topics. They take the round, and strike alone.


def compaction(run):
    """Every worker gets the oldest copy of a folder, once deletions that it lacks have left the changelog."""
    if not run.copies:
        clean_stop(run, run.fleet.slots[0])
        run.wait_for_flow()
    kafka = run.kafka
    eager = {"segment.ms": 1000, "delete.retention.ms": 0, "min.cleanable.dirty.ratio": 0}
    with closing(outside_consumer(kafka)) as consumer:
        places = [TopicPartition(kafka.topic(CHANGELOG), number) for number in range(kafka.partitions)]
        for place in places:
            _, place.offset = consumer.get_watermark_offsets(place, timeout=30)
        consumer.assign(places)
        tombstones = {}

        def each_has_a_tombstone():
            for message in consumer.consume(10_000, 0.1):
                if not message.error() and message.value() is None:
                    tombstones.setdefault(message.partition(), message.offset())
            return len(tombstones) == kafka.partitions

        def is_gone(partition):
            consumer.assign([TopicPartition(kafka.topic(CHANGELOG), partition, tombstones[partition])])
            message = consumer.poll(2)
            return message is not None and not message.error() and message.offset() > tombstones[partition]

        run.wait(each_has_a_tombstone, "deletions")
        with _configured(kafka, CHANGELOG, eager):
            for partition in tombstones:
                run.wait(lambda: is_gone(partition), "compaction", pause=0.5)  # noqa: B023
    with _all_killed(run) as slots:
        for slot in slots:
            _replace(slot.data, run.copies[0])
        workers = len(kafka.workers)
    run.wait(lambda: any("rebuilding" in each.log for each in kafka.workers[workers:]), "a stale folder to be rebuilt")
    run.count(compaction)


def retention(run):
    """A worker must refuse to go on. Told to, it must write one dead letter, which the checker then expects."""
    kafka, host, tenant = run.kafka, run.host, run.random.choice(run.host.tenants)
    place = TopicPartition(kafka.topic("mutations-bulk"), tenant.partition)
    host.low_lane_open = False
    run.wait(lambda: host.low_lane_is_empty, "the low lane to empty")
    with closing(outside_consumer(kafka)) as consumer, _all_killed(run):
        workers = len(kafka.workers)
        _, first = consumer.get_watermark_offsets(place, timeout=30)
        kafka.send("mutations-bulk", [tenant.script.probe()] * DOOMED_EVENTS, key=DOOMED, partition=place.partition)
        end = first + DOOMED_EVENTS
        with _configured(kafka, "mutations-bulk", {"retention.ms": 1}):
            run.wait(lambda: consumer.get_watermark_offsets(place, timeout=30)[0] == end, "retention")
    refusal = f"Error: Offsets {first} to {end - 1} of {place.topic} partition {place.partition} were removed unread"
    run.wait(lambda: any(refusal in each.log for each in kafka.workers[workers:]), "lost input to be reported")
    host.expect_report_of_loss(place.topic, place.partition, first)
    run.count(retention)
    with _all_killed(run):
        run.fleet.flags = ["--skip-lost-input"]
    run.wait_for_flow()
    run.wait(lambda: not host.checker.references[b""].ledger.awaited, "the dead letter for lost input")
    run.fleet.flags, host.low_lane_open = [], True


def _has_joined(worker):
    return "Assigned the partitions" in worker.log


def _wait_until_joined(run, worker):
    """The supervisor may have only just started it."""
    run.wait(lambda: _has_joined(worker) or not worker.running, "a worker to join")


def _killed_at_work(run, worker):
    """False if it had exited by itself."""
    _wait_until_joined(run, worker)
    worker.kill()
    if not (was_killed := worker.process.returncode == -signal.SIGKILL):
        run.fleet.note_exit(worker)
    return was_killed


@contextmanager
def _all_killed(run):
    with ExitStack() as stack:
        for slot in run.fleet.slots:
            stack.enter_context(slot.taken()).kill()
        yield run.fleet.slots


@contextmanager
def _configured(kafka, topic, settings):
    def alter(values):
        entries = [
            ConfigEntry(name, str(values[name]), incremental_operation=AlterConfigOpType.SET) for name in settings
        ]
        changed = ConfigResource("topic", kafka.topic(topic), incremental_configs=entries)
        kafka.admin.incremental_alter_configs([changed])[changed].result()

    (described,) = kafka.admin.describe_configs([ConfigResource("topic", kafka.topic(topic))]).values()
    before = {name: entry.value for name, entry in described.result().items()}
    alter(settings)
    try:
        yield
    finally:
        alter(before)


def _replace(folder, copy):
    with suppress(FileNotFoundError):  # the worker had yet to make it
        shutil.rmtree(folder)
    if copy:
        shutil.copytree(copy, folder)
