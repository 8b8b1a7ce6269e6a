"""Three workers under a supervisor, which restarts any that exits, as systemd or Kubernetes would."""

import re
import threading
from collections import Counter
from contextlib import contextmanager

from tests.support.workers import FLOWBRAKE

WORKERS = 3
WORKER_PARTIES = tuple(f"worker{number}" for number in range(WORKERS))
SESSION_SECONDS = 3
"""Half the default, so that more faults fit into a run."""
UNUSABLE = 2


class Slot:
    """One data folder, one link to the brokers, and the process that now has them."""

    def __init__(self, fleet, data, link):
        self._fleet, self.data, self.link, self.lock = fleet, data, link, threading.Lock()
        self.start()

    def start(self):
        fleet = self._fleet
        with fleet.starting:
            flags = ["--broker", self.link.bootstrap, "--session-timeout", SESSION_SECONDS, *fleet.flags]
            flags += ["--standbys", fleet.standbys]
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
    def __init__(self, kafka, network, problems, standbys, program=FLOWBRAKE):
        self.kafka, self.program, self.flags, self.starting = kafka, program, [], threading.Lock()
        self.exits, self._problems, self.standbys = Counter(), problems, standbys
        self.may_stall, self._in_outage = set(), False
        self.slots = [Slot(self, kafka.folder / f"data-{party}", network.link(party)) for party in WORKER_PARTIES]
        self._absent = set()
        self._closing, self._supervisor = threading.Event(), threading.Thread(target=self._supervise)

    def __enter__(self):
        self._supervisor.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._supervisor.join()

    @property
    def present(self):
        return [slot for slot in self.slots if slot not in self._absent]

    @contextmanager
    def without(self, slot):
        """Its worker is frozen or cut off, so what it says of its partitions means nothing."""
        self._absent.add(slot)
        try:
            yield
        finally:
            self._absent.remove(slot)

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
