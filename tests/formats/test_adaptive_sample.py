"""The rows that only the adaptive guards write still open whole, and go on as they would have."""

import shutil
from contextlib import closing

import pytest

from flowbrake.state.memory import MemoryStore
from flowbrake.state.store import RESERVED
from tests.formats import adaptive_story, story
from tests.formats.samples import HERE, changelog_of, facts_of
from tests.support.engine import Driver

SAMPLE = HERE / "v1-adaptive"
ROWS = {key.encode(): value.encode() for key, value in changelog_of(SAMPLE) if not key.encode().startswith(RESERVED)}
NEW_KINDS = sorted({chr(key[0]) for key in ROWS} - {key[0] for key, _ in changelog_of(HERE / "v1")})


def ending_from(rows):
    store, driver = MemoryStore(), Driver()
    store.write(rows)
    driver.attach(store)
    return adaptive_story.ending(driver, facts_of(SAMPLE)["cause"])


def test_a_data_folder_goes_on_as_it_would_have(tmp_path):
    shutil.unpack_archive(SAMPLE / "data.tar.xz", tmp_path)
    driver, facts = story.Stored(tmp_path), facts_of(SAMPLE)
    with closing(driver.store):
        assert adaptive_story.ending(driver, facts["cause"]) == facts["ending"]


def test_the_rows_of_its_changelog_go_on_as_they_would_have():
    assert ending_from(ROWS) == facts_of(SAMPLE)["ending"]


def test_each_guard_remembers_what_it_knew():
    assert ending_from(ROWS).keys() >= {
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


@pytest.mark.parametrize("kind", NEW_KINDS)
def test_the_ending_needs_each_new_kind_of_row(kind):
    """Or a change to that row's shape could pass unseen."""
    assert ending_from({key: row for key, row in ROWS.items() if chr(key[0]) != kind}) != facts_of(SAMPLE)["ending"]
