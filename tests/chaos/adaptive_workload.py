"""What an adaptive workspace runs besides the rest of `workload`, under the same rule: no timer may race an input.

So every window outlasts a round, and no cap is `auto`, which would learn on the hour. `loop` is on only where a pair
falls silent for good with the start that is probed, whose outputs are then the same whenever the timer fires.
"""

from flowbrake.processors.guards.kit.rhythm import FEWEST_LAPS

POLICY = {
    "preset": "adaptive",
    "repeats": {"skip_within": "0s"},
    **dict.fromkeys(("hourly_caps", "breaker", "ping_pong", "loop"), False),
}
PROBED_START = FEWEST_LAPS + 1
EMAIL, NOTIFY = {"do": "send_email"}, {"do": "notify"}

# id: (the type of event that starts it, its step, its guards)
WORKFLOWS = {
    "sync": ("record.synced", {"do": "webhook", "url": "/sync"}, {"loop": {"by": "subject"}}),
    "keeper": ("tag.removed", {"do": "add_tag", "tag": "vip"}, {"echo": False}),
    "dunning": ("bill.due", EMAIL, {}),
    "welcome": ("lead.imported", EMAIL, {}),
    "newsletter": (
        "issue.ready",
        {**EMAIL, "text": "{{ n }}"},
        {"frequency_cap": {"email": {"limit": 2, "window": "24h"}}},
    ),
    "helpdesk": ("help.asked", NOTIFY, {"hourly_caps": {"notification": 60}, "party_share": 10}),
    "digest": ("digest.due", NOTIFY, {"dedup": "24h", "in_window": "latest"}),
    "escalate": ("case.late", {"do": "start_workflow", "workflow": "page"}, {}),
    "page": ("case.urgent", NOTIFY, {"max_depth": 1}),
}
HOLDERS = ("keeper", "dunning", "welcome", "newsletter", "helpdesk", "page", "invoice", "review")
"""Whose held work an admin may pick out. Not `sync`'s, which a timer lets go."""

# As `workload.MIX`, and in place of so many of its page views.
MIX = {
    "record.synced": (5, "mirror", 1),
    "tag.removed": (25, "account", 8),
    "bill.due": (25, "bill", 10),
    "lead.imported": (10, "lead", 500),
    "issue.ready": (25, "reader", 20),
    "help.asked": (30, "asker", 3),
    "digest.due": (20, "digest", 10),
    "case.late": (10, "case", 500),
}


def attributes(kind, subject):
    """What makes such an event meet its guard."""
    return {
        "record.synced": {"source": "api:mirror"},
        "tag.removed": {"source": "api:erp", "data": {"tag": "vip"}},
        "bill.due": {"source": "api:billing", "data": {}},
        "lead.imported": {"source": "api:import", "time": "2020-01-01T00:00:00Z"},
        "help.asked": {"party": subject},
    }.get(kind, {})
