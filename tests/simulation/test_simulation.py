"""The quick round of the simulation. `python -m tests.simulation` is the long one."""

from collections import Counter

import pytest

from flowbrake.processors.pipeline.releases import LATEST
from flowbrake.processors.tables.table import TABLES
from tests.simulation.broker import CRASH_POINTS
from tests.simulation.cluster import DISK_FATES
from tests.simulation.script import IS_COMPILED
from tests.simulation.seeds import simulate

SEEDS = 300
VERDICTS = {
    "skipped": "duplicate no_change own_message auto_reply conditions self_trigger cycle depth cascade_budget "
    "debounce cooldown dedup burst",
    "held": "rate_cap paused breaker paced ping_pong",
    "canceled": "throttle expired overflow manual record_archived cancel_on unsafe_edit discarded stopped",
    "paused_by_failure": "go_to_limit step_budget",
    "failed": "bad_time no_conversation jump_target_not_found",
}


@pytest.fixture(scope="module")
def seen():
    return sum(map(simulate, range(SEEDS)), Counter())


def test_every_promise_holds_through_every_kind_of_crash(seen):
    faults = {f"crash {point}" for point in CRASH_POINTS} | {f"disk {fate}" for fate in DISK_FATES}
    assert {*faults, "crash in recovery", "rebuild of a stale store"} - seen.keys() == set()


def test_the_seeds_meet_every_verdict(seen):
    verdicts = {f"{status}/{reason}" for status, reasons in VERDICTS.items() for reason in reasons.split()}
    assert verdicts - seen.keys() == set()


@pytest.mark.skipif(IS_COMPILED, reason="needs tiny slices")
def test_the_seeds_commit_every_kind_of_row(seen):
    # LATEST lives only within a sliced `held: latest`, which few seeds commit half done. tests/formats holds one.
    assert {f"row {kind}" for kind in TABLES if kind != LATEST.letter} - seen.keys() == set()


def test_a_seed_repeats_itself():
    assert simulate(7) == simulate(7)
