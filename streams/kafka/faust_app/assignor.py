"""Faust's assignor, which has the last word until some worker asks for standbys. Then `placement` fills it in.

Faust's own choice of standbys won't do. It goes by the leader's setting, and a worker of 0.1.0 would claim a standby
partition as its own. It also passes over a standby that has its fair share, and moves partitions to empty folders.

It also agrees on the stored format: each worker says the newest that it reads, and the leader tells all the lowest.
What is said beyond Faust's metadata goes under more keys in that JSON, which Faust ignores.
"""

from collections.abc import Collection, Mapping
from typing import Any, Final

import orjson
from faust.assignor import PartitionAssignor
from faust.assignor.client_assignment import ClientAssignment

from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka.placement import Member, Share, place

_STANDBYS: Final = "flowbrake"
_FORMAT: Final = "flowbrake_format"  # apart, since an earlier leader takes anything under the other for standbys
_UNSAID_FORMAT: Final = 1  # of a member, or a leader, from before the group agreed on one


class Assignor(PartitionAssignor):
    """Its overrides run in the consumer's thread, while the worker is between two tenures."""

    inherits: frozenset[int] = frozenset()
    group_format: int = _UNSAID_FORMAT
    """The newest that every member reads, as of the last assignment."""
    _said: Mapping[str, Any] = {}

    def ask_for_standbys(self, count: int, current: Collection[int], positions: Mapping[int, int]) -> None:
        wish = {"standbys": count, "current": sorted(current), "positions": sorted(positions.items())}
        self._said = {_STANDBYS: wish}

    def metadata(self, topics: set[str]) -> Any:
        metadata = super().metadata(topics)
        metadata.user_data = _adding(metadata.user_data, {**self._said, _FORMAT: FORMAT_VERSION})
        return metadata

    def assign(self, cluster: Any, member_metadata: Any) -> Any:
        said = {name: orjson.loads(each.user_data) for name, each in member_metadata.items()}
        members = {name: _member(document) for name, document in said.items()}
        format = min(document.get(_FORMAT, _UNSAID_FORMAT) for document in said.values())
        assignments = super().assign(cluster, member_metadata)
        if any(member.standbys for member in members.values()):
            assignments = self._with_standbys(members, member_metadata)
        for each in assignments.values():
            self._tell(each, {_FORMAT: format})
        return assignments

    def on_assignment(self, assignment: Any) -> None:
        super().on_assignment(assignment)
        told = orjson.loads(self._decompress(assignment.user_data))
        self.inherits = frozenset(told.get(_STANDBYS, {}).get("inherits", ()))
        self.group_format = told.get(_FORMAT, _UNSAID_FORMAT)

    def _with_standbys(self, members: Mapping[str, Member], member_metadata: Any) -> Any:
        shares = place(members, self.app.resources.layout.partitions)  # type: ignore[attr-defined]
        wanted = {name: _assignment(share, member_metadata[name].subscription) for name, share in shares.items()}
        assignments = self._protocol_assignments(wanted, {}, {}, {})
        for name, each in assignments.items():
            self._tell(each, {_STANDBYS: {"inherits": sorted(shares[name].inherits)}})
        return assignments

    def _tell(self, assignment: Any, ours: Mapping[str, Any]) -> None:
        assignment.user_data = self._compress(_adding(self._decompress(assignment.user_data), ours))


def _adding(document: bytes, ours: Mapping[str, Any]) -> bytes:
    return orjson.dumps({**orjson.loads(document), **ours})


def _member(document: Mapping[str, Any]) -> Member:
    owned, followed = (frozenset().union(*document["assignment"][role].values()) for role in ("actives", "standbys"))
    if said := document.get(_STANDBYS):
        return Member(owned, followed, said["standbys"], frozenset(said["current"]), dict(said["positions"]))
    return Member(owned)


def _assignment(share: Share, topics: Collection[str]) -> ClientAssignment:
    owns, follows = ({topic: sorted(numbers) for topic in topics} for numbers in (share.owns, share.follows))
    return ClientAssignment(actives=owns, standbys=follows)
