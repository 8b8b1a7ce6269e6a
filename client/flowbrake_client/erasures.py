"""Tells the steps of erased records and deleted workspaces, which Kafka keeps until retention removes them."""

import hashlib
from typing import NamedTuple

from .messages import Step


class _Erasure(NamedTuple):
    by: str
    serial: int
    """Of the workspace's last execution before it. Later ones with the same name are new data."""


class Erasures:
    def __init__(self) -> None:
        self._deleted: dict[str, int] = {}
        self._names: dict[str, dict[bytes, _Erasure]] = {}
        """By the digest of a workspace and a name, and then by the key of the fact."""
        self._digests: dict[bytes, str] = {}

    def of_workspace(self, workspace: str, serial: int) -> None:
        self._deleted[workspace] = serial

    def of_name(self, key: bytes, by: str, digest: str, serial: int) -> None:
        self.forget(key)
        self._digests[key] = digest
        self._names.setdefault(digest, {})[key] = _Erasure(by, serial)

    def forget(self, key: bytes) -> None:
        if digest := self._digests.pop(key, None):
            del self._names[digest][key]
            if not self._names[digest]:
                del self._names[digest]

    def cover(self, step: Step) -> bool:
        if step.workspace in self._deleted and _serial(step) <= self._deleted[step.workspace]:
            return True
        roles = {"subject": step.subject, "party": step.party, "conversation": step.conversation} if self._names else {}
        return any(
            _serial(step) <= erasure.serial and (role == erasure.by or _is_distinctive(name))
            for role, name in roles.items()
            if name
            for erasure in self._names.get(_digest(step.workspace, name), {}).values()
        )


# The engine's rules, repeated because the client imports none of it. A test runs the two together.


def _serial(step: Step) -> int:
    return int(step.execution[12:20], 16)


def _digest(workspace: str, name: str) -> str:
    return hashlib.sha256(f"{len(workspace)}:{workspace}{name}".encode()).hexdigest()[:32]


def _is_distinctive(name: str) -> bool:
    return any(mark in name for mark in ":@+") and any(letter.isalnum() for letter in name)
