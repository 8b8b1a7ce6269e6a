"""How fast a backlog is worked off."""

import dataclasses
from collections.abc import Iterator

import psutil

from benchmarks import workloads
from benchmarks.bench import STEADY_EVENTS, Bench, Results, cpu_rate, cpu_ratios, peak, rate, rate_ratios, results_table
from benchmarks.contenders import TwoWorkers, Worker
from benchmarks.peers.launch import KafkaStreams, Limit, Quix, StockFaust
from benchmarks.report import Row, at_least, figure, median_at_least, median_under, memory_under, spread, targets, under
from benchmarks.workloads import Workload

STORM_EVENTS = 160_000
SPARSE_EVENTS = 400_000
MANY_TENANTS = 2000
CORES_FOR_TWO_WORKERS = 4  # one each, and two for the broker and this program

_STEADY_TARGETS = {KafkaStreams.name: 1, Quix.name: 2, StockFaust.name: 15, Limit.name: 0.28}


def steady(bench: Bench) -> Iterator[str]:
    """Many workspaces of 20 workflows, where most starts run."""
    size = bench.size(STEADY_EVENTS)
    results = _race(bench, workloads.steady(bench.total(size)), size)
    yield results_table(results)
    ours = results[Worker.name]
    yield targets(
        *(
            median_at_least(f"events for each CPU-second, against {name}", cpu_ratios(ours, results[name]), target)
            for name, target in _STEADY_TARGETS.items()
            if name in results
        ),
        *_against_earlier(bench, results),
    )


def storm(bench: Bench) -> Iterator[str]:
    """One workspace with nearly all refused, and a neighbour on its partition whose starts all run."""
    size = bench.size(STORM_EVENTS)
    yield from _beside_steady(bench, workloads.storm(bench.total(size), bench.partitions), size, 1.5)


def sparse(bench: Bench) -> Iterator[str]:
    """Nine events in ten match nothing."""
    size = bench.size(SPARSE_EVENTS)
    yield from _beside_steady(bench, workloads.sparse(bench.total(size)), size, 4)


def _beside_steady(bench: Bench, workload: Workload, size: int, target: float) -> Iterator[str]:
    results = _race(bench, workload, size)
    yield results_table(results)
    with bench.worker(workload) as worker:
        bench.warm_up(worker, size)
        ratios = bench.against_steady(lambda: worker.measure(bench.wave(workload, size)))
    yield targets(median_at_least("rate, against steady", ratios, target), *_against_earlier(bench, results))


def clean(bench: Bench) -> Iterator[str]:
    """Every event runs one workflow with one action, and no default guard objects."""
    size = bench.size(STEADY_EVENTS)
    results = bench.races["clean"] = bench.race(workloads.clean(bench.total(size)), size, [Limit])
    yield results_table(results)
    ours = results[Worker.name]
    yield targets(
        at_least(f"rate, as a share of {Limit.name}", 100 * rate(ours) / rate(results[Limit.name]), 15, "%", ".0f"),
        memory_under("peak memory", peak(ours), 500),
    )


def workflows(bench: Bench) -> Iterator[str]:
    """The sparse events, in workspaces of 20 workflows and of 1,000. The same 20 match in both."""
    size = bench.size(SPARSE_EVENTS)
    few = dataclasses.replace(
        workloads.sparse(size), workspaces=workloads.tenants(4), policy=workloads.NO_VOLUME_LIMITS
    )
    with bench.worker(few) as with_few, bench.worker(dataclasses.replace(few, workflows=1000)) as with_many:
        contenders = {"20 workflows": with_few, "1,000 workflows": with_many}
        for contender in contenders.values():
            bench.warm_up(contender, size)
        results = bench.interleave(few, size, contenders)
    yield results_table(results)
    cost = cpu_rate(results["20 workflows"]) / cpu_rate(results["1,000 workflows"])
    yield targets(under("CPU time for each event, 1,000 workflows against 20", cost, 1.2))


def tenants(bench: Bench) -> Iterator[str]:
    """The steady events on one partition, spread over 100 workspaces of 20 workflows and over 2,000."""
    few = dataclasses.replace(workloads.steady(0), policy=workloads.NO_VOLUME_LIMITS)
    many = dataclasses.replace(few, workspaces=workloads.tenants(max(len(few.workspaces), bench.size(MANY_TENANTS))))
    with bench.worker(few, partitions=1) as with_few, bench.worker(many, partitions=1) as with_many:
        for worker in (with_few, with_many):
            worker.feed(bench.wave(worker.workload, bench.size(STEADY_EVENTS)))
        results = bench.in_turns({"few workspaces": with_few, "many": with_many})
    among_few, among_many = results.values()
    names = (f"{len(each.workspaces):,} workspaces" for each in (few, many))
    yield results_table(dict(zip(names, results.values(), strict=True)))
    yield targets(
        median_under("CPU time for each event, many against few", cpu_ratios(among_few, among_many), 2),
        memory_under("peak memory", peak(among_many), 1000),
    )


def two_workers(bench: Bench) -> Iterator[str]:
    """The steady workload, shared by two workers."""
    cores = usable_cores()
    if cores < CORES_FOR_TWO_WORKERS:
        yield f"Not run: with {cores} cores, a second worker has none of its own. It takes {CORES_FOR_TWO_WORKERS}."
        return
    size = bench.size(2 * STEADY_EVENTS)
    results = bench.race(workloads.steady(bench.total(size)), size, [TwoWorkers])
    yield results_table(results)
    gain = rate(results[TwoWorkers.name]) / rate(results[Worker.name])
    yield targets(figure("rate of two workers, against one", f"{gain:.2f}x"))


def usable_cores() -> int:
    this = psutil.Process()
    return len(this.cpu_affinity()) if hasattr(this, "cpu_affinity") else psutil.cpu_count()


def _race(bench: Bench, workload: Workload, size: int) -> Results:
    rivals = [bench.earlier, *bench.peers] if bench.earlier else bench.peers
    bench.races[workload.name] = bench.race(workload, size, rivals)
    return bench.races[workload.name]


def _against_earlier(bench: Bench, results: Results) -> Iterator[Row]:
    if bench.earlier:
        name = bench.earlier.name
        now, then = results[Worker.name], results[name]
        yield figure(f"rate, against {name}", spread(rate_ratios(now, then), ".3f"))
        yield figure(f"events for each CPU-second, against {name}", spread(cpu_ratios(now, then), ".3f"))
