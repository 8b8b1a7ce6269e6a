"""Who owns a partition and who keeps it warm, as workers come, catch up and die."""

import random
from dataclasses import replace

import pytest

from flowbrake.streams.kafka.placement import Member, Share, place

END = 10_000_000
"""Of every partition's changelog."""


def caught_up(share, standbys):
    held = frozenset(share.owns | share.follows) if standbys else frozenset()
    return Member(frozenset(share.owns), frozenset(share.follows), standbys, held, dict.fromkeys(held, END))


def rebalance(members, partitions):
    """Checks what holds of any assignment."""
    shares = place(members, partitions)
    wanted = max(member.standbys for member in members.values())
    assert sorted(number for share in shares.values() for number in share.owns) == list(range(partitions))
    for name, share in shares.items():
        assert share.inherits <= share.follows and not share.follows & share.owns
        assert members[name].standbys or not share.follows, "a worker of 0.1.0 would claim it"
        for number in share.owns:
            is_warm_somewhere = any(number in member.current for member in members.values())
            assert number in members[name].current or not is_warm_somewhere or not members[name].standbys
    for number in range(partitions):
        able = [name for name, share in shares.items() if members[name].standbys and number not in share.owns]
        assert sum(number in shares[name].follows for name in able) >= min(wanted, len(able))
    return shares


def settle(members, partitions):
    for _ in range(partitions + 1):
        shares = rebalance(members, partitions)
        members = {name: caught_up(shares[name], member.standbys) for name, member in members.items()}
        if not any(share.inherits for share in shares.values()):
            return members
    pytest.fail("The workers never stop asking for rebalances.")


@pytest.mark.parametrize("seed", range(60))
def test_partitions_move_only_to_warm_workers_and_end_up_shared_evenly(seed):
    chance = random.Random(seed)
    partitions, settings = chance.randint(1, 24), chance.choice([[1], [2], [0, 1], [0, 1, 3]])
    members = {"first": Member(standbys=1)}
    for turn in range(12):
        if len(members) > 1 and chance.random() < 0.4:
            del members[chance.choice(sorted(members.keys() - {"first"}))]
        else:
            members[f"worker-{turn}"] = Member(standbys=chance.choice(settings))
        members = settle(members, partitions)

        loads = [len(member.owned) for member in members.values()]
        assert max(loads) - min(loads) <= 1
        again = rebalance(members, partitions)
        assert all(again[name].owns == member.owned for name, member in members.items())


def test_a_standby_is_promoted_even_past_its_fair_share_and_the_restarted_worker_waits_until_it_is_warm():
    members = {"standby": caught_up(Share({0, 1}, {2, 3}), 1), "restarted": Member(standbys=1)}

    shares = rebalance(members, 4)

    assert shares["standby"].owns == {0, 1, 2, 3} and len(shares["restarted"].inherits) == 2


def test_a_worker_that_is_back_with_a_current_folder_gets_those_partitions_at_once():
    back = Member(standbys=1, positions={0: END - 500, 1: 500, 2: END - 500})

    shares = place({"stayed": caught_up(Share({0, 1, 2, 3}), 1), "back": back}, 4)

    assert shares["back"] == Share({0, 2}, {1, 3})


def test_a_worker_that_was_frozen_does_not_get_back_what_it_still_thinks_it_owns():
    thawed = replace(caught_up(Share({0}), 1), positions={0: END // 2})

    assert rebalance({"successor": caught_up(Share({0}), 1), "thawed": thawed}, 1)["thawed"] == Share(set(), {0})


def test_a_warm_standby_stays_while_the_one_that_relieves_it_catches_up():
    members = {"owner": caught_up(Share({0, 1}, {2}), 1), "standby": caught_up(Share({2}, {0, 1}), 1)}

    shares = rebalance({**members, "new": Member(standbys=1)}, 3)

    assert shares["standby"].follows == {0, 1} and shares["new"].follows & {0, 1}
