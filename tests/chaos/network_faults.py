"""Faults of the network. Each counts only once the proxy has delayed or held bytes of a live connection."""

import time

from tests.chaos.fleet import SESSION_SECONDS
from tests.chaos.network import ADD_PARTITIONS, END_TRANSACTION, PRODUCE
from tests.chaos.proxy import REPLIES, REQUESTS
from tests.chaos.senders import TIMEOUT_SECONDS

HIT_SECONDS = 2
"""A party that sends nothing for so long is not at work, and the fault is called off."""

# These take the round and a link, of a worker or of a producer.


def cut(run, link):
    """A request or its reply is lost with the connection, so the party can't tell whether it took effect."""
    with link.impaired("hold", run.random.choice([REQUESTS, REPLIES, REPLIES])):
        if _was_hit(link):
            time.sleep(run.random.uniform(0, 0.3))
            link.order("cut")
            run.count(cut)
            time.sleep(run.random.uniform(0, 1.5))


def slow(run, link):
    with link.impaired("slow", run.random.uniform(0.05, 0.6)):
        if _was_hit(link):
            run.count(slow)
            time.sleep(run.random.uniform(1, 3))


def black_hole(run, link):
    """Both ways or one. It may or may not outlast a worker's session, or a producer's patience."""
    directions = run.random.choice([(REQUESTS, REPLIES), (REQUESTS, REPLIES), (REPLIES,)])
    with link.impaired("hold", *directions):
        if _was_hit(link):
            run.count(black_hole)
            time.sleep(run.random.uniform(1, max(SESSION_SECONDS, TIMEOUT_SECONDS) + 1))


# These take the round and a worker's slot.


def cut_off(run, slot):
    """What it sent meanwhile arrives once others have its partitions."""
    with slot.link.impaired("hold", REQUESTS, REPLIES):
        if _was_hit(slot.link):
            with run.fleet.without(slot):
                run.wait_for_takeover()
            run.count(cut_off)


def late_request(run, slot):
    """One request of a transaction arrives after the worker has given it up, and has gone on by another connection."""
    link = slot.link
    with link.impaired("trap", run.random.choice([END_TRANSACTION, END_TRANSACTION, PRODUCE, ADD_PARTITIONS])):
        if _was_hit(link):
            run.wait(lambda: link.order("abandoned"), "a worker to give up a silent connection")
            time.sleep(run.random.uniform(0.3, 1.5))
            run.count(late_request)


def _was_hit(link):
    deadline = time.monotonic() + HIT_SECONDS
    while not (hit := link.order("hit")) and time.monotonic() < deadline:
        time.sleep(0.02)
    return hit
