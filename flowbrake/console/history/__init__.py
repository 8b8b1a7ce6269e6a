"""What the engine has said, folded into one SQLite file for the console to read.

`History.fold` writes; `History.of(workspace)` reads. Every call blocks, and any thread may make it.
"""

from flowbrake.console.history.database import UnusableHistory
from flowbrake.console.history.explain import explain
from flowbrake.console.history.fold import FACTS, TOPICS, Record
from flowbrake.console.history.history import History
from flowbrake.console.history.log import BadCursor, Item, LogFilter, Page, parse_cursor
from flowbrake.console.history.workspace import Breaker, Version, WorkflowState, Workspace

__all__ = [
    "FACTS",
    "TOPICS",
    "BadCursor",
    "Breaker",
    "History",
    "Item",
    "LogFilter",
    "Page",
    "Record",
    "UnusableHistory",
    "Version",
    "WorkflowState",
    "Workspace",
    "explain",
    "parse_cursor",
]
