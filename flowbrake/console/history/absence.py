"""What can be said where the log has no start. It claims nothing of a time, or a way in, that the log doesn't cover."""

from flowbrake.console.history.lifetime import ABSENT, DELETED, Lifetime, Phase
from flowbrake.console.history.misses import MESSAGE, WAS, at
from flowbrake.processors.pipeline import timetable


def why_no_start(life: Lifetime, workflow: str, subject: str, miss: str | None, *, has_gaps: bool) -> str:
    """`miss` tells of something that might have started it. `has_gaps` if a start could have been overlooked."""
    if not life.phases:
        return f"This workspace has no workflow {workflow}."
    now, none = life.phases[0], f"The log has no start of {workflow} on {subject}."
    if now.state == DELETED:
        return _join(f"{workflow} was deleted at {at(now.since)}.", none, miss)
    if not now.listens:
        return _join(f"{workflow} is a draft, so nothing starts it now.", none, miss)
    if miss:
        return _join(none, miss)
    if not now.triggers:
        return _join(f"{workflow} has no triggers: only a command or another workflow's step starts it.", none)
    if all("schedule" in each for each in now.triggers) and subject != (own := timetable.subject_of(workflow)):
        return f"{workflow} runs by a schedule, on no record. Its starts are under {own}."

    since, before = life.last_turn()
    is_plain = all(each.get("event") not in (None, MESSAGE) for each in now.triggers)
    if is_plain and not has_gaps and (before is None or before.state == ABSENT):
        reach = (
            f" since {at(since.since)}, as far as the log shows" if since.cursor else ", as far back as the log is kept"
        )
        none = f"No event on {subject} matched a trigger of {workflow}{reach}."
    return _join(none, _until(since, before), *_ways_to_miss(now))


def _until(since: Phase, before: Phase | None) -> str | None:
    if before is None:
        return None
    was = f"had other triggers, as version {before.version}," if before.listens else WAS[before.state]
    return f"It {was} until {at(since.since)}, and nothing from before then starts it now."


def _ways_to_miss(now: Phase) -> list[str]:
    ways = []
    if now.triggers_on(MESSAGE):
        ways.append("A message that a question takes as its answer starts nothing.")
    if any("when" in each for each in now.triggers):
        ways.append(
            "A `when` fires once an event has made its condition true, and that has lasted long enough. "
            "The log doesn't show whether one is counting."
        )
    return ways


def _join(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))
