"""The rows that the first sample lacks still open whole, go on as they would have, and expire."""

import shutil
from contextlib import closing

import pytest

from flowbrake.processors.tables.expiry import SUMMARIES_LETTER
from flowbrake.processors.tables.minutes import INDEX_LETTER
from flowbrake.processors.tables.packs import FILLING_LETTER, PACKS_LETTER
from flowbrake.state.memory import MemoryStore
from flowbrake.state.pack_index import DIGESTS_LETTER
from flowbrake.state.store import RESERVED
from tests.formats import story
from tests.formats.samples import HERE, STORIES, changelog_of, facts_of
from tests.simulation.pack_promises import check_packs
from tests.support.engine import DAY, Driver

SAMPLES = [name for name in STORIES if "-" in name]


def rows_of(name):
    rows = {key.encode(): value.encode() for key, value in changelog_of(HERE / name)}
    return {key: value for key, value in rows.items() if not key.startswith(RESERVED)}


NEW_KINDS = [
    (name, chr(kind))
    for name in [*(name for name in SAMPLES if name.startswith("v1")), "v2"]
    for kind in sorted({key[0] for key in rows_of(name)} - {key[0] for key in rows_of("v1")})
]


def opened(name, without=None):
    store, driver = MemoryStore(), Driver()
    store.write({key: row for key, row in rows_of(name).items() if chr(key[0]) != without})
    driver.attach(store)
    return driver


def ending_from(name, without=None):
    return STORIES[name].ending(opened(name, without), facts_of(HERE / name)["cause"])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_data_folder_goes_on_as_it_would_have(name, tmp_path):
    shutil.unpack_archive(HERE / name / "data.tar.xz", tmp_path)
    driver, facts = story.Stored(tmp_path), facts_of(HERE / name)
    with closing(driver.store):
        assert STORIES[name].ending(driver, facts["cause"]) == facts["ending"]


@pytest.mark.parametrize("name", STORIES)
def test_the_rows_of_its_changelog_go_on_as_they_would_have_until_all_have_expired(name):
    driver, facts = opened(name), facts_of(HERE / name)
    check_packs(driver.store)
    assert STORIES[name].ending(driver, facts["cause"]) == facts["ending"]

    driver.until(450 * DAY)
    left = {key.decode(): row for key, row in driver.store.scan(b"", b"\xff")}
    left.pop(SUMMARIES_LETTER, None)  # with no bucket, one number that format 1 keeps for good
    of_expiry = INDEX_LETTER + SUMMARIES_LETTER + PACKS_LETTER + DIGESTS_LETTER + FILLING_LETTER
    assert [key for key, row in left.items() if key[0] in of_expiry or b'"x":' in row] == []
    assert check_packs(driver.store) == 0


def test_each_guard_remembers_what_it_knew():
    assert ending_from("v1-adaptive").keys() >= {
        "sync held/loop at depth 1",
        "keeper held/tug_of_war at depth 1",
        "nag held/repeats at depth 1",
        "follower held/old_news at depth 2",
        "breeder held/recursion at depth 2",
        "news held/frequency_cap at depth 1",
        "shared held/party_share at depth 1",
        "latest skipped/dedup at depth 1",
        "timer completed/None at depth 1",
        "paced says second",
        "silent canceled/discarded at depth 1",
    }


# A rest's row and a summary are never read, and a minute with no note of its latest pack begins another.
@pytest.mark.parametrize(("name", "kind"), [it for it in NEW_KINDS if it[1] not in "Z96"])
def test_the_ending_needs_each_new_kind_of_row(name, kind):
    """Or a change to that row's shape could pass unseen."""
    assert ending_from(name, without=kind) != facts_of(HERE / name)["ending"]
