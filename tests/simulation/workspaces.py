"""Random definitions: every kind of step, and every guard with limits small enough to be met."""

WORKFLOWS = ("a", "b", "c", "d")
FIELDS = ("stage", "owner")
VALUES = ("open", "won", 1)
TAGS = ("hot", "cold")
EVENT_TYPES = ("record.created", "field.changed", "tag.added", "message.received", "activity.logged")
LENGTHS = ("5s", "40s", "3m", "20m", "2h")
CAP_KINDS = ("email", "notification", "webhook", "update", "message")
SWELLS = "{{ long }}" * 100  # past the size limit, for the few events that have that

# No command touches it, so each `record.created` owes it exactly one execution.
WITNESS = {"id": "witness", "triggers": [{"event": "record.created"}], "steps": []}


def some(chance, share, **options):
    """A random part of the options, each with one of its values."""
    return {name: chance.choice(values) for name, values in options.items() if chance.random() < share}


def caps(chance):
    return some(chance, 0.6, **dict.fromkeys(CAP_KINDS, (0, 1, 2, 3, 5, 8)))


def guards(chance, share):
    pairs = {"by": chance.choice(("party", "conversation", "subject")), "limit": 2, "gap": chance.choice(("5m", "1h"))}
    return some(
        chance,
        share,
        no_change=(False,),
        auto_reply=(False,),
        self_trigger=(False,),
        cycle=(False,),
        max_depth=(1, 2, 4),
        cascade_budget=(0, 1, 3),
        debounce=(False, False, "10s", "2m"),
        cooldown=(False, False, "30s"),
        dedup=(False, False, "10s", "30m"),
        burst=(False, {"limit": 1, "window": "1m"}, {"limit": 2, "window": "15m"}),
        hold_for=("2m", "1h"),
        hourly_caps=(caps(chance),),
        echo=(False, "20s", "10m"),
        ping_pong=(False, pairs, pairs, pairs),
    )


def policy(chance):
    breaker = {"limit": chance.choice((2, 4, 8, 30)), "window": chance.choice(("30s", "5m"))}
    return {
        **chance.choice(({}, {"dedup": False, "cooldown": False})),
        **guards(chance, 0.4),
        **some(chance, 0.3, duplicate=(False, "2m"), max_held=(0, 2, 6), max_steps=(2, 6, 15)),
        **some(chance, 0.7, breaker=(False, breaker, breaker, {**breaker, "paced": chance.choice((1, 2, False))})),
    }


def _listener(chance):
    listener = {"event": chance.choice(EVENT_TYPES)}
    if listener["event"] == "field.changed" and chance.random() < 0.5:
        listener["where"] = {"field": chance.choice(FIELDS)}
    return listener


def action(chance):
    match chance.randrange(8):
        case 0 | 1:
            step = {"do": "update_field", "field": chance.choice(FIELDS), "value": chance.choice(VALUES)}
        case 2 | 3:
            step = {"do": chance.choice(("add_tag", "add_tag", "remove_tag")), "tag": chance.choice(TAGS)}
        case 4:
            step = {"do": "send_message", "text": "{{ text }}, {{ answer }}"}
        case 5:
            step = chance.choice(({"do": "webhook", "url": "/{{ n }}"}, {"do": "custom", "name": SWELLS}))
        case _:
            step = {"do": chance.choice(("ai_reply", "send_email", "notify", "create_record", "log_activity"))}
    return step | some(chance, 0.1, subject=("r0", "r{{ n }}", "{{ nothing }}"))


def _wait(chance):
    if chance.random() < 0.8:
        return {"do": "wait", "for": chance.choice(LENGTHS)}
    return {"do": "wait", **chance.choice(({"until": "09:30"}, {"until": "{{ event.time }}", "before": "1m"}))}


def _steps(chance, labels, depth=0):
    """`labels` gathers the ids given so far."""
    steps = []
    for _ in range(chance.randint(1, 2 if depth else 4)):
        label = f"s{len(labels)}"
        labels.append(label)
        match chance.randrange(20):
            case 0 | 1 | 2:
                more = [_wait(chance)]
            case 3:
                more = [{"do": "ask_question", "text": "?", "save_as": "answer", "timeout": chance.choice(LENGTHS)}]
            case 4:
                more = [{"do": "goal", **_listener(chance), "save_as": "met", "timeout": chance.choice(LENGTHS)}]
            case 5 if depth < 2:
                lists = {name: _steps(chance, labels, depth + 1) for name in ("then", "else")[: chance.randint(1, 2)]}
                more = [{"do": "branch", "if": chance.choice(({"n": {"gt": 1}}, {"met": True})), **lists}]
            case 6:
                more = [action(chance), {"do": "jump_to", "step": chance.choice(labels), "max_jumps": 2}]
            case 7:
                laps = chance.choice((1, 1, 2, 3, 22))
                more = [{"do": "wait", "for": "20s"}, {"do": "go_to", "step": label, "max_laps": laps}]
            case 8 | 9:
                entry = some(chance, 0.2, step=("s1",))
                more = [{"do": "trigger_workflow", "workflow": chance.choice(WORKFLOWS), **entry}]
            case 10 | 11:
                more = [{"do": "start_workflow", "workflow": chance.choice(WORKFLOWS)}]
            case 12 if depth:
                more = [{"do": "stop"}]
            case _:
                more = [action(chance)]
        steps += [{"id": label, **more[0]}, *more[1:]]
    return steps


def workflow(chance, id):
    triggers = [
        _listener(chance) | some(chance, 0.15, throttle=("30s", "10m"), intercept=(True,))
        for _ in range(chance.randint(1, 3))
    ]
    return {
        "id": id,
        "triggers": triggers,
        "steps": _steps(chance, []),
        **some(chance, 0.05, status=("draft",)),
        **some(chance, 0.12, priority=("low",), conditions=({"n": {"lt": 3}},), cancel_on=([_listener(chance)],)),
        **some(chance, 0.4, guards=(guards(chance, 0.2),)),
    }
