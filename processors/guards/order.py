"""Every guard, in the order in which work meets them. The first to object gives the reason.

Each name is a file in this folder that has a `GUARD`. The schema, the console, `check` and the build all follow this.
"""

from importlib import import_module
from typing import Final

from librt.vecs import vec

from flowbrake.processors.guards.kit.guard import Guard

ORDER: Final = (
    # An event meets these once, however many workflows it starts.
    "echo",
    "duplicate",
    # A start, by what its event says.
    "no_change",
    "own_message",
    "auto_reply",
    "conditions",
    "old_news",
    # By its lineage.
    "self_trigger",
    "cycle",
    "recursion",
    "depth",
    "cascade_budget",
    # By its nearness to others. A start opens its windows once it has passed the last of these.
    "debounce",
    "throttle",
    "in_window",
    "lapsed",
    "mode",
    "cooldown",
    "dedup",
    "burst",
    # By volume. These hold the work.
    "ping_pong",
    "loop",
    "paused",
    "stopped",
    "breaker",
    "pacing",
    # Each step of a running execution.
    "max_steps",
    "repeats",
    "tug_of_war",
    "frequency_cap",
    "party_share",
    "ceilings",  # a start meets it too
    "hourly_caps",
)

GUARDS: Final[list[Guard]] = [import_module(f"flowbrake.processors.guards.{name}").GUARD for name in ORDER]


def guards_with(*hooks: str, backwards: bool = False) -> vec[Guard]:
    """Those that define any of these methods, so that no other costs a call. A `vec` spares checking their class."""
    found = [guard for guard in GUARDS if any(getattr(type(guard), it) is not getattr(Guard, it) for it in hooks)]
    return vec[Guard](found[::-1] if backwards else found)
