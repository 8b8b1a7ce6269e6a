"""What one partition puts in each batch, with its sources filled by hand."""

import asyncio
import json
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from aiokafka.partitioner import DefaultPartitioner

from flowbrake.state.memory import MemoryStore
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.lanes import NEVER
from flowbrake.streams.kafka.partition import Partition, SweepLimit
from flowbrake.streams.kafka.partitioner import partition_of
from flowbrake.streams.kafka.records import Fetched
from tests.support.workers import NO_VOLUME_LIMITS, NOTIFY, event, workflow, workspace_on

T0 = 1_800_000_000_000


def new_partition(number=0, partitions=1, log=None, store=None):
    partition = Partition(number, partitions, store or MemoryStore(), log, "owner")
    for source in partition.sources.values():
        source.learn_end(0, T0)
    return partition


def arrive(partition, topic, at, *inputs, unfetched=0, headers=()):
    source = partition.sources[topic]
    records = [
        SimpleNamespace(offset=offset, value=json.dumps(each).encode(), headers=headers)
        for offset, each in enumerate(inputs, source.fetched)
    ]
    fetched = source.fetched + len(records)
    batch = SimpleNamespace(at=T0 + at, size=1, records=lambda: records)
    source.receive(Fetched([batch], fetched, fetched + unfetched), T0 + at)


def pause(name="pause"):
    return event(name, type="workflow.pause", data={"workflow": "greet"})


def log_of(decided):
    """What each entry is about: the id of its event or command."""
    entries = [json.loads(value)["data"] for topic, _, value, _ in decided.batch.outputs if topic == "execution-log"]
    return [name for data in entries if (name := data.get("event") or data.get("command"))]


@pytest.fixture
def partition():
    partition = new_partition()
    slow = workflow({"do": "wait", "for": "1m"}, {"do": "notify"}, id="slow", on="slow")
    partition.engine.install("acme", NO_VOLUME_LIMITS, [NOTIFY, slow], T0)
    partition.decide(T0)
    return partition


def test_commands_and_regular_input_go_in_order_of_arrival_and_a_command_wins_a_tie(partition):
    for at in (1, 2, 3):
        arrive(partition, "mutations", at, event(at))
    arrive(partition, "commands", 2, pause())

    assert log_of(partition.decide(T0)) == ["1", "pause", "2", "3"]


def test_no_event_is_taken_while_a_command_is_known_of_but_not_in_hand(partition):
    arrive(partition, "mutations", 2, event("regular"))
    arrive(partition, "mutations-bulk", 2, event("low"))
    partition.sources["commands-forwarded"].learn_end(1, T0)
    assert partition.decide(T0) is None

    arrive(partition, "commands-forwarded", 1, pause())
    assert log_of(partition.decide(T0)) == ["pause", "regular", "low"]


def test_a_command_waits_for_older_regular_input_that_is_in_hand_and_low_input_waits_for_it(partition):
    arrive(partition, "mutations", 1, *map(event, range(3)))
    arrive(partition, "commands", 2, pause())
    arrive(partition, "mutations-bulk", 3, event("low"))

    assert log_of(partition.decide(T0, most=2)) == ["0", "1"]
    assert log_of(partition.decide(T0)) == ["2", "pause", "low"]


def test_a_command_overtakes_a_regular_backlog_and_leaves_the_clock_alone(partition):
    arrive(partition, "mutations", 1, *map(event, range(3)), unfetched=100_000)
    arrive(partition, "commands", 60_000, pause())

    assert log_of(partition.decide(T0 + 70_000, most=2)) == ["0", "1", "pause"]
    assert partition.engine.clock == T0 + 1


def test_low_input_has_a_small_share_of_every_batch(partition):
    arrive(partition, "mutations-bulk", 1, *(event(f"low-{n}") for n in range(2000)))
    arrive(partition, "mutations", 2, *map(event, range(1500)))

    for regular in (1000, 500, 0):
        assert partition.decide(T0, most=1000).inputs == Counter(regular=regular, low=tuning.LOW_INPUTS)


def test_low_input_moves_the_clock_only_if_no_older_regular_input_waits(partition):
    arrive(partition, "mutations", 1, event(1), event(2))
    arrive(partition, "mutations-bulk", 5000, event("low-1"), event("low-2"))

    partition.decide(T0, most=1)
    assert partition.engine.clock == T0 + 1
    partition.decide(T0, most=1)
    assert partition.engine.clock == T0 + 5000


def test_the_wall_clock_fires_a_timer_only_once_regular_input_is_known_to_be_drained(partition):
    def hear_of_ends(more):
        for name, source in partition.sources.items():
            source.learn_end(source.fetched + more * (name == "mutations"), T0 + 120_000)

    arrive(partition, "mutations", 1, event("waits", type="slow"))
    partition.decide(T0)
    assert partition.decide(T0 + 120_000) is None  # no broker has been asked since
    hear_of_ends(more=1)
    assert partition.decide(T0 + 120_000) is None

    arrive(partition, "mutations", 2, event("queued"))
    hear_of_ends(more=0)
    assert log_of(partition.decide(T0 + 120_000)) == ["queued", "waits"]
    assert partition.engine.clock == T0 + 120_000 - tuning.CLOCK_LAG_MS


def test_a_batch_ends_early_when_it_is_large(partition):
    arrive(partition, "mutations", 1, *(event(n, data={"text": "x" * 400_000}) for n in range(40)))

    assert partition.decide(T0).inputs["regular"] == tuning.BATCH_BYTES // 400_000 + 1


def test_a_forwarded_input_keeps_its_first_time_origin_and_headers():
    wrong, right, stray = new_partition(1, 2), new_partition(0, 2), event(1, workspace_on(0))
    arrive(wrong, "mutations", 7, stray, headers=[("trace", b"1")])
    ((_, _, headers),) = wrong.decide(T0).messages["mutations-forwarded", 0]

    arrive(right, "mutations-forwarded", 9000, stray, headers=headers)
    ((at, _, feed, position, _, kept),) = right.sources["mutations-forwarded"].inputs
    assert (at, feed.place, position, kept) == (T0 + 7, {"topic": "mutations", "partition": 1}, 0, [("trace", b"1")])


def test_sweeping_follows_the_oldest_input_that_waited_in_the_last_interval():
    limit, interval = SweepLimit(), tuning.SWEEP_INTERVAL_MS
    limit.observe(0, NEVER, clock=900)
    limit.observe(1, 100, clock=900)
    assert limit.due is None
    limit.observe(interval, NEVER, clock=900)
    assert limit.due == 100
    limit.observe(2 * interval, NEVER, clock=900)
    assert limit.due == 900


class RefusesOutputs:
    committed = False

    async def begin(self): ...
    async def send_offsets(self, offsets): ...

    async def send(self, topic, partition, messages):
        if topic == "dead-letters":
            raise OSError
        return 0

    async def commit(self):
        self.committed = True


def test_a_failed_send_leaves_the_transaction_open_and_the_store_untouched():
    log, store = RefusesOutputs(), MemoryStore()
    partition = new_partition(log=log, store=store)
    arrive(partition, "mutations", 1, {})

    with pytest.raises(OSError):
        asyncio.run(partition.commit(partition.decide(T0)))
    assert not log.committed and not list(store.scan(b"", b"\xff"))


def test_keys_are_partitioned_as_kafka_does():
    chance, partitions = random.Random(1), list(range(1009))
    for key in (chance.randbytes(length) for length in range(70) for _ in range(5)):
        assert partition_of(key, 1009) == DefaultPartitioner()(key, partitions, partitions)
