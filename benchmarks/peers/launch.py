"""How each peer is installed, started and checked."""

import importlib.metadata
import json
import math
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from benchmarks.bench import note
from benchmarks.checks import BenchError
from benchmarks.contenders import MUTATIONS, Contender
from benchmarks.process import Process, run_to_end
from benchmarks.recording import record_batches
from benchmarks.workloads import Event
from flowbrake.processors.model.limits import DAY, MINUTE
from flowbrake.processors.model.port import LOG, STEPS
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.topics import CHANGELOG, declared
from tests.support import broker

COMMIT_SECONDS = 0.5
QUIX = "quixstreams==3.28.1"
COMPRESSION = "lz4"

_MOST_WARMING_WAVES = 15
_FLAT = 0.03
_JVM = ("-Xms1g", "-Xmx1g", "-XX:+UseParallelGC", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseTransparentHugePages")
_CORE_NEEDS = ("cronsim", "google-re2", "librt", "mypy-extensions", "orjson", "sortedcontainers", "tzdata", "xxhash")


class Peer(Contender):
    group = "peer"
    changelog: str | None = None
    """The name of its changelog topic, unless it makes that itself."""

    def command(self) -> Sequence[object]:
        raise NotImplementedError

    def start(self) -> None:
        topics = {MUTATIONS: declared()[MUTATIONS].requires, LOG: {}, STEPS: {}}
        if self.changelog:
            topics[self.changelog] = declared()[CHANGELOG].requires
        self.site.create_topics(topics)
        job = {
            "broker": self.site.broker,
            "prefix": self.site.prefix,
            "group": self.group,
            "partitions": self.site.partitions,
            "folder": str(self.folder / "data"),
            "commit_seconds": COMMIT_SECONDS,
            "compression": COMPRESSION,
            "documents": list(self.workload.documents()),
        }
        job_file = self.folder / "job.json"
        job_file.write_text(json.dumps(job))
        self.processes = [Process(self.name, (*self.command(), job_file), self.folder / "peer.log")]


class KafkaStreams(Peer):
    name = "Kafka Streams"

    def command(self) -> Sequence[object]:
        jars, classes = broker.classpath(), self.folder.parent / "classes"
        if not classes.exists():
            sources = (Path(__file__).parent / "java").glob("*.java")
            run_to_end("javac", "-proc:none", "-cp", jars, "-d", classes, *sources)
        return "java", *_JVM, "-cp", f"{jars}:{classes}", "Main"

    def warm_up(self, wave: Callable[[int], Sequence[Event]], size: int) -> None:
        self.warm_jit(wave, size)
        self.feed(wave(size))

    def warm_jit(self, wave: Callable[[int], Sequence[Event]], size: int) -> None:
        """Until a wave is no faster, and leaves the compiler idle.

        Each spans some hours of a past day. So it meets expiry too, and its rows are gone when the timing begins.
        """
        best = 0.0
        with self.site.backdated(MUTATIONS, time.time() * 1000 - 6 * DAY, 10 * MINUTE, math.ceil(size / 20)):
            for _ in range(_MOST_WARMING_WAVES):
                before = self.process.thread_seconds("Compiler")
                run = self.feed(wave(size))
                compiling = (self.process.thread_seconds("Compiler") - before) / run.cpu_seconds
                note(f"warming {self.name}: {run.cpu_rate:,.0f}/CPU-s, {compiling:.0%} compiling")
                if run.cpu_rate < best * (1 + _FLAT) and compiling < _FLAT:
                    return
                best = max(best, run.cpu_rate)
        print(f"**{self.name} was still warming after {_MOST_WARMING_WAVES} waves.**\n", flush=True)

    def segments(self) -> dict[Path, int]:
        """The folders of its window stores, with the time at which each begins."""
        return {path: int(path.suffix[1:]) for path in (self.folder / "data").glob("*/*_*/*/*.[0-9]*")}


class Quix(Peer):
    name = "Quix Streams"
    share = 1 / 5

    def command(self) -> Sequence[object]:
        """It pins older confluent-kafka and pydantic than this project's, so it has a virtualenv of its own."""
        home = broker.JARS.parent / f"flowbrake-bench-{QUIX.replace('==', '-')}-{sys.implementation.cache_tag}"
        python, installed = home / "bin" / "python", home / "installed"
        wanted = [QUIX, *(f"{name}=={importlib.metadata.version(name)}" for name in _CORE_NEEDS)]
        if not installed.exists() or installed.read_text().split() != wanted:
            run_to_end(sys.executable, "-m", "venv", home)
            run_to_end(python, "-m", "pip", "install", "--quiet", *wanted)
            installed.write_text("\n".join(wanted))
        return python, "-m", "benchmarks.peers.quix"


class StockFaust(Peer):
    name = "stock Faust"
    share = 1 / 30
    changelog = f"{Peer.group}-state-changelog"

    def command(self) -> Sequence[object]:
        return sys.executable, "-m", "benchmarks.peers.stock_faust"


class Limit(Peer):
    name = "aiokafka alone"
    changelog = CHANGELOG

    def command(self) -> Sequence[object]:
        self._inputs, self._messages = record_batches(self.workload, self.site.partitions, tuning.BATCH_INPUTS)
        (self.folder / "recording.pickle").write_bytes(pickle.dumps((self._inputs, self._messages)))
        return sys.executable, "-m", "benchmarks.peers.limit"

    def check(self, events: Sequence[Event], entries: Iterable[bytes], steps: Iterable[bytes]) -> None:
        """It decides nothing, so only the amounts can be wrong. It rounds for each pair of partitions."""
        for topic, values in ((LOG, entries), (STEPS, steps)):
            recorded = sum(len(messages) for (name, _), messages in self._messages.items() if name == topic)
            expected = len(events) * recorded / self._inputs
            found = sum(1 for _ in values)
            if not math.isclose(found, expected, abs_tol=self.site.partitions**2):
                raise BenchError(f"{topic} got {found:,} messages, not {expected:,.0f}.")


PEERS: dict[str, type[Peer]] = {"streams": KafkaStreams, "quix": Quix, "faust": StockFaust, "limit": Limit}
