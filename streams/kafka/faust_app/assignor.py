"""Faust's assignor, which has the last word until some worker asks for standbys. Then `placement` fills it in.

Faust's own choice of standbys won't do. It goes by the leader's setting, and a worker of 0.1.0 would claim a standby
partition as its own. It also passes over a standby that has its fair share, and moves partitions to empty folders.
What a worker says beyond Faust's metadata is one more key in that JSON, which Faust ignores.
"""

from collections.abc import Collection, Mapping
from typing import Any, Final

import orjson
from faust.assignor import PartitionAssignor
from faust.assignor.client_assignment import ClientAssignment

from flowbrake.streams.kafka.placement import Member, Share, place

_KEY: Final = "flowbrake"


class Assignor(PartitionAssignor):
    """Its overrides run in the consumer's thread, while the worker is between two tenures."""

    inherits: frozenset[int] = frozenset()
    _said: Mapping[str, Any] = {}

    def ask_for_standbys(self, count: int, current: Collection[int], positions: Mapping[int, int]) -> None:
        self._said = {"standbys": count, "current": sorted(current), "positions": sorted(positions.items())}

    def metadata(self, topics: set[str]) -> Any:
        metadata = super().metadata(topics)
        if self._said:
            metadata.user_data = _adding(metadata.user_data, self._said)
        return metadata

    def assign(self, cluster: Any, member_metadata: Any) -> Any:
        members = {name: _member(each.user_data) for name, each in member_metadata.items()}
        usual = super().assign(cluster, member_metadata)
        if not any(member.standbys for member in members.values()):
            return usual
        shares = place(members, self.app.resources.layout.partitions)  # type: ignore[attr-defined]
        wanted = {name: _assignment(share, member_metadata[name].subscription) for name, share in shares.items()}
        assignments = self._protocol_assignments(wanted, {}, {}, {})
        for name, each in assignments.items():
            inherits = {"inherits": sorted(shares[name].inherits)}
            each.user_data = self._compress(_adding(self._decompress(each.user_data), inherits))
        return assignments

    def on_assignment(self, assignment: Any) -> None:
        super().on_assignment(assignment)
        told = orjson.loads(self._decompress(assignment.user_data)).get(_KEY, {})
        self.inherits = frozenset(told.get("inherits", ()))


def _adding(document: bytes, ours: Mapping[str, Any]) -> bytes:
    return orjson.dumps({**orjson.loads(document), _KEY: ours})


def _member(user_data: bytes) -> Member:
    document = orjson.loads(user_data)
    owned, followed = (frozenset().union(*document["assignment"][role].values()) for role in ("actives", "standbys"))
    if said := document.get(_KEY):
        return Member(owned, followed, said["standbys"], frozenset(said["current"]), dict(said["positions"]))
    return Member(owned)


def _assignment(share: Share, topics: Collection[str]) -> ClientAssignment:
    owns, follows = ({topic: sorted(numbers) for topic in topics} for numbers in (share.owns, share.follows))
    return ClientAssignment(actives=owns, standbys=follows)
