"""The quick round of the simulation. `python -m tests.simulation` is the long one."""

from collections import Counter

import pytest

from flowbrake.processors.pipeline.releases import LATEST
from flowbrake.processors.scheduling.handlers import ON_TIMER
from flowbrake.processors.tables.expiry import SUMMARIES_LETTER
from flowbrake.processors.tables.table import TABLES
from tests.simulation.broker import CRASH_POINTS
from tests.simulation.cluster import DISK_FATES
from tests.simulation.script import IS_COMPILED
from tests.simulation.seeds import WORLDS, played_whole_and_cut, simulate

SEEDS, ADAPTIVE_SEEDS, LANGUAGE_SEEDS, PLATFORM_SEEDS = 300, 120, 80, 40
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


@pytest.fixture(scope="module")
def seen_adaptive():
    return sum((simulate(seed, "adaptive") for seed in range(ADAPTIVE_SEEDS)), Counter())


@pytest.fixture(scope="module")
def seen_language():
    return sum((simulate(seed, "language") for seed in range(LANGUAGE_SEEDS)), Counter())


@pytest.fixture(scope="module")
def seen_platform():
    return sum((simulate(seed, "platform") for seed in range(PLATFORM_SEEDS)), Counter())


def test_the_platform_seeds_meet_every_verdict(seen_platform):
    holds = ["held/ceiling", "held/workspace_paused", "shadow/held/ceiling", "shadow/completed"]
    endings = ["canceled/erased", "shadow/canceled/erased", "shadow/canceled/left_shadow", "workspace.deleted"]
    assert {*holds, *endings} - seen_platform.keys() == set()


def test_the_language_seeds_meet_every_verdict(seen_language):
    skips = ["skipped/already_ran", "skipped/already_running", "canceled/restarted", "canceled/too_late"]
    failures = ["failed/step_failed", "failed/no_result", "failed/nothing_to_pick", "result.failed", "steps_failing"]
    assert {*skips, *failures} - seen_language.keys() == set()


def test_every_promise_holds_through_every_kind_of_crash(seen):
    faults = {f"crash {point}" for point in CRASH_POINTS} | {f"disk {fate}" for fate in DISK_FATES}
    assert {*faults, "crash in recovery", "rebuild of a stale store"} - seen.keys() == set()


def test_the_seeds_meet_every_verdict(seen):
    verdicts = {f"{status}/{reason}" for status, reasons in VERDICTS.items() for reason in reasons.split()}
    assert verdicts - seen.keys() == set()


def test_the_adaptive_seeds_meet_every_hold_notification_and_command(seen_adaptive):
    alarms = ["loop", "repeats", "tug_of_war", "old_news", "recursion", "depth", "cascade_budget", "party_flood"]
    holds = [f"held/{reason}" for reason in (*alarms, "loop_probe", "frequency_cap", "party_share", "cap_paced")]
    others = ["expiring", "step/repeats", "obeyed held.release", "obeyed held.discard"]
    assert {*alarms, *holds, *others} - seen_adaptive.keys() == set()


def test_the_adaptive_seeds_commit_every_phase_of_a_loop(seen_adaptive):
    assert {"phase silent", "phase testing", "phase known"} - seen_adaptive.keys() == set()


@pytest.mark.skipif(IS_COMPILED, reason="needs tiny slices and caps")
def test_the_seeds_commit_every_kind_of_timer_and_learn_a_cap(seen_adaptive, seen_language, seen_platform):
    met = seen_adaptive + seen_language + seen_platform
    assert {*(f"timer {kind}" for kind in ON_TIMER), "workflow.caps_learned"} - met.keys() == set()


@pytest.mark.skipif(IS_COMPILED, reason="needs tiny slices")
def test_the_seeds_commit_every_kind_of_row(seen, seen_adaptive, seen_language, seen_platform):
    # LATEST lives only within a sliced `held: latest`, which few seeds commit half done. tests/formats holds one.
    # Nothing writes summaries now.
    assert {f"row {kind}" for kind in TABLES if kind not in (LATEST.letter, SUMMARIES_LETTER)} - (
        seen + seen_adaptive + seen_language + seen_platform
    ).keys() == set()


@pytest.mark.skipif(IS_COMPILED, reason="needs tiny slices")
@pytest.mark.parametrize("preset", WORLDS)
def test_slicing_an_event_changes_nothing_in_its_workspace(preset):
    for seed in range(40):
        whole, cut = played_whole_and_cut(seed, preset)
        assert whole == cut, seed


@pytest.mark.parametrize("preset", WORLDS)
def test_a_seed_repeats_itself(preset):
    assert simulate(7, preset) == simulate(7, preset)
