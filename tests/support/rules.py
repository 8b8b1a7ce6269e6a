"""Short ways to write the workflows that the analysis is tested on."""

from flowbrake.analysis import find_warnings

WINDOWS_OFF = {"cooldown": False, "dedup": False, "burst": False}
BY_CAUSE_OFF = dict.fromkeys(("no_change", "self_trigger", "cycle", "max_depth", "cascade_budget"), False)
ALL_OFF = {
    **WINDOWS_OFF,
    **BY_CAUSE_OFF,
    **dict.fromkeys(("auto_reply", "echo", "ping_pong", "hourly_caps", "breaker"), False),
}


def on(event, **where):
    return {"event": event, "where": where}


def on_tag(tag):
    return on("tag.added", tag=tag)


def on_field(field, **where):
    return on("field.changed", field=field, **where)


def tag(name, **more):
    return {"do": "add_tag", "tag": name, **more}


def write(field, value, **more):
    return {"do": "update_field", "field": field, "value": value, **more}


def hand_off(workflow, **more):
    return {"do": "trigger_workflow", "workflow": workflow, **more}


def rule(name, trigger, *steps, **more):
    """A step may be just its `do`."""
    steps = [{"do": step} if isinstance(step, str) else step for step in steps]
    return {"id": name, "triggers": [trigger] if trigger else [], "steps": steps, **more}


def workspace(*workflows, policy=None):
    return {"workspace": "demo", "policy": policy or {}, "workflows": list(workflows)}


def warnings(kind, *workflows, policy=None):
    return [found for found in find_warnings(workspace(*workflows, policy=policy)) if found.kind == kind]
