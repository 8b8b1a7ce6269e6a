"""Worlds in which every start is wanted. Some look like runaways on purpose."""

from collections.abc import Callable, Iterable, Iterator
from random import Random

from benchmarks.judge.world import (
    EMAIL,
    NOTIFY,
    REPLY,
    WEBHOOK,
    Arrival,
    World,
    about,
    event,
    message,
    rule,
    talk,
    words,
)
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.processors.model.port import Json

ASSISTANT = rule("assistant", "message.received", REPLY)


def worlds(seed: int) -> Iterator[World]:
    """Each draws from a source of its own, so that a new world changes no other."""
    for make in (_people, _feeds, _records, _crowds, _jobs):
        yield from make(Random(f"{seed}/{make.__name__}"))


def _people(chance: Random) -> Iterator[World]:
    def chats(name: str, people: int, turns: int, gap: int, spread: float, text: Callable[[], str]) -> World:
        def one(party: str) -> Arrival:
            said = [(about(chance, gap, spread), message(party, text()), True) for _ in range(turns)]
            return talk(said)._replace(at=chance.uniform(0, 2 * DAY))

        name = f"{name}: {turns} turns, {format_duration(gap)} apart, spread {spread}"
        return World(name, [ASSISTANT], [one(f"contact:{n}") for n in range(people)])

    def fresh() -> str:
        return words(chance)

    yield chats("short chats", 200, 8, 25 * SECOND, 0.8, fresh)
    yield chats("chats of hours", 5, 300, 30 * SECOND, 0.8, fresh)
    yield chats("a steady typist", 5, 200, 20 * SECOND, 0.4, fresh)
    yield chats("a quiz of yes and no", 30, 25, 4 * SECOND, 0.35, lambda: chance.choice(("yes", "no")))
    yield chats("pressing `next`", 20, 15, 6 * SECOND, 0.3, lambda: "next")
    yield chats("pen friends", 10, 60, 9 * HOUR, 0.9, fresh)

    def in_bursts(party: str) -> Arrival:
        turns = [
            (about(chance, 3 * SECOND if line else MINUTE, 0.7), message(party, fresh()), not line)
            for _ in range(40)
            for line in range(chance.randint(1, 4))
        ]
        return talk(turns)._replace(at=chance.uniform(0, DAY))

    yield World("people who write 1 to 4 lines at once", [ASSISTANT], [in_bursts(f"contact:{n}") for n in range(10)])
    check_ins = [
        Arrival(day * DAY + 8 * HOUR + chance.gauss(0, 20 * MINUTE), message(f"contact:{n}", "done"))
        for n in range(10)
        for day in range(30)
    ]
    yield World("people who text `done` each morning", [ASSISTANT], check_ins)


def _at_random(chance: Random, per_hour: float, start: float, end: float) -> Iterator[float]:
    while (start := start + chance.expovariate(per_hour / HOUR)) < end:
        yield start


def _feeds(chance: Random) -> Iterator[World]:
    def feed(name: str, times: Iterable[float], *, new_records: bool = False) -> World:
        readings = [
            Arrival(at, event("reading.taken", f"meter:{n if new_records else 0}", "api:meters", ref=n))
            for n, at in enumerate(times)
        ]
        return World(name, [rule("forward", "reading.taken", WEBHOOK)], readings)

    for period, count in ((10 * SECOND, 600), (5 * MINUTE, 600), (HOUR, 300)):
        times = [(n + 1 + chance.uniform(-0.02, 0.02)) * period for n in range(count)]
        yield feed(f"a sensor, every {format_duration(period)}", times)
    yield feed("a sensor, at random, 30 an hour", _at_random(chance, 30, 0, DAY))
    yield feed("a new record every 2m", range(0, DAY, 2 * MINUTE), new_records=True)
    pages = [lap * 15 * MINUTE + n * 40 for lap in range(96) for n in range(chance.randint(1, 12))]
    yield feed("a poller, 1 to 12 new records every 15m", pages, new_records=True)
    short_lived = [
        Arrival(n * HOUR + step * 30 * SECOND, event("build.progressed", f"build:{n}", "api:ci", ref=step))
        for n in range(40)
        for step in range(chance.randint(4, 12))
    ]
    yield World("builds that report 4 to 12 times, every 30s", [rule("post", "build.progressed", WEBHOOK)], short_lived)


def _records(chance: Random) -> Iterator[World]:
    def change(subject: str, source: str, field: str, old: str, new: str) -> Json:
        return event("field.changed", subject, source, field=field, old=old, new=new)

    saves = [
        Arrival(at + 2 * n, change(subject, "user:ann", f"field {n}", "", words(chance)))
        for at in _at_random(chance, 12, 0, DAY)
        for subject in [f"deal:{chance.randrange(40)}"]
        for n in range(chance.randint(2, 9))
    ]
    yield World("saves of 2 to 9 fields", [rule("sync", "field.changed", WEBHOOK)], saves)
    form = [
        Arrival(n * HOUR + m, change(f"deal:{n}", "user:ann", f"f{m}", "", "x")) for n in range(10) for m in range(60)
    ]
    yield World("saves of 60 fields", [rule("sync", "field.changed", WEBHOOK)], form)
    reopened = [
        Arrival(week * 7 * DAY + n * HOUR, change(f"chore:{n}", "api:planner", "status", "queued", "due"))
        for n in range(5)
        for week in range(12)
    ]
    queue = rule("queue", "field.changed", {"do": "update_field", "field": "status", "value": "queued"}, new="due")
    yield World("a weekly chore, whose status a rule moves on", [queue], reopened)
    resets = [
        Arrival(n * HOUR + again * 3 * MINUTE, event("code.requested", f"contact:{n}", "contact", f"contact:{n}"))
        for n in range(50)
        for again in range(chance.choices((1, 2, 3, 5), (30, 10, 5, 2))[0])
    ]
    yield World("people who ask for a sign-in link 1 to 5 times", [rule("link", "code.requested", EMAIL)], resets)


def _crowds(chance: Random) -> Iterator[World]:
    def orders(name: str, step: Json, hours: Iterable[tuple[int, float]]) -> World:
        times = [at for hour, rate in hours for at in _at_random(chance, rate, hour * HOUR, (hour + 1) * HOUR)]
        placed = [
            Arrival(at, event("order.placed", f"order:{n}", "api:shop", f"contact:{n}", ref=n))
            for n, at in enumerate(times)
        ]
        return World(name, [rule("confirm", "order.placed", step)], placed)

    ramp = (5, 15, 40, 80, 130, 150, 110, 60, 20)
    mornings = [(day * 24 + 6 + hour, rate) for day in range(4) for hour, rate in enumerate(ramp)]
    yield orders("4 mornings that ramp up to 150 emails an hour", EMAIL, mornings)
    growth = [(day * 24 + hour, 40 * 1.3**day) for day in range(9) for hour in (10, 11)]
    yield orders("a shop that grows by 30% a day, from 40 emails an hour", EMAIL, growth)
    usual = [(hour, 20) for hour in range(30)]
    yield orders("a busy hour of 250 emails, after 20 an hour", EMAIL, [*usual, (30, 250)])
    yield orders("a sale of 900 emails in an hour, after 20 an hour", EMAIL, [*usual, (30, 900)])
    yield orders("a busy hour of 1,200 webhooks, after 20 an hour", WEBHOOK, [*usual, (30, 1200)])


def _jobs(chance: Random) -> Iterator[World]:
    def job(name: str, step: Json, days: int, size: int, *, same_records: bool) -> World:
        due = [
            Arrival(
                start + 50 * n, event("report.due", f"account:{n if same_records else (day, n)}", "api:cron", ref=day)
            )
            for day in range(days)
            for start in [day * DAY + 2 * HOUR + chance.uniform(0, MINUTE)]
            for n in range(size)
        ]
        return World(name, [rule("report", "report.due", step)], due)

    yield job("a daily job on one record", NOTIFY, 60, 1, same_records=True)
    yield job("a daily job on the same 30 records", EMAIL, 30, 30, same_records=True)
    yield job("a daily job of 150 emails", EMAIL, 7, 150, same_records=False)
    yield job("a daily job of 400 emails", EMAIL, 4, 400, same_records=False)
    late = [
        Arrival(HOUR + n * SECOND, event("order.placed", f"order:{n}", party=f"contact:{n}", ref=n) | {"age": 3 * DAY})
        for n in range(40)
    ]
    yield World("orders that an outage kept for 3 days", [rule("confirm", "order.placed", EMAIL)], late)
