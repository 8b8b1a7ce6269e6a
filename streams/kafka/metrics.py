"""A worker's Prometheus metrics. A label is from a small fixed set, a partition's number, or one of ten workspaces."""

from collections import Counter as Tally
from collections.abc import Iterable, Mapping
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, disable_created_metrics

from flowbrake.processors.executions.results import NO_RESULT, STEP_FAILED
from flowbrake.processors.executions.states import COMPLETED, HELD, MOVES, WAITING
from flowbrake.processors.language import NOTICES, REASONS
from flowbrake.processors.model import port
from flowbrake.processors.model.port import Gauges, Output
from flowbrake.streams.kafka.busiest import Busiest
from flowbrake.streams.kafka.tally import STEP_TOPICS, OutputTally

SECONDS: Final = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
SHADOW: Final = "shadow/"


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(namespace="flowbrake", registry=self.registry)
        self._busiest = Busiest()
        self.registry.register(self._busiest)

        self.inputs = self._counter("inputs", "Inputs read and committed.", "lane")
        self.forwarded = self._counter("forwarded", "Inputs passed on to their workspace's partition.")
        self.inputs_lost = self._counter("inputs_lost", "Offsets that retention removed before they were read.", "lane")
        self.executions = self._counter("executions", "Entries in the log, by verdict.", "status", "reason")
        self.shadow = self._counter("shadow_executions", "Entries of work in shadow.", "status", "reason")
        self.steps = self._counter("steps", "Step executions emitted.", "kind", "lane")
        self.step_failures = self._counter("step_failures", "Steps that failed at the host, or timed out.", "reason")
        self.step_retries = self._counter("step_retries", "Attempts of a `try` after its first.")
        self.commands = self._counter("commands", "Commands answered.", "answer")
        self.notifications = self._counter("notifications", "Notifications sent.", "kind")
        self.dead_letters = self._counter("dead_letters", "Unusable inputs.", "reason")
        self.rebalances = self._counter("rebalances", "Assignments of partitions to this worker.")
        self.recovered_rows = self._counter("recovered_rows", "Changelog records applied in recovery.")
        self.future_stamps = self._counter("future_stamps", "Fetches with input that was stamped in the future.")
        self.rebuilds = self._counter("rebuilds", "Partitions whose data was stale or foreign, and was rebuilt.")

        self.ready = self._gauge("ready", "1 once this worker has recovered its partitions.")
        self.partitions = self._gauge("partitions", "Partitions that this worker is processing.")
        self.lag = self._gauge("lag", "Offsets between the last input taken and the end.", "lane", "partition")
        self.lag_seconds = self._gauge("lag_seconds", "Age of the oldest waiting input.", "lane", "partition")
        self.workspace_lag = self._gauge(
            "workspace_lag_seconds", "How far the slowest workspace is behind the engine's clock.", "partition"
        )
        self.open_transaction = self._gauge(
            "open_transaction_seconds", "How long an open transaction has withheld input.", "topic", "partition"
        )
        self.clock_ahead = self._gauge("clock_ahead_seconds", "The engine's clock, less the real time.", "partition")
        self.clock_skew = self._gauge("clock_skew_seconds", "The broker's clock, less this machine's.", "partition")
        self.unfinished = self._gauge("unfinished_executions", "Waiting, held and paused work.", "status", "reason")
        self.held = self._gauge("held_executions", "Held work.", "reason")
        self.breakers = self._gauge("breakers", "Workspaces whose breaker isn't closed.", "state")
        self.stopped = self._gauge("stopped_workspaces", "Workspaces that `workspace.pause` has stopped.")
        self.format = self._gauge("format", "The stored format that a partition is written in.", "partition")
        self.packs_used = self._gauge("packs_used_ratio", "The share of a partition's packs in use.", "partition")
        self.standbys_wanted = self._gauge("standbys_wanted", "This worker's --standbys.")
        self.standby_partitions = self._gauge("standby_partitions", "Others' partitions that this worker keeps warm.")
        self.standby_lag = self._gauge("standby_lag", "Changelog offsets that a standby has yet to read.", "partition")
        self.standby_behind = self._gauge("standby_behind_seconds", "Since the slowest standby last had everything.")

        self.batch_seconds = self._histogram("batch_seconds", "Time to decide one batch.")
        self.commit_seconds = self._histogram("commit_seconds", "Time to commit one batch.")

        # An alert on a series needs it to exist before its first rise.
        for lane in ("commands", "regular", "low"):
            self.inputs.labels(lane)
            self.inputs_lost.labels(lane)
        for failure in (STEP_FAILED, NO_RESULT):
            self.step_failures.labels(failure.name)
        for kind in NOTICES:
            self.notifications.labels(kind)
        self.shadow.labels(COMPLETED, "")
        held = [f"{HELD}/{name}" for name, reason in REASONS.items() if reason.status == HELD]
        self._unfinished = dict.fromkeys((WAITING, *held), 0)
        self.show_work([])

    def count_batch(self, inputs: Mapping[str, int], outputs: list[Output], forwarded: int) -> None:
        """Called once a batch is committed, so that nothing is counted that didn't happen."""
        for lane, count in inputs.items():
            self.inputs.labels(lane).inc(count)
        self.forwarded.inc(forwarded)
        tally = OutputTally(outputs)
        for topic, labels in tally.labels.items():
            for label, count in Tally(labels).items():
                if (series := self._series_of(topic, label)) is not None:
                    series.inc(count)
        for reason in tally.failures:
            self.step_failures.labels(reason).inc()
        self.step_retries.inc(tally.retries)
        self._busiest.count(tally.workspaces)

    def show_work(self, partitions: Iterable[Gauges]) -> None:
        executions, breakers = Tally(dict.fromkeys(self._unfinished, 0)), Tally(open=0, half_open=0)
        stopped = 0
        for gauges in partitions:
            stopped += gauges.stopped
            executions.update(gauges.executions)
            breakers.update(gauges.breakers)
        self.stopped.set(stopped)
        self._unfinished = dict(executions)
        for label, count in executions.items():
            status, _, reason = label.partition("/")
            self.unfinished.labels(status, reason).set(count)
            if status == HELD:
                self.held.labels(reason).set(count)
        for state, count in breakers.items():
            self.breakers.labels(state).set(count)

    def _series_of(self, topic: str, label: str) -> Counter | None:
        if topic in STEP_TOPICS:
            return self.steps.labels(label, "regular" if topic == port.STEPS else "low")
        if topic == port.NOTIFICATIONS:
            return self.notifications.labels(label)
        if topic == port.DEAD_LETTERS:
            return self.dead_letters.labels(label)
        if label.startswith("command."):
            return self.commands.labels(label.removeprefix("command."))
        status, _, reason = label.removeprefix(SHADOW).partition("/")
        counter = self.shadow if label.startswith(SHADOW) else self.executions
        return counter.labels(status, reason) if status in MOVES else None

    def _counter(self, name: str, about: str, *labels: str) -> Counter:
        return Counter(f"flowbrake_{name}_total", about, labels, registry=self.registry)

    def _gauge(self, name: str, about: str, *labels: str) -> Gauge:
        return Gauge(f"flowbrake_{name}", about, labels, registry=self.registry)

    def _histogram(self, name: str, about: str) -> Histogram:
        return Histogram(f"flowbrake_{name}", about, buckets=SECONDS, registry=self.registry)
