"""The application outside: one thread that sends a steady load and checks what comes back.

Lanes overtake each other, so a workspace changes lane only once all that its input should cause has been seen. The
other workspaces carry the load meanwhile. Half of the workspaces send their events through `senders`.
"""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.chaos.checker import MEANT_AGAIN, Checker
from tests.chaos.senders import API, CLIENT, LIBRDKAFKA, Outbox, Senders
from tests.chaos.workload import SHORT_WAIT_MS, Script
from tests.support.workers import workspace_on

WORKSPACES_PER_PARTITION = 4
MOST_AWAITED = 100_000
"""The load pauses while this many outputs are outstanding, which bounds the checker's memory."""
STRETCH_SECONDS = (2, 10)
ASIDE_EVENTS = 200
SILENCE_SECONDS = 2
PULSE_SECONDS = 0.2
"""Between two sendings. With less, the cores go to the fixed cost of tiny transactions."""
WAYS = (LIBRDKAFKA, API, LIBRDKAFKA, CLIENT)
STRAGGLER_SECONDS = 2
"""A copy that its sender gave up on may land so long after the one that was confirmed."""


class Tenant:
    def __init__(self, script, partition, reference, way):
        self.script, self.partition, self.reference = script, partition, reference
        self.key, self.topic = script.workspace.encode(), None
        self.outbox = Outbox(way, script.workspace, reference)
        self.preset = "adaptive" if script.is_adaptive else "classic"
        self.steps_aside_at = 0
        self.aside = None
        """While it is out of the regular load: the steps that it has left to take."""

    @property
    def is_quiet(self):
        is_sending = self.outbox.waiting or self.outbox.doubted_at
        return not (is_sending or self.reference.unread or self.reference.ledger.awaited)


class Host:
    def __init__(self, kafka, client_link, console, seed, findings):
        self._kafka, self.rate, self._random, self._counts = kafka, 0, random.Random(seed), findings.counts
        homes = {
            workspace_on(partition, kafka.partitions, f"tenant{n}"): (
                partition,
                n == 0,
                WAYS[(partition + n) % len(WAYS)],
            )
            for partition in range(kafka.partitions)
            for n in range(WORKSPACES_PER_PARTITION)
        }
        self.checker = Checker(kafka, homes, findings)
        self.tenants = [
            Tenant(Script(name, seed, has_breaker), partition, self.checker.references[name.encode()], way)
            for name, (partition, has_breaker, way) in homes.items()
        ]
        outboxes = [tenant.outbox for tenant in self.tenants if tenant.outbox.way != LIBRDKAFKA]
        self.senders = Senders(outboxes, client_link.bootstrap, kafka.prefix, console)
        self._producer = kafka.producer(
            # With more, a batch can overtake one that a new leader turned away. librdkafka then takes a new epoch,
            # under which the broker can't recognise a retry of a batch that it already has.
            max_in_flight=1,
            message_timeout_ms=0,
            queue_buffering_max_messages=0,
            linger_ms=20,
            compression_type="lz4",
            reconnect_backoff_max_ms=500,
        )
        self.events_sent, self.low_lane_open = 0, True
        self._lock, self._ending, self._patience = threading.Lock(), threading.Event(), 0
        self._threads = ThreadPoolExecutor(2)

    def __enter__(self):
        for tenant in self.tenants:
            self._send(tenant, "commands", tenant.script.setup())
            tenant.aside = iter(())
        self._running, self._sending = self._threads.submit(self._run), self._threads.submit(self.senders.run)
        return self

    def __exit__(self, *_):
        try:
            self.finish(0)
        finally:
            self.senders.stop()
            self._threads.shutdown()
        self._sending.result()
        self._counts[MEANT_AGAIN] += sum(tenant.script.repeats for tenant in self.tenants)

    @property
    def unread(self):
        """Inputs that were sent, and that the broker has not given back."""
        return sum(tenant.reference.unread for tenant in self.tenants)

    def require_running(self):
        for thread in (self._running, self._sending):
            if thread.done():
                thread.result()

    def finish(self, patience):
        """Stop the load, wait so long for what is outstanding, and close the books. 0 leaves that unjudged."""
        if not self._ending.is_set():
            self._patience = patience
            self._ending.set()
        self._running.result()

    @property
    def low_lane_is_empty(self):
        with self._lock:
            return not any(tenant.topic == "mutations-bulk" and not tenant.is_quiet for tenant in self.tenants)

    def expect_report_of_loss(self, *where):
        with self._lock:
            self.checker.expect_report_of_loss(*where)

    def _run(self):
        last = time.monotonic()
        while not self._ending.is_set():
            now = time.monotonic()
            with self._lock:
                self._follow_resends()
                self._change_lanes(now)
                self._send_regular(int(min(now - last, 1) * self.rate))
                self.checker.poll(PULSE_SECONDS)
            last = now
            time.sleep(0.001)  # lets another thread have the lock
        self._drain()
        self.checker.close(drained=bool(self._patience))

    def _drain(self):
        deadline = time.monotonic() + self._patience

        def wait_until_quiet():
            while time.monotonic() < deadline and not self._all_quiet():
                self._follow_resends()
                self.checker.poll(0.1)

        wait_until_quiet()
        self.checker.end_waits(time.time_ns() // 1_000_000 + 2 * SHORT_WAIT_MS)
        wait_until_quiet()
        while self._patience and self.checker.poll(SILENCE_SECONDS) and time.monotonic() < deadline:
            pass  # a repeat may come last of all

    def _all_quiet(self):
        return not self.checker.awaited and all(tenant.is_quiet for tenant in self.tenants)

    def _send_regular(self, count):
        active = [tenant for tenant in self.tenants if not tenant.aside]
        if active and self.checker.awaited + self.unread < MOST_AWAITED:
            for tenant in active:
                self._send(tenant, "mutations", tenant.script.events(-(-count // len(active))))

    def _follow_resends(self):
        """Nobody knows how many copies a resend left. Once a probe behind them has acted, they all have."""
        for tenant in self.tenants:
            outbox = tenant.outbox
            if outbox.doubted_at and time.monotonic() > outbox.doubted_at + STRAGGLER_SECONDS:
                outbox.doubted_at = None
                self._send(tenant, tenant.topic, [tenant.script.probe()])

    def _change_lanes(self, now):
        for tenant in self.tenants:
            if tenant.aside:
                if tenant.is_quiet and not next(tenant.aside, False):
                    tenant.aside, tenant.steps_aside_at = None, now + self._random.uniform(*STRETCH_SECONDS)
            elif now >= tenant.steps_aside_at and self._may_step_aside(tenant):
                self._send(tenant, "mutations", [tenant.script.probe()])
                tenant.aside = self._aside(tenant)

    def _may_step_aside(self, tenant):
        neighbours = [each for each in self.tenants if each.partition == tenant.partition]
        return sum(bool(each.aside) for each in neighbours) < WORKSPACES_PER_PARTITION // 2

    def _aside(self, tenant):
        """Commands, and then events in the low lane or on another workspace's partition."""
        script = tenant.script
        self._send(tenant, "commands", script.commands())
        yield True
        events = [*script.events(ASIDE_EVENTS), script.probe()]
        if self.low_lane_open and self._random.random() < 0.5:
            self._send(tenant, "mutations-bulk", events)
        else:
            self._send(tenant, "mutations", events, (tenant.partition + 1) % self._kafka.partitions)
        yield True

    def _send(self, tenant, topic, values, partition=-1):
        """Only confluent-kafka can send a command to any topic, or an event to the wrong partition."""
        is_event, name, count = topic != "commands", self._kafka.topic(topic), 0
        way = tenant.outbox.way if is_event and partition < 0 else LIBRDKAFKA
        for value in values:
            if way == LIBRDKAFKA:
                self._producer.produce(name, value, tenant.key, partition)
            elif not (value := tenant.outbox.put(value, low=topic == "mutations-bulk")):
                continue
            tenant.reference.sent(value)
            count += is_event
        self._producer.poll(0)
        tenant.topic = topic
        self.events_sent += count
        self._counts.update({way: count, tenant.preset: count})
