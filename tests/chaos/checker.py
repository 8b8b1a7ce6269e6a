"""Compares what a `read_committed` consumer sees with an embedded run of the same input, as both arrive.

An output is kept only until its counterpart comes; after that only its id's hash is, to know a repeat by.
"""

import re
import time
from collections import Counter, deque
from contextlib import closing

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from flowbrake.processors.model import port
from flowbrake.state.memory import MemoryStore
from flowbrake.streams.embedded.runtime import Runtime
from tests.support.workers import PATIENCE

LANES = {"mutations": "regular", "mutations-bulk": "low", "commands": "commands"}
OUTPUTS = (port.STEPS, port.BULK_STEPS, port.LOG, port.NOTIFICATIONS, port.DEAD_LETTERS)
DOOMED = b"doomed"
"""The key of input that retention will remove before a worker reads it."""
READ_AGAIN, WRITTEN_AGAIN = "offsets read again", "ids written again with no resend"
MEANT_AGAIN, RESENT = "ids repeated on purpose", "ids written again by a resend"
TWICE = "acted twice"
EXAMPLES = 5
_first_id = re.compile(rb'"id":"([^"]*)"').search


class Findings:
    """`counts` has the inputs by lane, the outputs that were `identical` or `shifted` in time, and the faults.

    It also has two kinds of surplus record, which point to the test's own clients: offsets that its consumer was given
    again, and inputs that the topics hold more often than they were sent. A copy that a resend explains is no surplus.
    """

    FAULTS = ("lost", "repeated", "wrong", TWICE)
    SURPLUS = (READ_AGAIN, WRITTEN_AGAIN)

    def __init__(self):
        self.counts, self.examples = Counter(), []

    def note(self, fault, *evidence):
        self.counts[fault] += 1
        if self.counts[fault] <= EXAMPLES:
            self.examples.append(
                "\n  ".join([f"{fault}:", *(f"{topic} {value.decode()}" for topic, value in evidence)])
            )

    @property
    def clean(self):
        return not any(self.counts[fault] for fault in self.FAULTS)

    @property
    def has_surplus(self):
        return any(self.counts[kind] for kind in self.SURPLUS)

    @property
    def events(self):
        return self.counts["regular"] + self.counts["low"]


class Ledger:
    """Pairs outputs by id. Either side may come first."""

    def __init__(self, findings):
        self._findings = findings
        self.awaited, self._unexplained, self._paired = {}, {}, set()

    def expect(self, topic, value):
        name = _first_id(value)[1]
        if (seen := self._unexplained.pop(name, None)) is None:
            self.awaited[name] = topic, value
        else:
            self._pair(name, (topic, value), seen)

    def see(self, topic, value):
        """Gives whether its id is new."""
        name = _first_id(value)[1]
        if (expected := self.awaited.pop(name, None)) is not None:
            self._pair(name, expected, (topic, value))
        elif name in self._unexplained or hash(name) in self._paired:
            self._findings.note("repeated", (topic, value))
            return False
        else:
            self._unexplained[name] = topic, value
        return True

    def close(self):
        for expected in self.awaited.values():
            self._findings.note("lost", expected)
        for seen in self._unexplained.values():
            self._findings.note("wrong", seen)

    def _pair(self, name, expected, seen):
        self._paired.add(hash(name))
        if expected == seen:
            self._findings.counts["identical"] += 1
        elif _timeless(*expected) == _timeless(*seen):
            self._findings.counts["shifted"] += 1
        else:
            self._findings.note("wrong", expected, seen)


def _timeless(topic, value):
    """A partition's workspaces share a clock, so input in a lane that overtakes or lags acts at another time."""
    output = orjson.loads(value)
    data = {name: each for name, each in output["data"].items() if name not in ("detail", "until")}
    return topic, {**output, "time": None, "data": data}


class Reference:
    """One workspace on an embedded engine of its own, which meets no fault and never sweeps."""

    def __init__(self, findings):
        self.ledger, self._findings = Ledger(findings), findings
        self.unread = 0
        self._unread_copies = Counter()  # the load repeats some ids on purpose
        self._spare_copies, self._doubted = Counter(), deque()
        self._acts = set()
        self._runtime = Runtime(MemoryStore(), self._deliver, durable=False)

    def sent(self, value):
        self._unread_copies[value] += 1
        self.unread += 1

    def may_repeat(self, values):
        """A producer with no answer is about to send these again. It may call this from its own thread."""
        self._doubted.extend(values)

    def see(self, topic, value):
        if self.ledger.see(topic, value) and topic in (port.STEPS, port.BULK_STEPS):
            self._require_first_act(topic, value)

    def _require_first_act(self, topic, value):
        """However often an id comes, it takes each step once. The embedded run would share a fault of that guard."""
        step = orjson.loads(value)
        act = hash((step["subject"], *(step["data"][name] for name in ("event", "workflow", "step"))))
        if act in self._acts:
            self._findings.note(TWICE, (topic, value))
        self._acts.add(act)

    def _is_resent(self, value):
        while self._doubted:
            self._spare_copies[self._doubted.popleft()] += 1
        self._spare_copies[value] -= (is_resent := self._spare_copies[value] > 0)
        return is_resent

    def take(self, feed, offset, at, value):
        if copies := self._unread_copies.pop(value, 0):
            self.unread -= 1
            if copies > 1:
                self._unread_copies[value] = copies - 1
        elif self._is_resent(value):
            self._findings.counts[RESENT] += 1
        else:
            self._findings.note(WRITTEN_AGAIN, (f"{feed.place} offset {offset}", value))
        engine = self._runtime.engine
        if (due := engine.next_due) is not None and due <= at:
            self._settle(at)
        engine.handle(feed, offset, at, value)

    def lose(self, feed, offset):
        self._runtime.engine.reject(feed, offset, 0, b"", "input_lost", "")

    def commit(self, until=0):
        self._settle(until)
        self._runtime.commit()

    def _settle(self, until):
        for _ in self._runtime.engine.settle(until):
            pass

    def _deliver(self, _, outputs):
        for topic, _, value, _ in outputs:
            self.ledger.expect(topic, value)


class Checker:
    """It reads the input back from the broker, for its append times."""

    def __init__(self, kafka, workspaces, findings):
        self._findings = findings
        self.references = {key: Reference(findings) for key in (b"", *(name.encode() for name in workspaces))}
        self._kafka, self._steps, self.entries = kafka, 0, Counter()
        """How many log entries each partition has given."""
        self._next_offsets = Counter()
        partitions = range(kafka.partitions)
        self._outputs = {kafka.topic(name): name for name in OUTPUTS}
        self._feeds = {
            (kafka.topic(name), number): port.Feed(lane, {"topic": kafka.topic(name), "partition": number})
            for name, lane in LANES.items()
            for number in partitions
        }
        self._consumer = outside_consumer(kafka)
        topics = map(kafka.topic, (*LANES, *OUTPUTS))
        self._consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for topic in topics for n in partitions])

    @property
    def awaited(self):
        return sum(len(reference.ledger.awaited) for reference in self.references.values())

    def poll(self, seconds):
        """Gives the number of records read."""
        messages, references, touched = self._consumer.consume(20_000, seconds), self.references, set()
        for message in messages:
            if message.error():
                continue
            topic, key = message.topic(), message.key() or b""
            place, offset = (topic, message.partition()), message.offset()
            if offset < self._next_offsets[place]:
                self._findings.note(READ_AGAIN, (f"{place} offset {offset}", message.value()))
                continue
            self._next_offsets[place] = offset + 1
            if name := self._outputs.get(topic):
                references[key.partition(b"/")[0]].see(name, message.value())
                self.entries[message.partition()] += name == port.LOG
                self._steps += name == port.STEPS
            elif key != DOOMED:
                feed = self._feeds[place]
                references[key].take(feed, offset, message.timestamp()[1], message.value())
                self._findings.counts[feed.lane] += 1
                touched.add(key)
        for key in touched:
            references[key].commit()
        return len(messages)

    def expect_report_of_loss(self, topic, partition, offset):
        self.references[b""].lose(self._feeds[topic, partition], offset)
        self.references[b""].commit()

    def end_waits(self, until):
        for reference in self.references.values():
            reference.commit(until)

    def count_aborted_steps(self):
        """Steps that reached the broker and were never committed, which shows that faults fell inside transactions."""
        kafka, written, ended = self._kafka, 0, set()
        everything = {"isolation.level": "read_uncommitted", "enable.partition.eof": True}
        with closing(outside_consumer(kafka, everything)) as consumer:
            topic, deadline = kafka.topic(port.STEPS), time.monotonic() + PATIENCE
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(kafka.partitions)])
            while len(ended) < kafka.partitions and time.monotonic() < deadline:
                for message in consumer.consume(20_000, 0.1):
                    if not (error := message.error()):
                        written += 1
                    elif error.code() == KafkaError._PARTITION_EOF:
                        ended.add(message.partition())
        self._findings.counts["aborted"] += max(0, written - self._steps)

    def close(self, drained):
        """Unless the round has drained, an output with no counterpart proves nothing."""
        self._consumer.close()
        for reference in self.references.values() if drained else ():
            reference.ledger.close()


def outside_consumer(kafka, settings=None):
    return Consumer(
        {
            "bootstrap.servers": kafka.bootstrap,
            "group.id": kafka.topic("checker"),
            "enable.auto.commit": False,
            "isolation.level": "read_committed",
            "auto.offset.reset": "earliest",
            "fetch.wait.max.ms": 100,
            "fetch.min.bytes": 1 << 16,
            "fetch.queue.backoff.ms": 50,
            "reconnect.backoff.max.ms": 500,
            "log_level": 0,
            **(settings or {}),
        }
    )
