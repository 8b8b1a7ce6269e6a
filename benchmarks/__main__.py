"""`python -m benchmarks [NAME...]`: Markdown on standard output, and progress on standard error."""

import math
import os
import platform
import signal
import tempfile
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import click
import psutil

from benchmarks.bench import Bench, note
from benchmarks.checks import BenchError
from benchmarks.contenders import Worker
from benchmarks.earlier import worker_at
from benchmarks.measures import applying, commandline, isolation, latency, state, sustained, takeover, throughput
from benchmarks.peers.launch import PEERS
from tests.support.broker import Cluster

# Those that write the most come last, so that the broker's flushing disturbs no delay.
MEASURES = {
    "help": commandline.help_text,
    "latency": latency.latency,
    "bulk": latency.bulk,
    "release": latency.release,
    "steady": throughput.steady,
    "storm": throughput.storm,
    "sparse": throughput.sparse,
    "clean": throughput.clean,
    "neighbour": latency.neighbour,
    "workflows": throughput.workflows,
    "tenants": throughput.tenants,
    "two-workers": throughput.two_workers,
    "run": commandline.run,
    "console": commandline.console,
    "apply": applying.apply,
    "isolation": isolation.isolation,
    "recovery": state.recovery,
    "takeover": takeover.takeover,
    "expiry": state.expiry,
    "sustained": sustained.sustained,
    "waiting": state.waiting,
    "scale": state.scale,
}
RACES = ("steady", "storm", "sparse")
COMPARABLE = (*RACES, "latency", "isolation")


@click.command(epilog="\b\n" + "\n".join(f"{name:12} {measure.__doc__}" for name, measure in MEASURES.items()))
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)), metavar="[NAME]...")
@click.option("--scale", default=1.0, type=click.FloatRange(0, min_open=True), help="Multiplies every size.")
@click.option("--rounds", default=3, type=click.IntRange(1), show_default=True, help="Timed runs of each contender.")
@click.option("--seed", default=1, show_default=True)
@click.option("--partitions", default=8, type=click.IntRange(1), show_default=True)
@click.option(
    "--peer",
    "peers",
    multiple=True,
    type=click.Choice([*PEERS, "none"]),
    help="Race only these in steady, storm and sparse.",
)
@click.option(
    "--against",
    metavar="REV",
    help=f"Race the worker of this commit in {', '.join(COMPARABLE)}, with no peer unless --peer names one.",
)
def main(
    names: tuple[str, ...],
    scale: float,
    rounds: int,
    seed: int,
    partitions: int,
    peers: tuple[str, ...],
    against: str | None,
) -> None:
    """Run the named measures, or all, on the broker at KAFKA_BOOTSTRAP or else on one started for the purpose.

    The exit status is 1 if a measure or a contender failed. A missed target is a result, and leaves it at 0.
    """
    names = names or (RACES if against else tuple(MEASURES))
    earlier = _earlier_worker(against, names) if against else None
    rivals = [PEERS[name] for name in peers or (() if against else PEERS) if name in PEERS]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that contenders and topics are cleared away
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowbrake-bench-")))

        given = os.environ.get("KAFKA_BOOTSTRAP")

        @cache
        def own_broker() -> Cluster:
            return stack.enter_context(Cluster(folder / "broker"))

        def find_broker() -> str:
            return given or own_broker().bootstrap

        def broker_seconds() -> float:
            return math.nan if given else sum(psutil.Process(own_broker().pid()).cpu_times()[:2])

        bench = Bench(find_broker, folder, scale, rounds, seed, partitions, rivals, earlier, broker_seconds)
        print(f"{_machine()} Scale {scale:g}, rounds {rounds}, seed {seed}, partitions {partitions}.\n")
        for name in names:
            _run(bench, name)
    if bench.failures:
        raise SystemExit(f"Failed: {', '.join(bench.failures)}.")


def _earlier_worker(revision: str, names: tuple[str, ...]) -> type[Worker]:
    if not set(names) & set(COMPARABLE):
        raise click.UsageError(f"--against needs one of the measures {', '.join(COMPARABLE)}.")
    try:
        return worker_at(revision)
    except BenchError as error:
        raise click.BadParameter(str(error), param_hint="--against") from error


def _run(bench: Bench, name: str) -> None:
    measure, began = MEASURES[name], time.monotonic()
    print(f"### {name}\n\n{measure.__doc__}\n", flush=True)
    try:
        for text in measure(bench):
            print(f"{text}\n", flush=True)
    except Exception as error:
        bench.fail(name, error)
    note(f"{name} took {time.monotonic() - began:.0f} s")


def _machine() -> str:
    cores, gigabytes = throughput.usable_cores(), psutil.virtual_memory().total / 1e9
    system = f"{platform.system()} {platform.machine()}"
    return f"{system}, {cores} cores, {gigabytes:.0f} GB, Python {platform.python_version()}."


if __name__ == "__main__":
    main()
