"""A running contender, and the timing of one wave of events through it."""

import asyncio
import math
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import httpx
import rocksdict

from benchmarks import checks
from benchmarks.process import Process
from benchmarks.recording import unpacked
from benchmarks.site import Offsets, Site
from benchmarks.workloads import Event, Workload
from flowbrake.processors.model.port import LOG, STEPS
from flowbrake.state.store import RESERVED
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.topics import COMMANDS, apply_topics

MUTATIONS = "mutations"
FLOWBRAKE = (sys.executable, "-m", "flowbrake")


class Run(NamedTuple):
    events: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    broker_seconds: float = math.nan
    """The CPU time that the broker took meanwhile, where that is known."""

    @property
    def rate(self) -> float:
        return self.events / self.seconds

    @property
    def cpu_rate(self) -> float:
        return self.events / self.cpu_seconds


class Contender:
    """One process with topics of its own. It is timed from the release of a wave to the commit of its last offset."""

    name: str
    group: str
    share = 1.0
    """How much of each wave it gets, so that all take about as long."""

    def __init__(self, site: Site, folder: Path, workload: Workload) -> None:
        self.site, self.folder, self.workload = site, folder, workload
        self.processes: list[Process] = []

    @property
    def process(self) -> Process:
        return self.processes[0]

    def start(self) -> None:
        """Make its topics and launch it, without waiting for it."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Whatever must happen between `start` and the first events."""

    def warm_up(self, wave: Callable[[int], Sequence[Event]], size: int) -> None:
        """For waves of this size. `wave` gives so many new events."""
        self.feed(wave(max(1, round(size * self.share / 10))))

    def close(self) -> None:
        for process in self.processes:
            process.kill()
        self.site.delete_topics()

    def feed(self, events: Sequence[Event], topic: str = MUTATIONS) -> Run:
        goals = self.site.stage(topic, events)
        for process in self.processes:
            process.peak_bytes = 0
        cpu_before, broker_before, began = self._cpu_seconds(), self.site.broker_seconds(), time.perf_counter()
        self.site.release()
        self.process.wait_for("commit its input", lambda: self.has_committed(topic, goals))
        seconds = time.perf_counter() - began
        self.process.wait_until_quiet()
        cpu_seconds, broker_seconds = self._cpu_seconds() - cpu_before, self.site.broker_seconds() - broker_before
        return Run(len(events), seconds, cpu_seconds, self.process.peak_bytes, broker_seconds)

    def measure(self, events: Sequence[Event]) -> Run:
        """Like `feed`, but only right outputs give a result."""
        starts = {topic: self.site.ends(topic) for topic in (LOG, STEPS)}
        run = self.feed(events)
        self.check(events, self.site.read(LOG, starts[LOG]), self.site.read(STEPS, starts[STEPS]))
        return run

    def check(self, events: Sequence[Event], entries: Iterable[bytes], steps: Iterable[bytes]) -> None:
        checks.check_log(events, entries)
        checks.check_steps(events, steps)

    def has_committed(self, topic: str, goals: Offsets) -> bool:
        return self.site.has_committed(self.group, topic, goals)

    def _cpu_seconds(self) -> float:
        return sum(process.cpu_seconds() for process in self.processes)


class Worker(Contender):
    """`flowbrake worker`, with its default settings and its metrics on."""

    name = "Flowbrake"
    group = "flowbrake"
    count = 1
    program: Sequence[str] = FLOWBRAKE
    flags: Sequence[object] = ()
    variables: Mapping[str, str] | None = None

    def start(self) -> None:
        self.make_topics()
        self.launch()

    def make_topics(self) -> None:
        asyncio.run(apply_topics(Connection(self.site.broker, self.site.prefix), self.site.partitions))

    def launch(self) -> None:
        self._ports = [_free_port() for _ in range(self.count)]
        self.processes = []
        for number, port in enumerate(self._ports):
            flags = ("--broker", self.site.broker, "--prefix", self.site.prefix, "--metrics-port", port)
            command = (*self.program, "worker", *flags, *self.flags, "--data", self.data_folder(number))
            log = self.folder / f"worker-{number}.log"
            self.processes.append(Process(self.name, command, log, variables=self.variables))

    def data_folder(self, number: int = 0) -> Path:
        return self.folder / f"data-{number}"

    def prepare(self) -> None:
        self.wait_until_ready()
        self.command(list(self.workload.commands()))

    def wait_until_ready(self) -> None:
        with httpx.Client(trust_env=False) as client:
            self.process.wait_for("get ready", lambda: all(_is_ready(client, port) for port in self._ports))

    def command(self, commands: Sequence[Event]) -> None:
        starts = self.site.ends(LOG)
        self.feed(commands, COMMANDS)
        checks.check_answers(commands, self.site.read(LOG, starts))

    def disk_bytes(self) -> int:
        return sum(map(_size, self.data_folder().rglob("*")))

    def stop_and_count_rows(self) -> int:
        self.process.stop()
        return sum(1 for _ in unpacked(self.stored_rows()))

    def stored_rows(self) -> Iterator[tuple[bytes, bytes]]:
        """Once it has stopped."""
        for marker in self.data_folder().rglob("CURRENT"):
            options = rocksdict.Options(raw_mode=True)
            store = rocksdict.Rdict(str(marker.parent), options, access_type=rocksdict.AccessType.read_only())
            yield from (row for row in store.items() if not row[0].startswith(RESERVED))
            store.close()


class TwoWorkers(Worker):
    name = "Flowbrake, two workers"
    count = 2


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _is_ready(client: httpx.Client, port: int) -> bool:
    try:
        return client.get(f"http://127.0.0.1:{port}/readyz").is_success
    except httpx.TransportError:
        return False


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # compacted away since it was listed
        return 0
