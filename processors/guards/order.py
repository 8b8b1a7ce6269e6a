"""The guards in the order in which a start meets them. The first to object gives the reason.

A guard is a function from a start to its verdict, or None to let it by. To add one, write it, give it a setting in
`definitions.settings` and `definitions.setting_models`, and name it here.

An event's start meets: duplicate, BY_CAUSE, debounce, BY_WINDOW, ping-pong, and then `admission`: a paused workflow,
the breaker and pacing. Its action steps meet the hourly caps. Those that are in no list here don't just refuse a start:
they disarm the whole event, or keep the start for later.
"""

from collections.abc import Callable
from typing import Final

from flowbrake.processors.execution import Execution
from flowbrake.processors.guards import cause, windows
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace

Guard = Callable[[Workspace, Execution], Verdict | None]

BY_CONTENT: Final[tuple[Guard, ...]] = (cause.no_change, cause.own_message, cause.auto_reply, cause.conditions)
BY_LINEAGE: Final[tuple[Guard, ...]] = (cause.self_trigger, cause.cycle, cause.depth, cause.cascade_budget)
BY_CAUSE: Final = BY_CONTENT + BY_LINEAGE
BY_WINDOW: Final[tuple[Guard, ...]] = (windows.throttle, windows.cooldown, windows.dedup, windows.burst)

FOR_A_COMMAND: Final[tuple[Guard, ...]] = (windows.burst,)
FOR_A_STEP: Final[tuple[Guard, ...]] = (*BY_LINEAGE, windows.burst)


def first_objection(guards: tuple[Guard, ...], ws: Workspace, start: Execution) -> Verdict | None:
    for guard in guards:
        verdict = guard(ws, start)
        if verdict is not None:
            return verdict
    return None
