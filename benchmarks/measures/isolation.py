"""What one workspace's costly input does to a neighbour on its partition, and to the worker's memory."""

import itertools
import time
from collections.abc import Iterator
from contextlib import closing

import orjson

from benchmarks import costly, workloads
from benchmarks.bench import Bench, note
from benchmarks.checks import BenchError, check_answers
from benchmarks.contenders import Worker
from benchmarks.measures.latency import REGULAR_RATE
from benchmarks.probe import Probe
from benchmarks.report import Row, delay_under, figure, memory_under, targets
from benchmarks.workloads import Event
from flowbrake.processors.model.port import LOG
from flowbrake.streams.kafka.topics import COMMANDS

SECONDS = 20

_NEIGHBOUR = workloads.unlimited("beside", ["live"])


def isolation(bench: Bench) -> Iterator[str]:
    """One workspace keeps sending the costliest input that is allowed, and another shares its partition."""
    rows: list[Row] = []
    for number, kind in enumerate(costly.kinds()):
        for version in bench.versions[:: -1 if number % 2 else 1]:
            with bench.worker(_NEIGHBOUR, partitions=1, kind=version) as worker:
                found = _beside(bench, worker, kind)
            rows += found if version is Worker else [figure(what, result) for what, result, *_ in found]
            note("; ".join(f"{what}: {result}" for what, result, *_ in found))
    yield targets(*rows)


def _publish(worker: Worker, commands: list[Event]) -> None:
    """A costly command may wait in its workspace's backlog, so a committed offset doesn't mean an answer."""
    site, starts = worker.site, worker.site.ends(LOG)
    worker.feed(commands, COMMANDS)
    entries: list[bytes] = []
    with closing(site.reader({LOG: starts})) as reader:

        def all_answered() -> bool:
            values = [message.value() for message in reader.consume(1000, 0.1) if message.error() is None]
            entries.extend(value for value in values if orjson.loads(value)["type"].startswith("command."))
            return len(entries) >= len(commands)

        worker.process.wait_for("answer the commands", all_answered)
    check_answers(commands, entries)


def _beside(bench: Bench, worker: Worker, kind: costly.Kind) -> list[Row]:
    _publish(worker, kind.commands())
    site, probe, sent = worker.site, Probe(worker), 0
    producer, log_starts = site.live_producer(kind.topic), site.ends(LOG)
    numbers, began = itertools.count(), time.perf_counter()

    def begin() -> None:
        nonlocal began
        began = time.perf_counter()

    def send_what_is_due() -> bool:
        nonlocal sent
        due = int((time.perf_counter() - began) * kind.rate) - sent
        site.send(producer, kind.topic, map(kind.make, itertools.islice(numbers, due)))
        producer.poll(0)
        sent += due
        return False

    events = bench.wave(_NEIGHBOUR, round(REGULAR_RATE * bench.seconds(SECONDS)))
    probe.run(events, REGULAR_RATE, disturb=begin, until=send_what_is_due)
    if producer.flush(60):
        raise BenchError(f"The costly {kind.name} could not all be sent.")
    peak_bytes = worker.process.highest_bytes()
    worker.process.stop()
    if kind.outcome not in _outcomes(site.read(LOG, log_starts)):
        raise BenchError(f"None of the costly {kind.name} ended as {kind.outcome}.")
    name = f"{kind.name}, {worker.name}" if bench.earlier else kind.name
    return [
        figure(f"{name}: inputs", f"{sent:,}, beside {probe.samples:,} of the neighbour's"),
        figure(f"{name}: p50", f"{1000 * probe.percentile(50):,.0f} ms"),
        delay_under(f"{name}: p99", probe.percentile(99), 1000),
        memory_under(f"{name}: the worker's peak memory", peak_bytes, 600),
    ]


def _outcomes(entries: Iterator[bytes]) -> set[str]:
    return {
        f"{entry['data']['status']}/{entry['data']['reason']}" if "status" in entry["data"] else entry["type"]
        for entry in map(orjson.loads, entries)
        if entry["workspace"] == costly.WORKSPACE
    }
