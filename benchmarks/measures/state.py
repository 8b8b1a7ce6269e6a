"""What much state costs: speed, memory, disk, and the time to rebuild it."""

import dataclasses
import math
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import workloads
from benchmarks.bench import TURN_EVENTS, TURNS, Bench, cpu_ratios, peak, rate, rate_ratios, results_table
from benchmarks.checks import BenchError
from benchmarks.contenders import MUTATIONS, Worker
from benchmarks.recording import rows_per_event
from benchmarks.report import (
    MB,
    at_least,
    figure,
    median_at_least,
    median_under,
    memory_under,
    spread,
    table,
    targets,
    under,
)
from benchmarks.site import Offsets
from flowbrake.streams.kafka.topics import COMMANDS

LIVE_ROWS = 10_000_000
WAITING_EXECUTIONS = 1_000_000
RECOVERED_ROWS = 1_000_000
EXPIRY_EVENTS = 1_200_000
EXPIRY_MINUTES = 60

_NOTHING_EXPIRES = {"dedup": "24h", "echo": "24h"}
_SOON_EXPIRES = {"duplicate": "1m", "echo": "1m"}
_SHORTEST_RECOVERY_SECONDS = 0.5  # starts differ by a few tenths
_EXPIRY_PERIODS = 6
_WAVES_IN_A_PERIOD = 5


def scale(bench: Bench) -> Iterator[str]:
    """A worker with 10 million live rows, beside one with a tenth of the events and records."""
    workload = workloads.unlimited("scale", workloads.tenants(100), **_NOTHING_EXPIRES)
    size = TURNS * bench.size(TURN_EVENTS)
    events = math.ceil(bench.size(LIVE_ROWS) / rows_per_event(workload))
    with bench.worker(workload) as small, bench.worker(workload) as large:
        # Each reaches its full number with the last of the timed waves.
        bench.fill(small, workload, max(size // 10, events // 10 - size * bench.rounds))
        filling_peak = bench.fill(large, workload, max(size, events - size * bench.rounds))
        few, many = bench.in_turns({"a tenth": small, "all": large}).values()
        disk_bytes = large.disk_bytes()
        names = [f"{worker.stop_and_count_rows():,} rows at the end" for worker in (small, large)]
    yield results_table(dict(zip(names, (few, many), strict=True)))
    yield targets(
        median_at_least("rate with ten times the rows", rate_ratios(many, few), 0.8),
        figure("the same by CPU time", spread(cpu_ratios(many, few), ".2f")),
        memory_under("peak memory", max(filling_peak, peak(many)), 1000),
        figure("data folder", f"{disk_bytes / MB:,.0f} MB"),
    )


def waiting(bench: Bench) -> Iterator[str]:
    """Other workspaces' events beside a million waiting executions, and beside none."""
    active, sleeping = workloads.tenants(50), workloads.tenants(50, "campaign")
    others = workloads.unlimited("waiting", active)
    both = dataclasses.replace(others, workspaces=active + sleeping, waits=dict.fromkeys(sleeping, "1d"))
    campaign = workloads.unlimited("campaign", sleeping, "waiting")
    count = bench.size(WAITING_EXECUTIONS)
    with bench.worker(both) as empty, bench.worker(both) as full:
        checked = max(1, count // 100)
        full.measure(bench.wave(campaign, checked))
        filling_peak = bench.fill(full, campaign, count - checked)
        for worker in (empty, full):
            worker.feed(bench.wave(others, bench.size(TURN_EVENTS)))
        results = bench.in_turns({"none waiting": empty, f"{count:,} waiting": full}, others)
    beside_none, beside_many = results.values()
    yield results_table(results)
    yield targets(
        memory_under("peak memory", max(filling_peak, peak(beside_many)), 500),
        median_under("time for each other event, against none waiting", rate_ratios(beside_none, beside_many), 1.2),
        figure("the same by CPU time", spread(cpu_ratios(beside_none, beside_many), ".2f")),
    )


def expiry(bench: Bench) -> Iterator[str]:
    """The data folder of one partition, through an hour of new records with windows of a minute."""
    workload = workloads.unlimited("expiry", workloads.tenants(10), **_SOON_EXPIRES)
    size = bench.size(EXPIRY_EVENTS // (_EXPIRY_PERIODS * _WAVES_IN_A_PERIOD))
    events = size * _EXPIRY_PERIODS * _WAVES_IN_A_PERIOD
    sizes, rows = [], []
    with bench.starting(_Latecomer, workload, partitions=1) as worker:
        goals = _leave_backlog(bench, worker, size, events)
        worker.launch()
        worker.wait_until_ready()
        for period, waves in enumerate(_in_periods(goals), 1):
            cpu_before, samples = worker.process.cpu_seconds(), []
            for goal in waves:
                worker.process.wait_for("commit its input", partial(worker.has_committed, MUTATIONS, goal))
                samples.append(worker.disk_bytes())
            sizes += samples
            minutes, so_far = (whole * period // _EXPIRY_PERIODS for whole in (EXPIRY_MINUTES, events))
            cpu_seconds = worker.process.cpu_seconds() - cpu_before
            mean_rate = f"{size * len(waves) / cpu_seconds:,.0f}" if cpu_seconds else "too few to time"
            rows.append((str(minutes), f"{so_far:,}", spread(each / MB for each in samples), mean_rate))
        worker.measure(bench.wave(workload, min(size, 1000)))
        live_rows = worker.stop_and_count_rows()
    yield table(("minutes", "events so far", "data folder, MB", "events for each CPU-second"), rows)
    written = events * rows_per_event(workload)
    # Medians, since a compaction holds its old and new files at once. It is 1.67 where nothing expires.
    third = len(sizes) // 3
    growth = statistics.median(sizes[-third:]) / statistics.median(sizes[third:-third])
    yield targets(
        under("folder in the last third, against the middle third", growth, 1.2),
        under(f"rows left, of about {written:,.0f} written", 100 * live_rows / written, 50, "%", ".0f"),
    )


class _Latecomer(Worker):
    def start(self) -> None:
        self.make_topics()


def _leave_backlog(bench: Bench, worker: Worker, size: int, events: int) -> list[Offsets]:
    """Input of the past hour, since a worker lets no stamp rush its clock. Returns where each wave ends."""
    site, span, goals = worker.site, 60_000 * EXPIRY_MINUTES, []
    began = time.time() * 1000 - span
    with site.backdated(COMMANDS, began, 0):
        site.stage(COMMANDS, list(worker.workload.commands()))
        site.release()
    with site.backdated(MUTATIONS, began, span / events):
        for _ in range(events // size):
            goals.append(site.stage(MUTATIONS, bench.wave(worker.workload, size)))
            site.release()
    return goals


def _in_periods(goals: list[Offsets]) -> list[list[Offsets]]:
    return [goals[start : start + _WAVES_IN_A_PERIOD] for start in range(0, len(goals), _WAVES_IN_A_PERIOD)]


def recovery(bench: Bench) -> Iterator[str]:
    """A worker rebuilds its state from the changelog into an empty folder."""
    workload = workloads.unlimited("recovery", workloads.tenants(100), **_NOTHING_EXPIRES)
    steady_rate = rate(bench.steady_runs())
    with bench.worker(workload) as worker:
        known = bench.wave(workload, bench.size(5000))
        worker.measure(known)
        bench.fill(worker, workload, math.ceil(bench.size(RECOVERED_ROWS) / rows_per_event(workload)))
        rows = worker.stop_and_count_rows()
        start_up = _seconds_to_ready(worker)
        worker.process.stop()
        shutil.rmtree(worker.data_folder())
        seconds = _seconds_to_ready(worker)
        worker.measure([event._replace(verdict=event.verdict._replace(outcome="skipped/duplicate")) for event in known])
        if (recovered := worker.stop_and_count_rows()) < rows:
            raise BenchError(f"Of {rows:,} rows, {recovered:,} came back.")
    if seconds - start_up < _SHORTEST_RECOVERY_SECONDS:
        yield f"{rows:,} rows are too few to time: ready in {seconds:.1f} s without them, and {start_up:.1f} s with."
        return
    rows_a_second = rows / (seconds - start_up)
    yield targets(
        figure(f"ready with {rows:,} rows", f"{seconds:.1f} s into an empty folder, {start_up:.1f} s with its own"),
        figure("rows a second, from the difference", f"{rows_a_second:,.0f}"),
        at_least("against the steady rate", rows_a_second / steady_rate, 3),
    )


def _seconds_to_ready(worker: Worker) -> float:
    began = time.perf_counter()
    worker.launch()
    worker.wait_until_ready()
    return time.perf_counter() - began
