"""What an event costs once rows expire as fast as they are made.

The guards keep their default lengths, and the input is a backlog of the past days. Its first hours build the state, and
the rest is timed.
"""

import dataclasses
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from benchmarks import checks, workloads
from benchmarks.bench import COSTS, Bench, costs, note
from benchmarks.checks import BenchError
from benchmarks.contenders import MUTATIONS, Contender, Run, Worker
from benchmarks.peers.launch import KafkaStreams
from benchmarks.recording import bytes_per_event, table_bytes
from benchmarks.report import MB, Row, at_least, figure, table, targets
from benchmarks.site import Offsets
from benchmarks.turns import Backlog, furthest_behind, together
from benchmarks.workloads import Event
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.port import LOG, STEPS
from flowbrake.streams.kafka.topics import COMMANDS

HOURS = 56
FILLING_HOURS = 27  # `adaptive` remembers a record for 26
MOST_HOURS_HELD = 40  # a sweep is a batch and some seconds behind, which here are hours
MOMENTS_AN_HOUR = 3
HUNDREDS_A_MOMENT = 45

_FEWEST_HUNDREDS = 24  # so that the timed hours take several turns, and several batches of each partition
_LARGE_TABLE = 0.05


class _Suspended(Worker):
    program = (sys.executable, "-m", "benchmarks.patient")
    flags = ("--session-timeout", 300, "--stall-timeout", 300)


class Young(_Suspended):
    name = "Flowbrake, young state"


class _Latecomer(_Suspended):
    def start(self) -> None:
        self.make_topics()


class Classic(_Latecomer):
    name = "Flowbrake, classic"


class Adaptive(_Latecomer):
    name = "Flowbrake, adaptive"


def sustained(bench: Bench) -> Iterator[str]:
    """Both presets and Kafka Streams, with rows expiring as fast as they are made, and young state beside them."""
    moment = 100 * max(_FEWEST_HUNDREDS, bench.size(HUNDREDS_A_MOMENT))
    hour = moment * MOMENTS_AN_HOUR
    timed_events = (HOURS - FILLING_HOURS) * hour
    undated = workloads.sustained(timed_events, bench.partitions)
    events = bench.wave(workloads.sustained(timed_events, bench.partitions, moment, 24 * hour), HOURS * hour)
    new_events = bench.wave(undated, timed_events)
    with ExitStack() as running:
        peer = running.enter_context(bench.starting(KafkaStreams, undated))
        young = running.enter_context(bench.starting(Young, undated))
        workers = [
            running.enter_context(bench.starting(kind, dataclasses.replace(undated, policy=policy)))
            for kind, policy in ((Classic, {}), (Adaptive, {"preset": "adaptive"}))
        ]
        young.prepare()
        bench.warm_up(young, 8 * hour)
        peer.warm_jit(partial(bench.wave, undated), 8 * hour)
        peer.process.suspend()
        inputs = {**dict.fromkeys((*workers, peer), events), young: new_events}
        outputs = {contender: {topic: contender.site.ends(topic) for topic in (LOG, STEPS)} for contender in inputs}
        last_stamp = time.time() * 1000
        fills = dict(_leave_backlog(contender, events, moment, last_stamp) for contender in (*workers, peer))
        fresh = Backlog(young, timed_events, young.site.ends(MUTATIONS), young.site.stage(MUTATIONS, new_events))

        _launch(workers)
        _fill(fills)
        young.site.release()
        fresh.take_turn()
        first_segments, compiled_before = peer.segments(), peer.process.thread_seconds("Compiler")
        runs = _time([*fills, fresh])
        compiling = (peer.process.thread_seconds("Compiler") - compiled_before) / runs[peer.name].cpu_seconds

        if not first_segments.keys() - peer.segments().keys():
            raise BenchError(f"{peer.name} dropped no segment while it was timed.")
        hours_held = {worker.name: _hours_held(worker, hour) for worker in workers}
        hours_held[peer.name] = (last_stamp - min(peer.segments().values())) / HOUR
        for contender, given in inputs.items():
            _check(contender, given, outputs[contender])
    yield table(
        ("contender", "events timed", "for each CPU-second", *COSTS, "peak MB", "hours of rows at the end"),
        (_row(name, run, hours_held.get(name)) for name, run in runs.items()),
    )
    yield targets(
        *_against("classic, against Kafka Streams", runs[Classic.name], runs[peer.name], 1.25),
        *_against("adaptive, against Kafka Streams", runs[Adaptive.name], runs[peer.name], 1),
        *_against("classic, against young state", runs[Classic.name], runs[Young.name], 0.85),
        figure(f"share of the JIT compiler in the CPU time of {peer.name}", f"{compiling:.0%}"),
    )


def _leave_backlog(contender: Contender, events: Sequence[Event], moment: int, until: float) -> tuple[Backlog, Offsets]:
    """Also gives where the filling hours end. Each moment is appended alone, as a worker reads one time for a batch."""
    site, began = contender.site, until - HOURS * HOUR
    if isinstance(contender, Worker):
        with site.backdated(COMMANDS, began, 0):
            site.stage(COMMANDS, list(contender.workload.commands()))
            site.release()
    starts, ends = site.ends(MUTATIONS), []
    with site.backdated(MUTATIONS, began, HOUR // MOMENTS_AN_HOUR, together=moment):
        for first in range(0, len(events), moment):
            ends.append(site.stage(MUTATIONS, events[first : first + moment]))
            site.release()
    return Backlog(contender, len(events), starts, ends[-1]), ends[FILLING_HOURS * MOMENTS_AN_HOUR]


def _launch(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.launch()
    for worker in workers:
        worker.wait_until_ready()
        worker.process.suspend()


def _fill(fills: dict[Backlog, Offsets]) -> None:
    """In turns too, so that a sweep is as far behind when the timing begins as when it ends."""
    note("building the state")
    while not all(backlog.contender.has_committed(MUTATIONS, goals) for backlog, goals in fills.items()):
        furthest_behind(list(fills)).take_turn()


def _time(backlogs: Sequence[Backlog]) -> dict[str, Run]:
    """Each one's last turn is left out, since it runs short of input."""
    for backlog in backlogs:
        backlog.turns.clear()
    while (backlog := furthest_behind(backlogs)).left:
        backlog.take_turn()
        note(f"{backlog.contender.name}: {backlog.turns[-1].cpu_rate:,.0f}/CPU-s, {backlog.left:,} events left")
    if any(len(backlog.turns) < 2 for backlog in backlogs):
        raise BenchError("The backlog is too short to time: raise --scale.")
    return {backlog.contender.name: together(backlog.turns[:-1]) for backlog in backlogs}


def _hours_held(worker: Worker, events_an_hour: int) -> float:
    """By the size of the large table that reaches furthest back. It is stopped at once, and so sweeps nothing more."""
    worker.process.resume()
    worker.process.stop()
    worker.process.wait_for_success()  # or its folder would lack the latest rows
    held, growth = table_bytes(worker.stored_rows()), bytes_per_event(worker.workload)
    large = {letter: size for letter, size in growth.items() if size >= _LARGE_TABLE * sum(growth.values())}
    hours = max(held[letter] / size / events_an_hour for letter, size in large.items())
    if hours > MOST_HOURS_HELD:
        raise BenchError(f"{worker.name} still holds the rows of {hours:.0f} of the {HOURS} hours.")
    return hours


def _check(contender: Contender, events: Sequence[Event], starts: dict[str, Offsets]) -> None:
    entries = contender.site.read(LOG, starts[LOG])
    checks.check_log(events, (entry for entry in entries if b'"type":"execution.' in entry))
    checks.check_steps(events, contender.site.read(STEPS, starts[STEPS]))


def _row(name: str, run: Run, hours_held: float | None) -> Row:
    hours = "" if hours_held is None else f"{hours_held:.0f}"
    return name, f"{run.events:,}", f"{run.cpu_rate:,.0f}", *costs([run]), f"{run.peak_bytes / MB:,.0f}", hours


def _against(what: str, ours: Run, theirs: Run, target: float) -> Iterator[Row]:
    yield at_least(f"events for each CPU-second, {what}", ours.cpu_rate / theirs.cpu_rate, target)
    if ours.broker_seconds > 0:
        our_cost, their_cost = ((run.cpu_seconds + run.broker_seconds) / run.events for run in (ours, theirs))
        yield figure("the same with the broker's CPU", f"{their_cost / our_cost:.2f}x")
