"""What the adaptive guards and the `held.*` commands promise, under whichever preset they are on."""

from collections import defaultdict

from tests.simulation.log import UNITS, kind_of, length, time_of

ALARMS = ("loop", "repeats", "tug_of_war", "old_news", "recursion", "depth", "cascade_budget", "party_flood")
WINDOWS = ("cooldown", "dedup", "burst")


def check(log):
    _nothing_is_dropped_on_suspicion(log)
    _nothing_is_held_for_good_untold(log)
    _only_what_is_named_is_discarded(log)
    _no_frequency_cap_is_passed(log)
    _old_news_reaches_nobody(log)


def _nothing_is_dropped_on_suspicion(log):
    for event in log:
        if event["type"] != "execution.skipped":
            continue
        workflow, reason = event["data"]["workflow"], event["data"]["reason"]
        if reason in WINDOWS:
            assert log.setting(workflow, reason, True, False), f"a window that nobody set dropped a start: {event}"
        elif reason in ("recursion", "depth", "cascade_budget", "party_flood"):
            assert log.setting(workflow, "over_chain_limit", "skip", "hold") == "skip", f"a chain was cut: {event}"


def _nothing_is_held_for_good_untold(log):
    told = defaultdict(list)
    for event in log.events:
        if event["type"].startswith("notification."):
            told[event["type"].partition(".")[2], event["data"].get("workflow")].append(time_of(event))

    def was_told(kind, workflow, since):
        return any(since <= time <= log.now for time in told[kind, workflow])

    last = {}
    for event in log:
        data = event["data"]
        if not event["type"].startswith("execution."):
            continue
        workflow, before, last[data["execution"]] = data["workflow"], last.get(data["execution"]), data["reason"]
        if data["status"] == "held" and data["reason"] in ALARMS:
            since = min(log.now - UNITS["d"], log.first_held(event)[1])
            assert was_told(data["reason"], workflow, since), f"work is held for good, and nobody was told: {event}"
        elif data["reason"] == "expired":
            assert before != "loop_probe", f"a probe didn't end by itself: {event}"
            since = log.now - length(log.setting(workflow, "hold_for", "7d", "7d"))
            # A `hold_for` that is shortened under held work may end it at once.
            is_as_it_was = log.changed_at < (log.first_held(event) or (0, since))[1]
            if is_as_it_was and log.setting(workflow, "remind", False, True):
                assert was_told("expiring", workflow, since), f"held work expired with no reminder: {event}"


def _only_what_is_named_is_discarded(log):
    for event in log:
        if event["type"] == "execution.canceled" and event["data"]["reason"] == "discarded":
            by_resuming = any(
                command["data"].get("held") in ("discard", "latest")
                and command["data"].get("workflow") in (None, event["data"]["workflow"])
                and place > log.first_held(event)[0]
                and at <= log.now
                for place, at, command in log.commands
            )
            assert by_resuming or log.was_picked(event, "held.discard"), f"nobody asked to discard {event}"


def _no_frequency_cap_is_passed(log):
    received = defaultdict(list)
    for event in log:
        if not event["type"].startswith("step."):
            continue
        kind = kind_of(event)
        if cap := (log.setting(log.workflow_of(event), "frequency_cap", {}, {}) or {}).get(kind):
            is_own = event["subject"] == log.entries[event["data"]["execution"]]["subject"]
            steps, window = received[kind, (is_own and event.get("party")) or event["subject"]], length(cap["window"])
            steps.append((log.now, window))
            count = sum(log.now - time < min(window, then) for time, then in steps)
            is_kept = count <= cap["limit"] or log.was_picked(event, "held.release", "frequency_cap")
            assert is_kept, f"a frequency cap of {cap} was passed by {event}"


def _old_news_reaches_nobody(log):
    for event in log:
        if event["type"] not in ("step.send_email", "step.send_message"):
            continue
        entry = log.entries[event["data"]["execution"]]["data"]
        at, cause = log.inputs.get(entry["event"], (0, {}))
        limit = log.setting(entry["workflow"], "old_news", False, "2d")
        if limit and entry["depth"] == 1 and log.changed_at < at and at - cause.get("time", at) >= length(limit):
            assert log.was_picked(event, "held.release", "old_news"), f"old news went out: {event}"
