"""Which stored format a partition's owner writes, while workers of two releases may share a group.

A partition can move to any member, so it keeps a format that all of them read. Once raised, it is never lowered.
"""

import logging

from flowbrake.processors.workspaces.partition import PARTITION
from flowbrake.state.overlay import Overlay
from flowbrake.state.store import FORMAT_VERSION, Store

logger = logging.getLogger(__name__)


def format_to_write(number: int, store: Store, group_format: int) -> int:
    """For a store that is recovered. Logs whatever an operator should know of it."""
    stored: int = (Overlay(store).get(PARTITION.key("")) or {}).get("format", group_format)
    if stored > group_format:
        logger.warning(
            "Partition %d already has format %d, and a worker in the group reads only up to format %d: upgrade it.",
            number,
            stored,
            group_format,
        )
    elif stored < group_format:
        logger.info("Partition %d: raising the format to %d, which every worker now reads.", number, group_format)
    elif stored < FORMAT_VERSION:
        logger.info("Partition %d: keeping format %d until every worker reads %d.", number, stored, FORMAT_VERSION)
    return max(stored, group_format)
