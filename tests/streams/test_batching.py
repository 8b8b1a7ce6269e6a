"""Every runtime ends a batch by its work, and loses nothing that it didn't reach."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from flowbrake.processors.model.port import STEPS
from flowbrake.state.memory import MemoryStore
from flowbrake.streams.batching import BATCH_UNITS, LONGEST_REST_MS, SHARE_UNITS, StoredWork
from flowbrake.streams.embedded.live import LiveEngine
from flowbrake.streams.embedded.replay import Line, Replay
from flowbrake.streams.embedded.runtime import BATCH_BYTES, Runtime
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.lag import Lag
from flowbrake.streams.kafka.metrics import Metrics
from tests.streams.kafka.test_partition import T0, arrive, log_of, new_partition
from tests.support.workers import NO_VOLUME_LIMITS, NOTIFY, event, workflow

FAN = 10
COSTLY = [workflow({"do": "notify"}, id=f"w{number}") for number in range(FAN)]
WORKSPACE = {"workspace": "acme", "policy": NO_VOLUME_LIMITS, "workflows": COSTLY}
VALUES = [json.dumps(event(number)).encode() for number in range(1200)]


def steps_in(outputs):
    return sum(output[0] == STEPS for output in outputs)


@pytest.fixture
def only_work_counts(monkeypatch):
    for name in ("kafka.tuning", "embedded.runtime", "embedded.live"):
        monkeypatch.setattr(f"flowbrake.streams.{name}.BATCH_BYTES", 1 << 40)


def test_a_worker_leaves_costly_inputs_for_its_next_batch(only_work_counts):
    partition = new_partition()
    partition.engine.install("acme", NO_VOLUME_LIMITS, COSTLY, T0)
    arrive(partition, "mutations", 1, *map(event, range(len(VALUES))))

    batches = list(iter(lambda: partition.decide(T0), None))
    steps = [steps_in(decided.batch.outputs) for decided in batches]
    assert sum(steps) == FAN * len(VALUES) and max(steps) < BATCH_UNITS
    assert batches[0].offsets == {"mutations": steps[0] // FAN}


def test_ordinary_inputs_fill_a_batch():
    partition = new_partition()
    partition.engine.install("acme", NO_VOLUME_LIMITS, [NOTIFY], T0)
    arrive(partition, "mutations", 1, *map(event, range(tuning.BATCH_INPUTS)))

    assert partition.decide(T0).inputs["regular"] == tuning.BATCH_INPUTS


def test_a_server_spreads_a_costly_submission_over_batches(only_work_counts):
    batches = []

    async def scenario():
        async with LiveEngine(None, lambda batch: batches.append([output for _, output in batch])) as live:
            await live.install(WORKSPACE)
            await live.submit("regular", VALUES)

    asyncio.run(scenario())
    steps = list(map(steps_in, batches))
    assert sum(steps) == FAN * len(VALUES) and max(steps) < BATCH_UNITS


def test_a_file_is_committed_by_its_work(only_work_counts):
    steps = []
    runtime = Runtime(MemoryStore(), lambda _, outputs: steps.append(steps_in(outputs)), durable=False)
    Replay(runtime, WORKSPACE, "events").take([Line(number, T0, value) for number, value in enumerate(VALUES)])

    assert sum(steps) == FAN * len(VALUES) and max(steps) < BATCH_UNITS


def test_large_inputs_that_cause_nothing_fill_a_batch():
    runtime = Runtime(MemoryStore(), print, durable=False)
    value = json.dumps(event(1, data={"text": "x" * 500_000})).encode()
    for _ in range(BATCH_BYTES // len(value) + 1):
        assert not runtime.batch_is_full
        runtime.engine.handle(new_partition().sources["mutations"].feed, 0, T0, value)

    assert runtime.batch_is_full


def test_costly_stored_work_gets_one_slice():
    engine = SimpleNamespace(has_work=True, spent=0)
    engine.work = lambda **_: setattr(engine, "spent", engine.spent + SHARE_UNITS)
    StoredWork().do(engine, 6)

    assert engine.spent == SHARE_UNITS


def test_input_that_waits_in_a_workspace_s_backlog_shows_as_that_workspace_s_lag():
    partition, metrics = new_partition(), Metrics()
    partition.engine.install("acme", NO_VOLUME_LIMITS, COSTLY, T0)
    for number in range(8):
        arrive(partition, "mutations", 1000 * number, event(number, data={"text": "x" * 400_000}))

    def lags():
        Lag(metrics).show(partition, partition.engine.clock)
        show = metrics.registry.get_sample_value
        in_kafka = show("flowbrake_lag", {"lane": "regular", "partition": "0"})
        return in_kafka, show("flowbrake_workspace_lag_seconds", {"partition": "0"})

    partition.decide(T0)
    in_kafka, parked = lags()
    assert in_kafka == 0 and 1 <= parked <= 7
    while partition.decide(T0):
        pass
    assert lags() == (0, 0)


SEARCH = NOTIFY | {"conditions": {"any": [{"text": {"contains": f"{n}"}} for n in range(2000)]}}


def long(name):
    """Searching it takes more than a batch's work."""
    return event(name, data={"text": "x" * 50_000})


@pytest.fixture
def shared():
    partition = new_partition()
    partition.engine.install("acme", None, [SEARCH], T0)
    partition.engine.install("next door", None, [workflow({"do": "wait", "for": "1s"}, {"do": "notify"})], T0)
    partition.decide(T0)
    return partition


def caught_up(partition, now):
    """The batch that follows a fetch which found nothing more."""
    for source in partition.sources.values():
        source.learn_end(source.fetched, T0 + now)
    decided = partition.decide(T0 + now)
    return log_of(decided) if decided else []


def test_inputs_that_each_fill_a_batch_keep_a_neighbour_waiting_for_one(shared):
    arrive(shared, "mutations", 1, *map(long, "abcdef"), event("neighbour", "next door"))
    batches = [caught_up(shared, now) for now in range(100, 900, 100)]
    assert batches == [["a"], ["neighbour"], ["b"], ["c"], ["d"], ["e"], ["f"], []]


def test_a_rest_lasts_while_earlier_input_is_unfetched_but_no_longer_than_its_limit_and_timers_go_on(shared):
    arrive(shared, "mutations", 1, event("timed", "next door"))
    arrive(shared, "mutations", 2000, *map(long, "abc"), unfetched=1)
    assert log_of(shared.decide(T0 + 2100)) == ["timed", "a", "timed"]
    assert log_of(shared.decide(T0 + 2200)) == []
    assert shared.decide(T0 + 2199 + LONGEST_REST_MS) is None
    assert log_of(shared.decide(T0 + 2200 + LONGEST_REST_MS)) == ["b"]


def test_a_server_answers_a_neighbour_after_one_of_many_costly_inputs():
    batches = []

    async def scenario():
        async with LiveEngine(None, lambda batch: batches.append([output for _, output in batch])) as live:
            await live.install({"workspace": "acme", "workflows": [SEARCH]})
            await live.install({"workspace": "next door", "workflows": [NOTIFY]})
            inputs = [*map(long, "abcdef"), event("neighbour", "next door")]
            await live.submit("regular", [json.dumps(each).encode() for each in inputs])

    asyncio.run(scenario())
    labels = [output[3] for outputs in batches for output in outputs]
    assert labels[: labels.index("completed")].count("skipped/conditions") == 1
