"""Hands each input, slice and sweep of a partition to its workspace. `engine` wraps this with the undoing of faults."""

from typing import Any

from flowbrake.processors.commands import policies, publishing, shadowing
from flowbrake.processors.commands.catalog import COMMAND_TYPES
from flowbrake.processors.executions import outputs
from flowbrake.processors.model.events import (
    BadInput,
    binary_attributes,
    read_document,
    read_event,
    whole_number_as_text,
)
from flowbrake.processors.model.limits import MAX_ID_LENGTH, SLICE_UNITS
from flowbrake.processors.model.port import Feed, Headers, Json, Stray
from flowbrake.processors.scheduling import governing, scheduler
from flowbrake.processors.scheduling.residents import Residents
from flowbrake.processors.scheduling.scheduler import Scheduler
from flowbrake.processors.workspaces import rests
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import Workspace


class Dispatcher:
    def __init__(self, partition: Partition, scheduler: Scheduler) -> None:
        self.partition = partition
        self._scheduler = scheduler
        self._residents = Residents(partition)

    def savepoint(self) -> None:
        self.partition.savepoint()
        self._residents.trim()

    def handle(self, feed: Feed, position: int, at: int, value: bytes, headers: Headers, parsed: Any) -> None:
        partition = self.partition
        document: Json | None = None
        lane: str = feed.lane
        try:
            attributes = binary_attributes(headers) if headers else None
            document = read_document(value, attributes, parsed)
            is_command = lane == "commands" or (lane == "mixed" and _names_a_command(document))
            event = read_event(document, value, is_command=is_command)
        except BadInput as fault:
            self.reject(feed, position, at, value, fault, _workspace_named(document))
            return
        ws = self._residents.loaded.get(event.workspace)
        if ws is None and event.workspace:
            if partition.owns is not None and not partition.owns(event.workspace):
                partition.strays.append(Stray(event.workspace, feed, position, at, value, headers))
                return
            ws = self._residents.get(event.workspace)
        if lane == "low":
            event.low = True
        at += partition.set_back
        if at > partition.clock and not (feed.overtakes and partition.clock):
            partition.clock = at
        if ws is None:
            governing.obey(partition, self._residents, event, at)
        else:
            self._scheduler.take(ws, event, at, document.get("cause"), is_command, value, attributes)
        if is_command:
            self._residents.has_grown = True
        partition.end_piece()

    def reject(self, feed: Feed, position: int, at: int, value: bytes, fault: BadInput, workspace: str | None) -> None:
        outputs.dead_letter(self.partition, fault, {**feed.place, feed.counts_in: position}, value, at, workspace)

    def install(self, workspace: str, policy: Json | None, definitions: list[Json], at: int) -> None:
        partition, ws = self.partition, self._residents.get(whole_number_as_text(workspace))
        while scheduler.is_behind(ws):
            self._scheduler.catch_up(ws)
        ws.now = partition.clock or max(at, 0)
        if policy is not None:
            partition.allowance = partition.spent + SLICE_UNITS
            policies.set_policy(ws, policy, "system")
        for definition in definitions:
            partition.allowance = partition.spent + SLICE_UNITS
            publishing.install(ws, definition, at + partition.set_back)
        shadowing.follow(ws, at + partition.set_back)
        scheduler.reschedule(ws)

    def set_platform(self, document: Json, at: int) -> None:
        office = Workspace(self.partition, "")
        office.now = self.partition.clock or max(at, 0)
        governing.set_platform(office, self._residents, document, "system", None)

    def tick(self, now: int) -> None:
        self.partition.clock = max(self.partition.clock, now)

    def work(self, ends_rests: bool) -> None:
        end = self.partition.spent + SLICE_UNITS
        while self.partition.spent < end and (ws := self._next_in_turn(ends_rests)) is not None:
            self._scheduler.give_slice(ws)
            self.partition.spent += 1

    def _next_in_turn(self, ends_rests: bool) -> Workspace | None:
        agenda, clock = self.partition.agenda, self.partition.clock
        if agenda.next_due is None or agenda.next_due > clock:
            return None
        if ends_rests:
            return self._residents.get(agenda.first())
        for entry in agenda.due_by(clock):
            if not rests.is_resting(ws := self._residents.get(entry.workspace)):
                return ws
        return None

    def furthest_behind(self) -> int:
        """An entry's `reached` stays where its backlog began until that is empty, so ask how far the work has come."""
        clock = earliest = self.partition.clock
        for entry in self.partition.agenda.due_by(clock):
            ws = self._residents.if_loaded(entry.workspace)
            earliest = min(earliest, entry.reached if ws is None else max(entry.reached, ws.now))
        return clock - earliest

    def sweep(self, horizon: int) -> None:
        self.partition.expiry.sweep(horizon)


def _names_a_command(document: Json) -> bool:
    type = document.get("type")
    return isinstance(type, str) and type in COMMAND_TYPES


def _workspace_named(document: Json | None) -> str | None:
    name = None if document is None else whole_number_as_text(document.get("workspace"))
    return name if isinstance(name, str) and 0 < len(name) <= MAX_ID_LENGTH else None
