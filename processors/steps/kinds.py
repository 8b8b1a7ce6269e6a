"""Every kind of step. Each name is its `do`, and a file in this folder that has a `KIND`.

The schema, the console, `check` and the simulator all follow this. Of the kinds that wait for events, an event wakes
the earlier in this list first.
"""

from importlib import import_module
from keyword import iskeyword
from typing import Final

from flowbrake.processors.steps.kit.kind import Kind

NAMES: Final = (
    # The host carries these out.
    "send_message",
    "ai_reply",
    "send_email",
    "notify",
    "webhook",
    "update_field",
    "add_tag",
    "remove_tag",
    "create_record",
    "log_activity",
    "custom",
    # These wait.
    "wait",
    "ask_question",
    "ask_number",
    "ask_choice",
    "goal",
    "try",
    # This saves a value.
    "pick",
    # These choose what runs next.
    "branch",
    "jump_to",
    "go_to",
    "trigger_workflow",
    "start_workflow",
    "stop",
)

KINDS: Final[dict[str, Kind]] = {
    name: import_module(f"flowbrake.processors.steps.{name}{'_' if iskeyword(name) else ''}").KIND for name in NAMES
}
