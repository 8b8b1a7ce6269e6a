"""The commands that need no broker."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from benchmarks import checks, workloads
from benchmarks.bench import STEADY_EVENTS, Bench, results_table
from benchmarks.contenders import FLOWBRAKE, Run
from benchmarks.process import ROOT, Process
from benchmarks.report import figure, median_at_least, spread, targets, under
from benchmarks.workloads import Event

_FIRST_TIME_MS = 1_700_000_000_000
_EVENTS_EACH_MS = 20
_STARTS_FOR_EACH_ROUND = 5


def run(bench: Bench) -> Iterator[str]:
    """`flowbrake run` on a file of the steady events, with its outputs going to a file."""
    size = bench.size(2 * STEADY_EVENTS)
    workload = workloads.steady(size)
    commands, events = list(workload.commands()), bench.wave(workload, size)
    workspace, publishing, everything, output = (
        bench.folder / name for name in ("workspace.json", "publishing.jsonl", "everything.jsonl", "output.jsonl")
    )
    workspace.write_bytes(orjson.dumps(next(workload.documents())))
    _write_lines(publishing, commands)
    _write_lines(everything, commands + events)
    runs = []

    def take_run() -> Run:
        start_up = _run_file(workspace, publishing, output)
        whole = _run_file(workspace, everything, output)
        _check(events, output)
        runs.append(
            Run(size, whole.seconds - start_up.seconds, whole.cpu_seconds - start_up.cpu_seconds, whole.peak_bytes)
        )
        return runs[-1]

    ratios = bench.against_steady(take_run)
    for path in (everything, output):
        path.unlink()
    yield results_table({"`flowbrake run`": runs})
    yield targets(median_at_least("rate, against the worker's", ratios, 1))


def help_text(bench: Bench) -> Iterator[str]:
    """`flowbrake --help`, beside an interpreter that only imports click."""
    ours, bare = [], []
    for _ in range(bench.rounds * _STARTS_FOR_EACH_ROUND):
        ours.append(_milliseconds(*FLOWBRAKE, "--help"))
        bare.append(_milliseconds(sys.executable, "-c", "import click"))
    yield targets(
        figure("`flowbrake --help`, ms", spread(ours)),
        figure("`python -c 'import click'`, ms", spread(bare)),
        under("the one against the other", statistics.median(ours) / statistics.median(bare), 3),
    )


def console(bench: Bench) -> Iterator[str]:
    """The console's history, as benchmarks/console.py measures it."""
    command = [sys.executable, "-m", "benchmarks.console", "--scale", str(bench.scale)]
    yield subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def _write_lines(path: Path, events: Sequence[Event]) -> None:
    with path.open("wb") as lines:
        for position, event in enumerate(events):
            lines.write(b'{"time":%d,%s\n' % (_FIRST_TIME_MS + position // _EVENTS_EACH_MS, event.value[1:]))


def _run_file(workspace: Path, events: Path, output: Path) -> Run:
    output.unlink(missing_ok=True)
    cpu_before, began = _children_cpu_seconds(), time.perf_counter()
    process = Process("flowbrake run", (*FLOWBRAKE, "run", workspace, events), output.with_suffix(".log"), output)
    try:
        process.wait_for_success()
    finally:
        process.kill()
    return Run(0, time.perf_counter() - began, _children_cpu_seconds() - cpu_before, process.peak_bytes)


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _check(events: Sequence[Event], output: Path) -> None:
    for check, mark in ((checks.check_log, b'"type":"execution.'), (checks.check_steps, b'"type":"step.')):
        with output.open("rb") as lines:
            check(events, (line for line in lines if mark in line))


def _milliseconds(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, check=True)
    return 1000 * (time.perf_counter() - began)
