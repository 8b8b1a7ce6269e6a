"""What the measures of one invocation share: the broker, the sizes, and the races already run."""

import itertools
import math
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks import workloads
from benchmarks.contenders import Contender, Run, Worker
from benchmarks.report import MB, spread, table
from benchmarks.site import Site
from benchmarks.workloads import Event, Workload

STEADY_EVENTS = 120_000
SPARE_WAVES = 3
"""Room under the limits on volume, for warming up."""
TURNS = 5
TURN_EVENTS = 20_000
COSTS = ("CPU µs an event", "and the broker's")
_FILL_WAVE = 250_000

Kind = TypeVar("Kind", bound=Contender)
Results = dict[str, list[Run]]


@dataclass
class Bench:
    find_broker: Callable[[], str]
    folder: Path
    scale: float
    rounds: int
    seed: int
    partitions: int
    peers: Sequence[type[Contender]]
    earlier: type[Worker] | None = None
    """The worker of the commit that --against names."""
    broker_seconds: Callable[[], float] = lambda: math.nan
    """The broker's CPU time so far, where that is known."""
    races: dict[str, Results] = field(default_factory=dict)
    """By workload, for the measures whose target is a multiple of another's result."""
    failures: list[str] = field(default_factory=list)
    _wave_numbers: Iterator[int] = field(default_factory=itertools.count)

    @property
    def versions(self) -> tuple[type[Worker], ...]:
        return (Worker, self.earlier) if self.earlier else (Worker,)

    def size(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def seconds(self, full: float) -> float:
        return max(min(full, 3), full * min(self.scale, 1))

    def total(self, size: int) -> int:
        """The most events that a contender meets in a race with waves of this size."""
        return size * (self.rounds + SPARE_WAVES)

    def wave(self, workload: Workload, size: int) -> list[Event]:
        """Events that no contender has seen."""
        return workload.wave(self.seed, next(self._wave_numbers), size)

    @contextmanager
    def starting(self, kind: type[Kind], workload: Workload, partitions: int | None = None) -> Iterator[Kind]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        site = Site(self.find_broker(), partitions or self.partitions, self.broker_seconds)
        with closing(kind(site, folder, workload)) as contender:
            contender.start()
            yield contender
        shutil.rmtree(folder)

    @contextmanager
    def worker(
        self, workload: Workload, partitions: int | None = None, kind: type[Worker] = Worker
    ) -> Iterator[Worker]:
        with self.starting(kind, workload, partitions) as worker:
            worker.prepare()
            yield worker

    def fill(self, worker: Worker, workload: Workload, events: int) -> int:
        """Build up state, untimed. Returns the peak memory on the way."""
        peak_bytes = 0
        for done in range(0, events, _FILL_WAVE):
            run = worker.feed(self.wave(workload, min(_FILL_WAVE, events - done)))
            peak_bytes = max(peak_bytes, run.peak_bytes)
            note(f"filling: {done + run.events:,} of {events:,} events, {run.rate:,.0f} a second")
        return peak_bytes

    def race(self, workload: Workload, size: int, kinds: Iterable[type[Contender]]) -> Results:
        """The worker is always in it. Another contender that fails is reported, and left out of the results."""
        with ExitStack() as running:
            contenders: dict[str, Contender] = {}
            for kind in (Worker, *kinds):
                with self._dropping_on_failure(kind.name, contenders):
                    contenders[kind.name] = running.enter_context(self.starting(kind, workload))
            for name, contender in list(contenders.items()):
                with self._dropping_on_failure(name, contenders):
                    contender.prepare()
                    self.warm_up(contender, size)
            return self.interleave(workload, size, contenders)

    def warm_up(self, contender: Contender, size: int) -> None:
        contender.warm_up(partial(self.wave, contender.workload), size)

    def interleave(self, workload: Workload, size: int, contenders: dict[str, Contender]) -> Results:
        """In each round every contender takes the same wave, one at a time. Every other round reverses their order."""
        results: Results = {name: [] for name in contenders}
        for number in range(1, self.rounds + 1):
            events = self.wave(workload, size)
            for name, contender in list(contenders.items())[:: 1 if number % 2 else -1]:
                with self._dropping_on_failure(name, contenders):
                    run = contender.measure(events[: max(1, round(size * contender.share))])
                    results[name].append(run)
                    note(
                        f"{workload.name} {number}/{self.rounds}, {name}: {run.rate:,.0f}/s, {run.cpu_rate:,.0f}/CPU-s"
                    )
        return {name: results[name] for name in contenders}

    def in_turns(self, workers: dict[str, Worker], workload: Workload | None = None) -> Results:
        """Each round is the sum of short turns, since a machine's speed can halve from one long wave to the next.

        Without a `workload`, each worker gets its own.
        """
        results: Results = {name: [] for name in workers}
        for _ in range(self.rounds):
            turns: Results = {name: [] for name in workers}
            for _, (name, worker) in itertools.product(range(TURNS), workers.items()):
                turns[name].append(worker.measure(self.wave(workload or worker.workload, self.size(TURN_EVENTS))))
            for name, runs in turns.items():
                results[name].append(_as_one(runs))
        return results

    def steady_runs(self) -> list[Run]:
        """The worker's runs on the steady workload, made now if no measure has made them."""
        if "steady" not in self.races:
            size = self.size(STEADY_EVENTS)
            self.races["steady"] = self.race(workloads.steady(self.total(size)), size, ())
        return self.races["steady"][Worker.name]

    def against_steady(self, take_run: Callable[[], Run]) -> list[float]:
        """Each rate as a multiple of a steady run's just before it, since a machine's speed drifts between measures."""
        size = self.size(STEADY_EVENTS)
        workload = workloads.steady(self.total(size))
        with self.worker(workload) as worker:
            self.warm_up(worker, size)
            pairs = [(worker.measure(self.wave(workload, size)), take_run()) for _ in range(self.rounds)]
        return [other.rate / steady.rate for steady, other in pairs]

    def fail(self, what: str, error: Exception) -> None:
        self.failures.append(what)
        print(f"**{what} failed.** {type(error).__name__}: {error}\n", flush=True)

    @contextmanager
    def _dropping_on_failure(self, name: str, contenders: dict[str, Contender]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if name not in {peer.name for peer in self.peers}:
                raise
            self.fail(name, error)
            if dropped := contenders.pop(name, None):
                dropped.close()


def _as_one(runs: Sequence[Run]) -> Run:
    return Run(
        sum(run.events for run in runs),
        sum(run.seconds for run in runs),
        sum(run.cpu_seconds for run in runs),
        peak(runs),
        sum(run.broker_seconds for run in runs),
    )


def rate_ratios(runs: Sequence[Run], against: Sequence[Run]) -> list[float]:
    """Each is of one round's two runs, since a machine's speed drifts between rounds."""
    return [one.rate / other.rate for one, other in zip(runs, against, strict=True)]


def cpu_ratios(runs: Sequence[Run], against: Sequence[Run]) -> list[float]:
    return [one.cpu_rate / other.cpu_rate for one, other in zip(runs, against, strict=True)]


def rate(runs: Sequence[Run]) -> float:
    return statistics.median(run.rate for run in runs)


def cpu_rate(runs: Sequence[Run]) -> float:
    return statistics.median(run.cpu_rate for run in runs)


def peak(runs: Sequence[Run]) -> int:
    return max(run.peak_bytes for run in runs)


def costs(runs: Sequence[Run]) -> tuple[str, str]:
    broker = statistics.median(run.broker_seconds / run.events for run in runs)
    return f"{1e6 / cpu_rate(runs):,.1f}", "not known" if math.isnan(broker) else f"{1e6 * broker:,.1f}"


def results_table(results: Results) -> str:
    header = ("contender", "events", "events a second", "for each CPU-second", *COSTS, "peak MB")
    rows = [
        (
            name,
            f"{runs[0].events:,}",
            spread(run.rate for run in runs),
            spread(run.cpu_rate for run in runs),
            *costs(runs),
            spread(run.peak_bytes / MB for run in runs),
        )
        for name, runs in results.items()
    ]
    return table(header, rows)


def note(progress: str) -> None:
    print(f"  {progress}", file=sys.stderr, flush=True)
