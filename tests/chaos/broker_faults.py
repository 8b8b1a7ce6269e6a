"""Faults of the brokers. They take the round, and strike alone, while every partition flows."""

import signal
import time
from contextlib import suppress

from confluent_kafka import KafkaException

from flowbrake.streams.kafka.topics import CHANGELOG

FREEZE_SECONDS = (1, 6)
"""On both sides of the sessions of a worker and of a broker."""


def broker_restart(run):
    """With three brokers, all at once."""
    _restart(run, broker_restart, signal.SIGKILL)


def broker_stop(run):
    _restart(run, broker_stop, signal.SIGTERM)


def broker_freeze(run):
    """Of three, a leader. It may wake to find that it no longer is one."""
    leader = _a_leader(run, _a_topic(run))
    with run.fleet.outage(), run.cluster.frozen(leader):
        run.count(broker_freeze)
        time.sleep(run.random.uniform(*FREEZE_SECONDS))


def lost_leader(run):
    """It comes back only once the partitions flow without it."""
    leader = _a_leader(run, topic := _a_topic(run))
    with run.fleet.outage():
        run.cluster.kill(leader)
        run.count(lost_leader)
        try:
            run.wait(lambda: all(each.leader not in (leader, -1) for each in _partitions(run, topic)), "new leaders")
            run.wait_for_flow()
        finally:
            run.cluster.start(leader)
    run.wait(lambda: _all_in_sync(run), "the broker to catch up", pause=1)


def _restart(run, fault, how):
    _wait_until_whole(run)
    with run.fleet.outage():
        run.cluster.kill(how=how)
        run.count(fault)
        run.cluster.start()


def _a_topic(run):
    return run.kafka.topic(run.random.choice([CHANGELOG, "mutations", "step-executions"]))


def _a_leader(run, topic):
    _wait_until_whole(run)
    return run.random.choice(run.wait(lambda: [p.leader for p in _partitions(run, topic) if p.leader > 0], "a leader"))


def _wait_until_whole(run):
    run.wait(lambda: _all_in_sync(run), "every replica to be in sync", pause=1)


def _partitions(run, topic=None):
    """Of one topic, or of all. It asks again where a broker that is down gives no answer."""

    def described():
        with suppress(KafkaException):
            topics = run.kafka.admin.list_topics(topic, timeout=3).topics.values()
            return [each for found in topics for each in found.partitions.values()]

    return run.wait(described, "the brokers to describe the topics")


def _all_in_sync(run):
    return all(len(each.isrs) == len(run.cluster.nodes) for each in _partitions(run))
