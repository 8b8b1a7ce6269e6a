"""Which faults strike together, and in what order. A volley is a list of faults."""

import itertools
from dataclasses import dataclass

from tests.chaos import faults, kinds
from tests.chaos.fleet import WORKERS
from tests.chaos.network_faults import late_request

RETRIES = 8
LINKS_BESIDE_SLOTS = 2


class Stuck(Exception):
    """Something that must happen didn't."""


@dataclass
class Plan:
    seed: int
    faults: int
    events: int
    deadline: float
    """On the monotonic clock. No fault begins after it."""
    kinds: list
    """Each is struck at least once, and again until the run has seen it happen."""
    broker_faults: int = 0
    control: bool = False
    standbys: int = 1


def volleys(plan, random, struck, seen):
    """Every kind once, then laps with the brokers' faults spread between them, then any kind that has missed.

    `struck` counts the faults of this round as they happen, and `seen` those of the whole run.
    """
    of_slots = [fault for fault in kinds.OF_A_SLOT if fault in plan.kinds]
    of_links = [fault for fault in kinds.OF_A_LINK if fault in plan.kinds]
    alone = [_alone(fault) for fault in plan.kinds if fault not in (*of_slots, *of_links)]
    of_brokers = [fault for fault in plan.kinds if kinds.TARGET[fault] == kinds.BROKERS]
    next_links, next_brokers = itertools.cycle(of_links), itertools.cycle(of_brokers)

    def links(count):
        return list(itertools.islice(next_links, count))

    def lap():
        threes = [of_slots[first : first + WORKERS] for first in range(0, len(of_slots), WORKERS)]
        random.shuffle(of_slots)
        return [[*links(LINKS_BESIDE_SLOTS), *three] for three in threes]

    def later_lap():
        """In its last volley nothing is killed, so the workers have to get over the network's faults themselves."""
        return [*lap(), *([random.sample(links(WORKERS + 1), WORKERS + 1)] if of_links else [])] or alone

    def brokers_are_owed(share):
        return of_brokers and sum(struck[fault] for fault in of_brokers) < int(plan.broker_faults * share)

    yield from lap() + alone
    again = itertools.chain.from_iterable(iter(later_lap, None))
    while struck.total() < plan.faults:
        yield [next(next_brokers)] if brokers_are_owed(struck.total() / plan.faults) else next(again)
    while brokers_are_owed(1):
        yield [next(next_brokers)]
    for fault in plan.kinds:
        for _ in range(RETRIES):
            if not seen[fault]:
                yield [faults.kill, fault] if fault in of_slots else _alone(fault)
        if not seen[fault]:
            raise Stuck(f"The fault {fault.__name__} was never seen to happen.")


def _alone(fault):
    """A worker takes long to give a request up, so all of them wait at once."""
    return [fault] * (WORKERS if fault is late_request else 1)
