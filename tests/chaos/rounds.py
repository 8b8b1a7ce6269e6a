"""One round: new topics, three workers, a steady load, faults until there have been enough, and the check."""

import itertools
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.chaos import faults
from tests.chaos.checker import Findings
from tests.chaos.fleet import WORKERS, Fleet
from tests.chaos.host import Host
from tests.support.workers import FLOWBRAKE, PATIENCE, Installation

PARTITIONS = 6
BROKER_SETTINGS = {
    "group.min.session.timeout.ms": 1000,
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 32 << 20,
    "log.segment.delete.delay.ms": 1000,
}
SECONDS_PER_FAULT = 3.5
"""About what one takes, which sets the rate of the load."""
MOST_PER_SECOND = 10_000
CONTROL = [sys.executable, "-m", "tests.chaos.control"]


class Stuck(Exception):
    """Something that must happen didn't."""


class Tally:
    """Of all the rounds of a run."""

    def __init__(self):
        self.findings, self.faults, self.exits, self.problems = Findings(), Counter(), Counter(), []
        self._began = time.monotonic()

    @property
    def passed(self):
        return self.findings.clean and not self.problems

    def line(self):
        counts = self.findings.counts
        return (
            f"{time.monotonic() - self._began:5.0f} s: {self.faults.total()} faults, {self.findings.events:,} events, "
            f"{counts['lost']} lost, {counts['repeated']} repeated, {counts['wrong']} wrong"
        )

    def report(self):
        counts = self.findings.counts
        lines = [*self.findings.examples, *self.problems, "Faults:"]
        lines += [f"{count:6} {kind}" for kind, count in self.faults.most_common()]
        lines += ["Workers that exited by themselves:"] if self.exits else []
        lines += [f"{count:6} {reason}" for reason, count in self.exits.most_common()]
        lines.append(
            f"Checked {counts['regular']:,} regular events, {counts['low']:,} low ones and {counts['commands']:,} "
            f"commands. {counts['identical']:,} outputs were equal byte for byte, and {counts['shifted']:,} but for "
            "their times."
        )
        return "\n".join([*lines, self.line()])


@dataclass
class Plan:
    seed: int
    faults: int
    events: int
    deadline: float
    """On the monotonic clock. No fault begins after it."""
    kinds: tuple = tuple(faults.BY_NAME.values())
    control: bool = False


class Round:
    def __init__(self, cluster, folder, plan, tally, say=print):
        self.cluster, self.random, self.copies = cluster, random.Random(plan.seed), []
        self._folder, self._plan, self._tally, self._say = folder, plan, tally, say
        self._struck, self._counting = 0, threading.Lock()

    def run(self):
        plan, tally = self._plan, self._tally
        rate = min(MOST_PER_SECOND, plan.events / (plan.faults * SECONDS_PER_FAULT))
        with (
            Installation(self.cluster.bootstrap, self._folder, PARTITIONS) as self.kafka,
            Fleet(self.kafka, tally.problems, CONTROL if plan.control else FLOWBRAKE) as self.fleet,
            Host(self.kafka, plan.seed, rate, tally.findings) as self.host,
        ):
            try:
                self._strike_until_done()
            except Stuck as error:
                logs = "\n".join(slot.worker.log[-1500:] for slot in self.fleet.slots)
                tally.problems.append(f"{error} The workers' logs end:\n{logs}")
            self.host.finish(15 if plan.control else PATIENCE)
            if self.host.unread:
                tally.problems.append(f"The input topics differ from what was sent by {self.host.unread} records.")
            tally.exits += self.fleet.exits

    def count(self, kind):
        with self._counting:
            self._struck += 1
            self._tally.faults[kind] += 1

    def wait(self, probe, what, pause=0.2):
        deadline = time.monotonic() + PATIENCE
        while not probe():
            self.host.require_running()
            if time.monotonic() > deadline:
                raise Stuck(f"Waited {PATIENCE} s for {what}.")
            time.sleep(pause)

    def wait_for_flow(self):
        """Until all three workers have recovered, and every partition has then given a log entry."""

        def all_ready():
            shares = [slot.partitions for slot in self.fleet.slots]
            return all(shares) and sum(shares) == PARTITIONS

        self.wait(all_ready, "three workers to share the partitions")
        entries = self.host.checker.entries
        before = [entries[number] for number in range(PARTITIONS)]
        self.wait(lambda: all(entries[n] > count for n, count in enumerate(before)), "every partition to flow")

    def _strike_until_done(self):
        plan, volleys = self._plan, self._volleys()
        self.wait_for_flow()
        while time.monotonic() < plan.deadline and self._tally.findings.clean:
            if self.host.events_sent < plan.events * min(1, self._struck / plan.faults):
                self.host.require_running()
                time.sleep(0.2)  # keeps the events spread among the faults
            elif self._struck < plan.faults:
                time.sleep(self.random.uniform(0.3, 1.3))
                self._strike(volley := next(volleys))
                self.wait_for_flow()
                self._say(f"{self._tally.line()} ({', '.join(fault.__name__ for fault in volley)})")
            else:
                return

    def _strike(self, volley):
        if volley[0] not in faults.OF_A_WORKER:
            return volley[0](self)
        with ThreadPoolExecutor(WORKERS) as threads:
            strikes = []
            for fault, slot in zip(volley, self.random.sample(self.fleet.slots, WORKERS), strict=False):
                strikes.append(threads.submit(fault, self, slot))
                time.sleep(self.random.uniform(0, 0.4))
        for strike in strikes:
            strike.result()

    def _volleys(self):
        """Every kind comes once before any comes again. Those of the whole installation are slow, and come seldom."""
        kinds = self._plan.kinds
        small = [fault for fault in faults.OF_A_WORKER if fault in kinds]
        large = [fault for fault in faults.OF_THE_INSTALLATION if fault in kinds]
        leaders = [faults.lost_leader] if faults.lost_leader in kinds and len(self.cluster.nodes) > 1 else []
        for lap in itertools.count():
            yield from (small[first : first + WORKERS] for first in range(0, len(small), WORKERS))
            yield from ([fault] for fault in (leaders if lap % 2 == 0 or not small else []))
            yield from ([fault] for fault in (large if lap % 8 == 0 or not small else []))
            self.random.shuffle(small)
