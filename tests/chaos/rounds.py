"""One round: new topics, three workers and `serve`, a steady load, faults until there are enough, and the check."""

import random
import sys
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.chaos import kinds
from tests.chaos.console import Console
from tests.chaos.fleet import SESSION_SECONDS, WORKER_PARTIES, WORKERS, Fleet
from tests.chaos.host import Host
from tests.chaos.schedule import Stuck, volleys
from tests.chaos.senders import API, CLIENT
from tests.support.workers import FLOWBRAKE, Installation

PARTITIONS = 6
PARTIES = (*WORKER_PARTIES, "serve", "client")
"""Those that reach the brokers through the proxy. The checker and confluent-kafka's producer go straight there."""
BROKER_SETTINGS = {
    "group.min.session.timeout.ms": 1000,
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "num.network.threads": 1,  # for each listener
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 32 << 20,
    "log.segment.delete.delay.ms": 1000,
}
SECONDS_PER_FAULT = 2.5
"""A first guess, for the rate of the load."""
LEAST_PER_SECOND, MOST_PER_SECOND = 500, 5000
PATIENCE = 240
"""Seconds. Enough for a worker to give up on a broker and be restarted, on a machine that is busy with other work."""
CONTROL = [sys.executable, "-m", "tests.chaos.control"]


class Round:
    def __init__(self, cluster, network, folder, plan, tally, say=print):
        self.cluster, self.random, self.copies = cluster, random.Random(plan.seed), []
        self._network, self._folder, self._plan, self._tally, self._say = network, folder, plan, tally, say
        self._struck, self._counting = Counter(), threading.Lock()

    def run(self):
        """Gives whether it passed. If not, its topics stay on the brokers."""
        plan, tally, link = self._plan, self._tally, self._network.link
        failures, program = tally.failures, CONTROL if plan.control else FLOWBRAKE
        with Installation(self.cluster.bootstrap, self._folder, PARTITIONS) as self.kafka:
            try:
                with (
                    Fleet(self.kafka, self._network, tally.problems, plan.standbys, program) as self.fleet,
                    Console(self.kafka, link("serve"), link("api")) as self.console,
                    Host(self.kafka, link("client"), self.console, plan.seed, tally.findings) as self.host,
                ):
                    self._strike_and_check()
            except Exception:  # the rounds after it may still tell something
                tally.problems.append(traceback.format_exc())
            self.kafka.keeps_topics = tally.failures > failures
        return tally.failures == failures

    def _strike_and_check(self):
        tally = self._tally
        try:
            self._strike_until_done()
        except Stuck as error:
            logs = "\n".join(slot.worker.log[-1500:] for slot in self.fleet.slots)
            tally.problems.append(f"{error} The workers' logs end:\n{logs}")
        finally:
            tally.exits += self.fleet.exits
        self.host.finish(PATIENCE if tally.findings.clean else 0)
        self.console.require_running()
        if self.host.unread and tally.findings.clean:
            tally.problems.append(f"The input topics lack {self.host.unread} records that were sent.")
        self.host.checker.count_aborted_steps()

    def count(self, fault):
        with self._counting:
            self._struck[fault] += 1
            self._tally.faults[fault] += 1

    def wait(self, probe, what, pause=0.2):
        deadline = time.monotonic() + PATIENCE
        while not (found := probe()):
            self.host.require_running()
            self.console.require_running()
            if time.monotonic() > deadline:
                raise Stuck(f"Waited {PATIENCE} s for {what}.")
            time.sleep(pause)
        return found

    def wait_for_takeover(self):
        time.sleep(SESSION_SECONDS)
        self.wait(lambda: sum(slot.partitions for slot in self.fleet.present) == PARTITIONS, "a takeover")

    def wait_for_flow(self):
        """Until all three workers have recovered, every partition has then given a log entry, and both clients work."""

        def all_ready():
            shares = []
            for slot in self.fleet.slots:
                shares.append(slot.partitions)
                if not shares[-1]:
                    return False
            return sum(shares) == PARTITIONS

        entries, calls = self.host.checker.entries, self.host.senders.calls
        called = {way: calls[way] for way in (API, CLIENT)}
        self.wait(all_ready, "three workers to share the partitions")
        before = [entries[number] for number in range(PARTITIONS)]
        self.wait(lambda: all(entries[n] > count for n, count in enumerate(before)), "every partition to flow", 0.05)
        for way, count in called.items():
            self.wait(lambda: calls[way] > count, f"{way} to take events", 0.05)  # noqa: B023

    def _strike_until_done(self):
        plan = self._plan
        self.host.rate = LEAST_PER_SECOND
        self.wait_for_flow()
        began = time.monotonic()
        for volley in volleys(plan, self.random, self._struck, self._tally.faults):
            self._pace(time.monotonic() - began)
            if time.monotonic() > plan.deadline or not self._tally.findings.clean:
                return
            time.sleep(self.random.uniform(0.1, 0.5))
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
        if kinds.TARGET[volley[0]] in (kinds.BROKERS, kinds.TOPICS):
            return volley[0](self)
        slots = self.random.sample(self.fleet.slots, WORKERS)
        links = [slot.link for slot in self.random.sample(slots, WORKERS)]
        # `serve` rightly refuses to start while Kafka is out of its reach.
        producers = ["client", "api", *(() if kinds.BY_NAME["kill_serve"] in volley else ["serve"])]
        links.append(self._network.link(self.random.choice(producers)))
        with ThreadPoolExecutor(len(volley)) as threads:
            strikes = []
            for fault in volley:
                is_of_a_link = fault in kinds.OF_A_LINK
                strikes.append(threads.submit(fault, self, (links if is_of_a_link else slots).pop()))
                time.sleep(self.random.uniform(0, 0.2 if is_of_a_link else 0.4))
        for strike in strikes:
            strike.result()
