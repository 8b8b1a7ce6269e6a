"""How long a partition with much state stands still when its worker is killed."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, suppress

import httpx
import orjson
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import workloads
from benchmarks.bench import Bench, note
from benchmarks.contenders import MUTATIONS, Worker
from benchmarks.process import Process
from benchmarks.recording import record_batches, unpacked
from benchmarks.report import MB, figure, spread, targets, under
from benchmarks.workloads import Event
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import LOG, STEPS
from flowbrake.processors.tables.minutes import EXPIRES
from flowbrake.processors.tables.packs import PACKS_LETTER
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import Overlay
from flowbrake.state.store import FORMAT_VERSION, Changes
from flowbrake.streams.kafka import changelog, tuning
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.producer import KafkaLog
from flowbrake.streams.kafka.topics import CHANGELOG, check_topics
from tests.support.broker import free_ports

ROWS = 10_000_000
TARGET_SECONDS = 10
WAVE = 3 * tuning.BATCH_INPUTS
"""So that some is left after the batch in which a worker is killed."""

_MODEL = "sleeper-model"


def takeover(bench: Bench) -> Iterator[str]:
    """From kill -9 in mid-commit to the next committed step, with 10 million rows, with a standby and without."""
    workload, rows = workloads.unlimited("takeover", workloads.tenants(10)), bench.size(ROWS)
    with bench.starting(_Pair, workload, partitions=1) as pair:
        asyncio.run(_fill(Connection(pair.site.broker, pair.site.prefix), rows))
        note(f"the changelog has {rows:,} rows")
        pair.join(0, standbys=1)
        pair.join(1, standbys=1)
        pair.settle(standbys=1)
        pair.command(list(workload.commands()))
        known = bench.wave(workload, 1000)
        pair.measure(known)
        again = [event._replace(verdict=event.verdict._replace(outcome="skipped/duplicate")) for event in known]

        warm, standby_bytes = [], pair.processes[1].highest_bytes()
        for number in range(bench.rounds):
            if number:
                pair.join(pair.last_killed, standbys=1)
                pair.settle(standbys=1)
            warm.append(pair.kill_the_owner(bench.wave(workload, WAVE)))
            pair.measure(again)
            note(f"with a standby: {warm[-1]:.1f} s")
        pair.join(2, standbys=0)
        pair.settle(standbys=0)
        cold = pair.kill_the_owner(bench.wave(workload, WAVE))
        pair.measure(again)
    yield targets(
        under(f"with a standby and {rows:,} rows, at the slowest", max(warm), TARGET_SECONDS, " s", ".1f"),
        figure("all rounds, of which 6 s are the session timeout", f"{spread(warm, '.1f')} s"),
        figure("with no standby", f"{cold:.1f} s"),
        figure("with a standby, against none", f"{statistics.median(warm) / cold:.2f}x"),
        figure("peak memory of the standby", f"{standby_bytes / MB:,.0f} MB"),
    )


async def _fill(connection: Connection, rows: int) -> None:
    log = KafkaLog(connection, 0, await check_topics(connection))
    try:
        await log.claim()
        for number, changes in enumerate(_copies(rows)):
            checkpoint = (changelog.CHECKPOINT, changelog.checkpoint(str(number), 1, {}))
            await log.begin()
            await log.send(CHANGELOG, 0, [(key, value, []) for key, value in (checkpoint, *changes.items())])
            await log.commit()
    finally:
        await log.close()


def _copies(rows: int) -> Iterator[Changes]:
    """Of the rows that the engine packs for one workspace, under other names: deciding takes minutes."""
    _, messages = record_batches(workloads.unlimited("sleeper", [_MODEL]), 1, tuning.BATCH_INPUTS)
    packs = {key: value for key, value, _ in messages[CHANGELOG, 0] if chr(key[0]) == PACKS_LETTER}
    model = [(key.decode(), orjson.loads(value)) for key, value in unpacked(packs.items())]
    partition = Partition(Overlay(MemoryStore()), LANGUAGE, None, True, FORMAT_VERSION)
    for number, done in enumerate(range(0, rows, len(model))):
        other = f"{number:0{len(_MODEL)}}"
        for key, row in model[: rows - done]:
            partition.packs.put(key.replace(_MODEL, other), {**row, EXPIRES: row[EXPIRES] + number * MINUTE})
            partition.end_piece()
        partition.savepoint()
        yield (changes := partition.overlay.seal())
        partition.overlay.written(changes)


class _Pair(Worker):
    """Two workers at a time, each on a numbered folder. Once settled, the first of `processes` owns the partition."""

    last_killed: int

    def start(self) -> None:
        self.make_topics()
        self._seats: dict[Process, tuple[int, int]] = {}

    def join(self, folder: int, standbys: int) -> None:
        (port,) = free_ports(1)
        flags = ("--broker", self.site.broker, "--prefix", self.site.prefix, "--metrics-port", port)
        command = (*self.program, "worker", *flags, "--data", self.data_folder(folder), "--standbys", standbys)
        self.processes.append(Process(self.name, command, self.folder / f"worker-{folder}.log"))
        self._seats[self.processes[-1]] = folder, port

    def settle(self, standbys: int) -> None:
        def is_settled() -> bool:
            self.processes[1].watch()
            gauges = {process: _gauges(self._seats[process][1]) for process in self.processes}
            self.processes.sort(key=lambda process: -gauges[process].get("partitions", 0))
            owner, other = (gauges[process] for process in self.processes)
            is_warm = other.get("standby_partitions") == standbys and other.get("standby_behind_seconds", 1) < 1
            return bool(owner.get("partitions") and other.get("ready") and is_warm and not other.get("standby_lag"))

        self.process.wait_for("share its partition", is_settled)
        for process in self.processes:
            process.wait_until_quiet()
        self.process.wait_for("share its partition", is_settled)

    def kill_the_owner(self, events: list[Event]) -> float:
        """As its first steps reach the broker, so that its transaction is likely to be open. Gives the seconds."""
        site, owner = self.site, self.process
        starts = {topic: site.ends(topic) for topic in (LOG, STEPS)}
        goals = site.stage(MUTATIONS, events)
        site.release()
        while site.ends(STEPS) == starts[STEPS]:
            owner.watch()
        killed = time.perf_counter()
        owner.kill()
        self.processes.remove(owner)
        self.last_killed = self._seats[owner][0]
        with closing(site.reader({STEPS: site.ends(STEPS)})) as reader:
            self.process.wait_for("take over", lambda: any(not each.error() for each in reader.consume(100, 0)))
            seconds = time.perf_counter() - killed
        self.process.wait_for("commit its input", lambda: self.has_committed(MUTATIONS, goals))
        self.check(events, site.read(LOG, starts[LOG]), site.read(STEPS, starts[STEPS]))
        return seconds


def _gauges(port: int) -> dict[str, float]:
    time.sleep(0.1)  # a scrape takes the worker's time
    with suppress(httpx.TransportError):
        families = text_string_to_metric_families(httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text)
        return {each.name.removeprefix("flowbrake_"): each.value for family in families for each in family.samples}
    return {}
