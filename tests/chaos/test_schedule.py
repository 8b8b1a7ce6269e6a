"""A round strikes as many faults as its plan asks for, also where some of them miss."""

import math
import random
from collections import Counter

import pytest

from tests.chaos import kinds
from tests.chaos.network_faults import slow
from tests.chaos.schedule import Plan, Stuck, volleys


def struck_in_a_round(hits):
    struck, plan = Counter(), Plan(0, 125, 0, math.inf, list(kinds.TARGET), broker_faults=7)
    for volley in volleys(plan, random.Random(0), struck, struck):
        struck.update(filter(hits, volley))
    return struck


def test_a_round_has_enough_faults_in_all_and_of_brokers():
    chance = random.Random(0)
    struck = struck_in_a_round(lambda _: chance.random() < 0.8)

    assert struck.total() >= 125 and struck.keys() == kinds.TARGET.keys()
    assert sum(struck[fault] for fault in kinds.TITLES[kinds.BROKERS]) >= 7


def test_a_kind_that_never_hits_fails_the_round():
    with pytest.raises(Stuck, match="slow"):
        struck_in_a_round(lambda fault: fault is not slow)
