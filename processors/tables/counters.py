"""Rolling counts in a row of fixed size: `[total, time, count, time, count, …]`, the oldest bucket first.

A bucket spans a sixtieth of the window and bears the time of its last addition, so it counts a little longer than it
should, and never shorter. Only `add` changes a counter.
"""

from flowbrake.processors.model.limits import COUNTER_BUCKETS

Counts = dict[str, list[int]]
"""A row of counters, by name."""


def add(counter: list[int] | None, now: int, window: int) -> list[int]:
    if counter is None:
        return [1, now, 1]
    width = window // COUNTER_BUCKETS or 1
    if now <= counter[-2]:
        counter[-1] += 1
    elif now // width == counter[-2] // width:
        counter[-2] = now
        counter[-1] += 1
    else:
        while len(counter) > 1 and counter[1] <= now - window:
            counter[0] -= counter[2]
            del counter[1:3]
        counter.append(now)
        counter.append(1)
    counter[0] += 1
    return counter


def add_to(counts: Counts, name: str, now: int, window: int) -> None:
    if (counter := counts.get(name)) is None:
        counts[name] = add(None, now, window)
    else:
        add(counter, now, window)


def total(counter: list[int] | None, now: int, window: int) -> int:
    if counter is None:
        return 0
    count, bucket = counter[0], 1
    while bucket < len(counter) and counter[bucket] <= now - window:
        count -= counter[bucket + 1]
        bucket += 2
    return count


def last_time(counter: list[int]) -> int:
    return counter[-2]


def is_full(counter: list[int] | None, now: int, window: int, limit: int) -> bool:
    return (0 if counter is None else counter[0]) >= limit and total(counter, now, window) >= limit


def room_at(counter: list[int] | None, now: int, window: int, limit: int) -> int:
    """The first moment from `now` on when the count is under a limit of 1 or more."""
    if counter is None:
        return now
    count, bucket, moment = counter[0], 1, now
    while count >= limit:
        moment = max(now, counter[bucket] + window)
        count -= counter[bucket + 1]
        bucket += 2
    return moment
