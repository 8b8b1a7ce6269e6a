"""How long a live event waits for its step, alone and behind other work, and what doing nothing costs."""

import dataclasses
import itertools
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.bench import COSTS, Bench, costs, note, rate
from benchmarks.checks import BenchError
from benchmarks.contenders import Run, Worker
from benchmarks.probe import Probe
from benchmarks.report import Row, delay_under, figure, spread, table, targets, under
from benchmarks.workloads import Event

LIVE_RATE = 2000
LIVE_SECONDS = 15
BROKER_WARM_UP_SECONDS = 60  # a new broker spends a core on compiling its path for small transactions
IDLE_SECONDS = 10
STORM_SECONDS = 5
BULK_EVENTS = 200_000
HELD_EXECUTIONS = 100_000
REGULAR_RATE = 200

_BOTH = workloads.unlimited("lanes", ["busy", "live"])
_BUSY = dataclasses.replace(_BOTH, workspaces=["busy"])
_LIVE = dataclasses.replace(_BOTH, workspaces=["live"])


class _Turn(NamedTuple):
    p50: float
    p99: float
    run: Run


def latency(bench: Bench) -> Iterator[str]:
    """From sending an event to reading its committed step at 2,000 events a second, and then an idle worker."""
    size = round(LIVE_RATE * bench.seconds(LIVE_SECONDS))
    warming = round(LIVE_RATE * bench.seconds(BROKER_WARM_UP_SECONDS))
    workload = workloads.steady(warming + size * bench.rounds)
    with ExitStack() as running:
        workers = [running.enter_context(bench.worker(workload, kind=kind)) for kind in bench.versions]
        for worker in workers:
            Probe(worker).run(bench.wave(workload, warming // len(workers)), LIVE_RATE)
        turns: dict[str, list[_Turn]] = {worker.name: [] for worker in workers}
        for number in range(bench.rounds):
            events = bench.wave(workload, size)
            for worker in workers[:: -1 if number % 2 else 1]:
                turns[worker.name].append(_live_turn(worker, events))
        idle_share = _idle_share(workers[0], bench.seconds(IDLE_SECONDS))
    yield table(("contender", "p50 ms", "p99 ms", *COSTS), [_row(*named) for named in turns.items()])
    ours = turns.pop(Worker.name)
    yield targets(
        delay_under("p50", statistics.median(turn.p50 for turn in ours), 75),
        delay_under("p99", statistics.median(turn.p99 for turn in ours), 300),
        under("CPU of an idle worker, as a share of a core", 100 * idle_share, 3, "%", ".1f"),
        *(row for name, theirs in turns.items() for row in _against(name, ours, theirs)),
    )


def _live_turn(worker: Worker, events: list[Event]) -> _Turn:
    probe = Probe(worker)
    cpu_before, broker_before = worker.process.cpu_seconds(), worker.site.broker_seconds()
    probe.run(events, LIVE_RATE)
    worker.process.wait_until_quiet()
    cpu, broker = worker.process.cpu_seconds() - cpu_before, worker.site.broker_seconds() - broker_before
    run = Run(len(events), len(events) / LIVE_RATE, cpu, worker.process.peak_bytes, broker)
    note(f"{worker.name}: {_delays(probe)}")
    return _Turn(probe.percentile(50), probe.percentile(99), run)


def _idle_share(worker: Worker, seconds: float) -> float:
    before = worker.process.cpu_seconds()
    time.sleep(seconds)
    worker.process.watch()
    return (worker.process.cpu_seconds() - before) / seconds


def _row(name: str, turns: list[_Turn]) -> Row:
    p50s, p99s, runs = zip(*turns, strict=True)
    return name, spread(1000 * p50 for p50 in p50s), spread(1000 * p99 for p99 in p99s), *costs(runs)


def _against(name: str, ours: list[_Turn], theirs: list[_Turn]) -> Iterator[Row]:
    pairs = list(zip(ours, theirs, strict=True))
    yield figure(f"p50 of {name}, against this checkout's", spread((then.p50 / now.p50 for now, then in pairs), ".3f"))
    ratios = (now.run.cpu_rate / then.run.cpu_rate for now, then in pairs)
    yield figure(f"events for each CPU-second, against {name}", spread(ratios, ".3f"))


def neighbour(bench: Bench) -> Iterator[str]:
    """A storm arrives as fast as the worker handles steady events, and another workspace shares its partition."""
    pace = rate(bench.steady_runs())
    size = round(pace * bench.seconds(STORM_SECONDS))
    workload = workloads.storm(2 * size, bench.partitions)
    with bench.worker(workload) as worker:
        bench.warm_up(worker, size)
        probe = Probe(worker)
        probe.run(bench.wave(workload, size), pace, timing=lambda event: event.workspace != workload.workspaces[0])
    yield targets(figure("the storm", f"{pace:,.0f} events a second"), figure("the neighbour", _delays(probe)))


def bulk(bench: Bench) -> Iterator[str]:
    """Regular events on the partition of an import that runs in full."""
    size = bench.size(BULK_EVENTS)
    with bench.worker(_BOTH, partitions=1) as worker:
        worker.site.stage("mutations-bulk", bench.wave(_BUSY, size))
        rows = _probe_behind(bench, worker, size, "bulk events")
    yield targets(*rows)


def release(bench: Bench) -> Iterator[str]:
    """Regular events on the partition of a workspace that releases what it holds."""
    size = bench.size(HELD_EXECUTIONS)
    with bench.worker(_BOTH, partitions=1) as worker:
        worker.command(_for_each_workflow("workflow.pause"))
        worker.measure(bench.wave(workloads.unlimited("held", _BUSY.workspaces, "held/paused"), size))
        worker.site.stage("commands", _for_each_workflow("workflow.resume"))
        rows = _probe_behind(bench, worker, size, "released executions")
    yield targets(*rows)


def _for_each_workflow(kind: str) -> list[Event]:
    names = map(workloads.workflow_id, range(workloads.WORKFLOWS))
    return [workloads.command("busy", kind, {"workflow": name}) for name in names]


def _probe_behind(bench: Bench, worker: Worker, steps: int, what: str) -> list[Row]:
    """Release what is staged, and send regular events until it has caused all its steps."""
    endless = itertools.chain.from_iterable(bench.wave(_LIVE, REGULAR_RATE) for _ in itertools.count())
    probe, began = Probe(worker), time.perf_counter()
    patience = 60 + steps / 500

    def is_over() -> bool:
        return (probe.other_steps >= steps and probe.samples > 0) or time.perf_counter() - began > patience

    probe.run(endless, REGULAR_RATE, disturb=worker.site.release, until=is_over)
    if probe.other_steps != steps:
        raise BenchError(f"{steps:,} {what} caused {probe.other_steps:,} steps.")
    return [
        figure(f"{steps:,} {what} all ran in", f"{time.perf_counter() - began:.1f} s"),
        figure("regular events meanwhile", _delays(probe)),
        delay_under("p99 of regular events", probe.percentile(99), 500),
    ]


def _delays(probe: Probe) -> str:
    p50, p99 = (1000 * probe.percentile(percent) for percent in (50, 99))
    return f"all {probe.samples:,} ran; p50 {p50:,.0f} ms, p99 {p99:,.0f} ms"
