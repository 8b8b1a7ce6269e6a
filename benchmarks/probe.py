"""The delay from sending an event to reading its committed step execution, at a steady pace."""

import itertools
import time
from collections.abc import Callable, Iterable
from contextlib import closing

from benchmarks import checks
from benchmarks.checks import BenchError
from benchmarks.contenders import MUTATIONS, Worker
from benchmarks.site import is_end
from benchmarks.workloads import COMPLETED, Event
from flowbrake.processors.model.port import BULK_STEPS, STEPS

_POLL_SECONDS = 0.002
_WATCH_SECONDS = 0.1
_PATIENCE_SECONDS = 60


class Probe:
    """An event is timed from when it was due, so a sender that falls behind makes the figures worse, never better."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._due_by_step_key: dict[bytes, float] = {}
        self._delays: list[float] = []
        self.other_steps = 0
        """Step executions that no event of the probe caused."""

    def run(
        self,
        events: Iterable[Event],
        rate: float,
        *,
        disturb: Callable[[], None] = lambda: None,
        until: Callable[[], bool] = lambda: False,
        timing: Callable[[Event], bool] = lambda event: True,
    ) -> None:
        """Call `disturb`, then send the events until they run out or `until` holds, and wait for their steps."""
        site, unsent = self._worker.site, iter(events)
        producer = site.live_producer(MUTATIONS)
        sent: list[Event] = []
        steps: list[bytes] = []
        with closing(site.reader({topic: site.ends(topic) for topic in (STEPS, BULK_STEPS)})) as reader:
            reader.consume(1, _PATIENCE_SECONDS)  # the end of a partition: it is connected
            disturb()
            began = watched = heard = time.perf_counter()
            is_sending = True
            while is_sending or self._due_by_step_key:
                now = time.perf_counter()
                if is_sending:
                    wanted = int((now - began) * rate) - len(sent)
                    due = list(itertools.islice(unsent, wanted))
                    site.send(producer, MUTATIONS, due)
                    producer.poll(0)
                    for position, event in enumerate(due, len(sent) + 1):
                        if event.verdict and event.verdict.outcome == COMPLETED:
                            key = f"{event.workspace}/{event.verdict.subject}".encode()
                            self._due_by_step_key[key] = began + position / rate if timing(event) else 0
                    sent += due
                    is_sending = len(due) == wanted and not until()
                if arrived := self._receive(reader):
                    steps += arrived
                    heard = now
                if now - watched > _WATCH_SECONDS:
                    self._worker.process.watch()
                    watched = now
                if now - heard > _PATIENCE_SECONDS:
                    raise BenchError(f"No step came for {_PATIENCE_SECONDS} s.")
        producer.flush(_PATIENCE_SECONDS)
        checks.check_steps(sent, steps)
        self._delays.sort()

    @property
    def samples(self) -> int:
        return len(self._delays)

    def percentile(self, percent: int) -> float:
        return self._delays[len(self._delays) * percent // 100]

    def _receive(self, reader) -> list[bytes]:
        messages = reader.consume(10_000, _POLL_SECONDS)
        now, ours = time.perf_counter(), []
        for message in messages:
            if message.error() is not None:
                if not is_end(message):
                    raise BenchError(f"The steps can't be read: {message.error()}")
            elif (due := self._due_by_step_key.pop(message.key(), None)) is None:
                self.other_steps += 1
            else:
                ours.append(message.value())
                if due:
                    self._delays.append(now - due)
        return ours
