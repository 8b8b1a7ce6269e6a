"""The rolling counts of one workflow. The caps and the breaker each have their own in the same row."""

from typing import Final

from flowbrake.processors.tables.table import ExpiringTable

Counts = dict[str, list[int]]
"""Each value is one of `tables.counters`."""

WORKFLOW_COUNTS: Final = ExpiringTable[Counts]("n")  # by workflow
