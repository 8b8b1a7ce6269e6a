"""Finds, before a workspace is published, what its workflows will do to each other."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from flowbrake.analysis.chains import deep_chains, refused_hand_offs
from flowbrake.analysis.conflicts import double_messages, field_conflicts
from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import Edge, TriggerGraph
from flowbrake.analysis.jumps import unreachable_targets
from flowbrake.analysis.loops import loops
from flowbrake.analysis.mermaid import to_mermaid
from flowbrake.analysis.schedules import schedule_faults, writes_with_no_record
from flowbrake.analysis.slips import placeholders_in_conditions, slips, unfit_ids
from flowbrake.analysis.surroundings import paths_with_no_policy, unknown_paths
from flowbrake.analysis.windows import dropped_work, unreplaced_timers
from flowbrake.processors.model.port import Json

__all__ = ["Edge", "Finding", "TriggerGraph", "find_notes", "find_warnings", "to_mermaid"]

CHECKS = (
    loops,
    deep_chains,
    refused_hand_offs,
    unreachable_targets,
    double_messages,
    field_conflicts,
    slips,
    unknown_paths,
    schedule_faults,
)
NOTES = (
    dropped_work,
    unreplaced_timers,
    placeholders_in_conditions,
    unfit_ids,
    paths_with_no_policy,
    writes_with_no_record,
)


def find_warnings(workspace: Json | TriggerGraph) -> list[Finding]:
    """For a `{workspace, policy?, workflows}` document. Raises `InvalidDefinition` if it can't be published."""
    return _find(CHECKS, workspace)


def find_notes(workspace: Json | TriggerGraph) -> list[Finding]:
    """What may well be meant, and so is no warning. It takes and raises what `find_warnings` does."""
    return _find(NOTES, workspace)


def _find(
    checks: Sequence[Callable[[TriggerGraph], Iterable[Finding]]], workspace: Json | TriggerGraph
) -> list[Finding]:
    """A shadow workflow causes nothing yet, so what it would cause comes last, and says so."""
    graph = workspace if isinstance(workspace, TriggerGraph) else TriggerGraph(workspace)
    found = [finding for check in checks for finding in check(graph)]
    if graph.once_live is None:
        return found
    known, shadows = set(found), [id for id, workflow in graph.workflows.items() if workflow.is_shadow]
    for finding in _find(checks, graph.once_live):
        if finding not in known:
            names = [id for id in shadows if id in finding.workflows] or shadows
            when = f"once {listed(names)} {'is' if len(names) == 1 else 'are'} live"
            found.append(replace(finding, detail=f"{when}: {finding.detail}"))
    return found
