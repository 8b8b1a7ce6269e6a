"""One round: new topics, three workers, a steady load, faults until there have been enough, and the check."""

import itertools
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from confluent_kafka import KafkaException

from tests.chaos import faults
from tests.chaos.checker import Findings
from tests.chaos.fleet import WORKERS, Fleet
from tests.chaos.host import Host
from tests.support.workers import FLOWBRAKE, Installation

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
"""A first guess, for the rate of the load."""
LEAST_PER_SECOND, MOST_PER_SECOND = 500, 15_000
PATIENCE = 240
"""Seconds. Enough for a worker to give up on a broker and be restarted, on a machine that is busy with other work."""
RETRIES = 8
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
        return self.findings.clean and not self.findings.has_surplus and not self.problems

    def line(self):
        counts = self.findings.counts
        return (
            f"{time.monotonic() - self._began:5.0f} s: {self.faults.total()} faults, {self.findings.events:,} events, "
            f"{counts['lost']} lost, {counts['repeated']} repeated, {counts['wrong']} wrong"
        )

    def report(self):
        """Markdown tables, after the evidence of anything that went wrong."""
        counts = self.findings.counts
        figures = {
            "faults": self.faults.total(),
            "events": self.findings.events,
            "of them in the low lane": counts["low"],
            "commands": counts["commands"],
            "outputs equal byte for byte": counts["identical"],
            "outputs equal but for their times": counts["shifted"],
            "steps written and then aborted": counts["aborted"],
            **{name: counts[name] for name in (*Findings.FAULTS, *Findings.SURPLUS)},
            "seconds": round(time.monotonic() - self._began),
        }
        struck = {title: self.faults[fault] for fault, title in faults.TITLES.items() if self.faults[fault]}
        tables = {"fault": struck, "a worker exited, saying": dict(self.exits.most_common()), "in all": figures}
        lines = [*self.findings.examples, *self.problems]
        for heading, rows in tables.items():
            if rows:
                lines += [
                    "",
                    f"| {heading} | count |",
                    "|---|--:|",
                    *(f"| {name} | {n:,} |" for name, n in rows.items()),
                ]
        return "\n".join([*lines, ""])


@dataclass
class Plan:
    seed: int
    faults: int
    events: int
    deadline: float
    """On the monotonic clock. No fault begins after it."""
    kinds: list
    """Each is struck at least once, and again until the run has seen it happen."""
    control: bool = False


class Round:
    def __init__(self, cluster, folder, plan, tally, say=print):
        self.cluster, self.random, self.copies = cluster, random.Random(plan.seed), []
        self._folder, self._plan, self._tally, self._say = folder, plan, tally, say
        self._struck, self._counting = Counter(), threading.Lock()

    def run(self):
        plan, tally = self._plan, self._tally
        with (
            Installation(self.cluster.bootstrap, self._folder, PARTITIONS) as self.kafka,
            Fleet(self.kafka, tally.problems, CONTROL if plan.control else FLOWBRAKE) as self.fleet,
            Host(self.kafka, plan.seed, LEAST_PER_SECOND, tally.findings) as self.host,
        ):
            try:
                self._strike_until_done()
            except (Stuck, KafkaException) as error:
                logs = "\n".join(slot.worker.log[-1500:] for slot in self.fleet.slots)
                tally.problems.append(f"{error} The workers' logs end:\n{logs}")
            self.host.finish(PATIENCE if tally.findings.clean else 0)
            if self.host.unread and tally.findings.clean:
                tally.problems.append(f"The input topics lack {self.host.unread} records that were sent.")
            self.host.checker.count_aborted_steps()
            tally.exits += self.fleet.exits

    def count(self, fault):
        with self._counting:
            self._struck[fault] += 1
            self._tally.faults[fault] += 1

    def wait(self, probe, what, pause=0.2):
        deadline = time.monotonic() + PATIENCE
        while not (found := probe()):
            self.host.require_running()
            if time.monotonic() > deadline:
                raise Stuck(f"Waited {PATIENCE} s for {what}.")
            time.sleep(pause)
        return found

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
        plan = self._plan
        self.wait_for_flow()
        began = time.monotonic()
        for volley in self._volleys():
            self._pace(time.monotonic() - began)
            if time.monotonic() > plan.deadline or not self._tally.findings.clean:
                return
            time.sleep(self.random.uniform(0.2, 0.8))
            self._strike(volley)
            self.wait_for_flow()
            self._say(f"{self._tally.line()} ({', '.join(fault.__name__ for fault in volley)})")
        self.host.rate = MOST_PER_SECOND
        while self.host.events_sent < plan.events and time.monotonic() < plan.deadline and self._tally.findings.clean:
            sent = self.host.events_sent
            self.wait(lambda: self.host.events_sent > sent, "the load to go on")  # noqa: B023

    def _pace(self, seconds):
        """Spreads the events that are left over the faults that are left, however fast this machine is."""
        struck = self._struck.total()
        seconds_left = max(1, self._plan.faults - struck) * (seconds / struck if struck else SECONDS_PER_FAULT)
        rate = (self._plan.events - self.host.events_sent) / seconds_left
        self.host.rate = min(MOST_PER_SECOND, max(LEAST_PER_SECOND, rate))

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
        """Every kind once, then the workers' faults until there have been enough, then any kind that has missed."""
        plan = self._plan
        small = [fault for fault in faults.OF_A_WORKER if fault in plan.kinds]
        large = [[fault] for fault in plan.kinds if fault not in small]

        def lap():
            volleys = [small[first : first + WORKERS] for first in range(0, len(small), WORKERS)]
            self.random.shuffle(small)
            return volleys or large

        yield from lap() + large if small else large
        again = itertools.chain.from_iterable(iter(lap, None))
        while self._struck.total() < plan.faults:
            yield next(again)
        for fault in plan.kinds:
            for _ in range(RETRIES):
                if not self._tally.faults[fault]:
                    yield [faults.kill, fault]
            if not self._tally.faults[fault]:
                raise Stuck(f"The fault {fault.__name__} was never seen to happen.")
