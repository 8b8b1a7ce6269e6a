"""Three workers under a supervisor, which restarts any that exits, as systemd or Kubernetes would."""

import re
import threading
from collections import Counter
from contextlib import contextmanager

from tests.support.workers import FLOWBRAKE

WORKERS = 3
SESSION_SECONDS = 3
"""Half the default, so that more faults fit into a run."""
UNUSABLE = 2


class Slot:
    """One data folder, and the process that now has it."""

    def __init__(self, fleet, data):
        self._fleet, self.data, self.lock = fleet, data, threading.Lock()
        self.start()

    def start(self):
        fleet = self._fleet
        with fleet.starting:
            flags = ["--session-timeout", SESSION_SECONDS, *fleet.flags]
            self.worker = fleet.kafka.worker(*flags, data=self.data, wait=False, program=fleet.program)

    @contextmanager
    def taken(self):
        """Keeps the supervisor away, and gives a running worker. If that has ended by the end, another is started."""
        with self.lock:
            self.revive()
            yield self.worker
            if not self.worker.running:
                self.start()

    def revive(self):
        if not self.worker.running:
            self._fleet.note_exit(self.worker)
            self.start()

    @property
    def partitions(self):
        """How many it is processing, or 0 unless it has recovered them all."""
        worker = self.worker
        return worker.metric("flowbrake_partitions") if worker.get("/readyz")[0] == 200 else 0


class Fleet:
    def __init__(self, kafka, problems, program=FLOWBRAKE):
        self.kafka, self.program, self.flags, self.starting = kafka, program, [], threading.Lock()
        self.exits, self._problems = Counter(), problems
        self.may_stall, self._in_outage = set(), False
        self.slots = [Slot(self, kafka.folder / f"data-{number}") for number in range(WORKERS)]
        self._closing, self._supervisor = threading.Event(), threading.Thread(target=self._supervise)

    def __enter__(self):
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._supervisor.join()

    @contextmanager
    def outage(self):
        """A worker that lives through any of this may give up waiting for Kafka."""
        self._in_outage = True
        try:
            yield
        finally:
            self.may_stall.update(self.kafka.workers)
            self._in_outage = False

    def note_exit(self, worker):
        """A worker may exit by itself, but only with a sentence that says why, and not because it hung."""
        status, sentences = worker.process.returncode, re.findall(r"^Error: (.*)", worker.log, re.MULTILINE)
        hung = "Error: The worker has waited" in worker.log and not (self._in_outage or worker in self.may_stall)
        if status == UNUSABLE and sentences and not hung:
            self.exits[re.sub(r"\S*[/\d]\S*", "_", sentences[-1])] += 1
        else:
            self._problems.append(f"A worker exited with {status}:\n{worker.log[-3000:]}")

    def _supervise(self):
        while not self._closing.wait(0.2):
            for slot in self.slots:
                if slot.lock.acquire(blocking=False):
                    try:
                        slot.revive()
                    finally:
                        slot.lock.release()
