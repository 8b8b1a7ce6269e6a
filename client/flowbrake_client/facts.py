"""Learns of pauses from the compacted topic `workspace-facts`."""

import json
import re
from collections.abc import Collection
from datetime import datetime
from typing import Any, Final, NoReturn

from aiokafka import AIOKafkaConsumer, TopicPartition

from .pauses import Pauses, Scope

SETTINGS: Final[dict[str, Any]] = {
    "isolation_level": "read_committed",
    "auto_offset_reset": "earliest",
    "enable_auto_commit": False,
}
# Most of the topic is definitions, which this saves parsing.
_MAY_MATTER: Final = re.compile(rb'"(?:work(?:space|flow)\.(?:paused|resumed|deleted)|record\.erased)"')
_BY_COMMAND: Final = "paused"
_SHORT_WAIT_MS: Final = 100


class Facts:
    def __init__(self, consumer: AIOKafkaConsumer, pauses: Pauses) -> None:
        self._consumer, self._pauses = consumer, pauses

    async def load(self, partitions: Collection[TopicPartition]) -> None:
        """Returns once it knows all that held when it was called."""
        self._consumer.assign(partitions)
        for partition, end in (await self._consumer.end_offsets(list(partitions))).items():
            while await self._consumer.position(partition) < end:
                await self._read(_SHORT_WAIT_MS)

    async def follow(self) -> NoReturn:
        while True:
            await self._read(1000)

    async def _read(self, wait_ms: int) -> None:
        fetched = await self._consumer.getmany(timeout_ms=wait_ms)
        has_news = False
        for record in (record for records in fetched.values() for record in records):
            if record.value is None:
                # A pause's tombstone is passed over: the `workspace.deleted` that follows it says more.
                self._pauses.erasures.forget(record.key)
            elif _MAY_MATTER.search(record.value):
                self._learn(record.key, json.loads(record.value))
                has_news = True
        if has_news:
            self._pauses.announce()

    def _learn(self, key: bytes, entry: Any) -> None:
        pauses, workspace, data = self._pauses, entry["workspace"], entry["data"]
        scope: Scope = workspace, data.get("workflow")
        match entry["type"]:
            case "workspace.paused":
                pauses.paused.add(scope)
            case "workflow.paused" if data["reason"] == _BY_COMMAND or data.get("also_by_command"):
                pauses.paused.add(scope)
            case "workspace.resumed" | "workflow.resumed" | "workflow.paused":
                # Only a paused workspace is resumed, so that counts also where compaction has removed the pause.
                if data.get("held") == "discard" and (scope in pauses.paused or scope[1] is None):
                    pauses.discarded_before[scope] = datetime.fromisoformat(entry["time"])
                pauses.paused.discard(scope)
            case "workflow.deleted":
                if pauses.holds(workspace, data["workflow"]):
                    pauses.discarded_before[scope] = datetime.fromisoformat(entry["time"])
                pauses.paused.discard(scope)
            case "workspace.deleted":
                pauses.paused = {each for each in pauses.paused if each[0] != workspace}
                pauses.erasures.of_workspace(workspace, data["serial"])
            case "record.erased":
                pauses.erasures.of_name(key, data["by"], data["digest"], data["serial"])
