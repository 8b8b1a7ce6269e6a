"""What typed tables, the lists and the table of states promise to whoever adds a guard or a step."""

from pathlib import Path

import pytest

from flowbrake.processors.executions import states
from flowbrake.processors.executions.execution import ON_RECORD
from flowbrake.processors.guards.duplicate import SEEN
from flowbrake.processors.guards.order import ORDER
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.processors.tables.expiry import Expiry
from flowbrake.processors.tables.table import Owner, Table
from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import Overlay

PROCESSORS = Path(__file__).parents[2] / "processors"


@pytest.fixture
def owner():
    overlay = Overlay(MemoryStore())
    return Owner(overlay, Expiry(overlay, True), "1:w")


@pytest.mark.parametrize("ways", [["add"], ["put"], ["add", "put"], ["put", "put"]])
def test_a_scan_finds_a_row_once_however_it_was_written(owner, ways):
    key = ON_RECORD.key(owner.scope, "a")
    for way in ways:
        getattr(ON_RECORD, way)(owner, key, "id")
    assert ON_RECORD.scan(owner, ON_RECORD.key(owner.scope), 10) == [key]
    ON_RECORD.delete(owner, key)
    assert ON_RECORD.scan(owner, ON_RECORD.key(owner.scope), 10) == []


def test_a_table_that_is_not_ordered_cannot_be_scanned(owner):
    with pytest.raises(TypeError, match="isn't ordered"):
        ON_RECORD.scan(owner, SEEN.key(owner.scope), 10)


def test_a_letter_names_one_table():
    with pytest.raises(ValueError, match="can't name a table"):
        Table(SEEN.letter)


def test_only_tables_touch_the_overlays_rows():
    users = {path.name for path in PROCESSORS.rglob("*.py") if "overlay." in path.read_text()}
    assert users == {"table.py", "busy.py", "partition.py"}


def test_every_file_of_a_guard_or_a_step_is_listed():
    assert {path.stem for path in (PROCESSORS / "guards").glob("*.py")} == {*ORDER, "__init__", "order"}
    steps = {path.stem.strip("_") for path in (PROCESSORS / "steps").glob("*.py")}
    assert steps == {*KINDS, "init", "kinds", "interpreter"}
    assert [kind.do for kind in KINDS.values()] == list(KINDS)


@pytest.mark.parametrize("move", [("completed", "held"), ("held", "completed"), ("waiting", "held")])
def test_a_move_that_the_table_lacks_is_a_fault(move):
    with pytest.raises(RuntimeError, match="can't go from"):
        states.check_move(*move)
