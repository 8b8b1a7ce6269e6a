"""A version is kept while anything names it."""

from contextlib import closing

import pytest

from flowbrake.processors.model.limits import DAY
from tests.support.engine import Driver
from tests.support.histories import Fed

MONTH = 30 * 86_400


def edition(number):
    return {
        "id": "w",
        "triggers": [{"event": "ping"}],
        "steps": [{"do": "wait", "for": "900d"}, {"do": "notify", "text": f"v{number}"}],
    }


@pytest.fixture
def kept(tmp_path):
    with closing(Fed(tmp_path / "history.sqlite")) as history:

        def after_retention(engine):
            history.take(engine.said)
            engine.said.clear()
            history.expire_all(engine.engine.clock - 7 * DAY)
            return sorted(each.version for each in history.of("acme").versions("w"))

        yield after_retention


def test_edits_keep_the_old_version_that_they_changed_until_they_are_old_too(kept):
    engine = Driver(edition(1))
    engine.until(MONTH)
    for number in range(2, 14):
        engine.publish(edition(number))
    assert kept(engine) == list(range(1, 14))
    engine.until(2 * MONTH)
    assert kept(engine) == list(range(4, 14))


def test_an_unfinished_execution_keeps_the_version_that_its_entry_names(kept):
    engine = Driver(edition(1))
    engine.ping()
    for number in range(2, 14):
        engine.publish(edition(number), at=number)
    engine.until(MONTH)
    assert 1 in kept(engine)
    engine.command("workflow.delete", workflow="w")
    assert 13 in kept(engine)
    engine.until(2 * MONTH)
    assert kept(engine) == []
