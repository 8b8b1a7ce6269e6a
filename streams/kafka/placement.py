"""Decides who owns each partition and who keeps it warm, in a group where some worker asks for standbys.

Flow comes before balance. A partition goes only to a worker whose store is warm, and one that should take it for the
sake of balance follows it first, as its *heir*. A worker that keeps no standbys gets its share cold.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil

from flowbrake.streams.kafka.tuning import WARM_WITHIN_OFFSETS


@dataclass(frozen=True)
class Member:
    """What a worker says as it joins. One that keeps no standbys says only what it owned."""

    owned: frozenset[int] = frozenset()
    followed: frozenset[int] = frozenset()
    standbys: int = 0
    current: frozenset[int] = frozenset()
    """Of those that it owned or followed, the ones that it has up to the changelog's end."""
    positions: Mapping[int, int] = field(default_factory=dict)
    """How far into the changelog each store in its folder is."""


@dataclass
class Share:
    owns: set[int] = field(default_factory=set)
    follows: set[int] = field(default_factory=set)
    inherits: set[int] = field(default_factory=set)
    """Of those that it follows. It asks for a rebalance once it has caught up with them."""


def place(members: Mapping[str, Member], partitions: int) -> dict[str, Share]:
    placement = _Placement(dict(sorted(members.items())), range(partitions))
    placement.choose_owners()
    placement.balance_among_the_warm()
    placement.choose_heirs()
    placement.choose_standbys()
    return placement.shares


class _Placement:
    def __init__(self, members: Mapping[str, Member], numbers: range) -> None:
        self._members, self._numbers = members, numbers
        self.shares = {name: Share() for name in members}
        self._warm = {number: _warm_for(number, members) for number in numbers}
        self._claims = {(name, number): self._claim(name, number) for name in members for number in numbers}

    def choose_owners(self) -> None:
        for number in self._numbers:
            *_, owner = max((self._claims[name, number], -len(each.owns), name) for name, each in self.shares.items())
            self.shares[owner].owns.add(number)

    def balance_among_the_warm(self) -> None:
        shares = self.shares
        while moves := [
            (len(shares[giver].owns) - len(shares[taker].owns), self._claims[taker, number], number, giver, taker)
            for giver in shares
            for number in shares[giver].owns
            for taker in self._warm[number]
            if len(shares[giver].owns) > len(shares[taker].owns) + 1
        ]:
            *_, number, giver, taker = max(moves)
            shares[giver].owns.remove(number)
            shares[taker].owns.add(number)

    def choose_heirs(self) -> None:
        planned = {name: set(share.owns) for name, share in self.shares.items()}
        while True:
            loads = {name: len(numbers) for name, numbers in planned.items()}
            least, most = min(loads.values()), max(loads.values())
            if most <= least + 1:
                return
            _, number, giver, taker = max(
                (self._claims[taker, number], number, giver, taker)
                for giver in planned
                if loads[giver] == most
                for taker in planned
                if loads[taker] == least
                for number in planned[giver]
            )
            planned[giver].remove(number)
            planned[taker].add(number)
            if self._members[taker].standbys and taker not in self._warm[number]:
                self.shares[taker].inherits.add(number)
            else:
                self.shares[giver].owns.remove(number)
                self.shares[taker].owns.add(number)

    def choose_standbys(self) -> None:
        shares, willing = self.shares, [name for name, member in self._members.items() if member.standbys]
        wanted = max(member.standbys for member in self._members.values())
        fair = ceil(len(self._numbers) * wanted / len(willing))
        chosen: dict[int, list[str]] = {number: [] for number in self._numbers}

        def candidates(number: int) -> list[str]:
            """The best first."""
            free = [name for name in willing if number not in shares[name].owns | shares[name].follows]
            return sorted(free, key=lambda name: self._claims[name, number], reverse=True)

        def add(name: str, number: int) -> None:
            shares[name].follows.add(number)
            chosen[number].append(name)

        for number in self._numbers:
            for name in candidates(number):
                had_it = number in self._members[name].owned | self._members[name].followed
                if had_it and len(chosen[number]) < wanted and len(shares[name].follows) < fair:
                    add(name, number)
        for number in self._numbers:
            idlest = sorted(candidates(number), key=lambda name: (len(shares[name].follows), len(shares[name].owns)))
            for name in idlest[: wanted - len(chosen[number])]:
                add(name, number)
        for number, warm in self._warm.items():
            # A warm copy isn't given up for one that has yet to catch up. It stays until a later rebalance.
            spare = [name for name in candidates(number) if name in warm]
            if spare and warm.isdisjoint(chosen[number]):
                add(spare[0], number)
        for share in shares.values():
            share.follows |= share.inherits

    def _claim(self, name: str, number: int) -> tuple[bool, bool, bool, bool, int]:
        """The higher, the sooner the partition would flow there. One that was frozen may think it still owns it."""
        member = self._members[name]
        owned, followed = number in member.owned, number in member.followed
        is_current = number in member.current or (owned and not member.standbys)
        return name in self._warm[number], is_current, owned, followed, member.positions.get(number, 0)


def _warm_for(number: int, members: Mapping[str, Member]) -> set[str]:
    warm = {name for name, member in members.items() if number in member.current}
    if silent_owners := {name for name, member in members.items() if number in member.owned and not member.standbys}:
        return warm | silent_owners  # with no position of theirs to compare with
    positions = {name: member.positions.get(number, 0) for name, member in members.items() if member.standbys}
    furthest = max(positions.values())
    return warm | {name for name, position in positions.items() if furthest - position <= WARM_WITHIN_OFFSETS}
