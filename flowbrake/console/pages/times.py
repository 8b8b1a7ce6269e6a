"""Times as `<time>` elements. They are written in UTC, and `static/times.js` turns them into the reader's zone."""

import re
from typing import Final

from markupsafe import Markup

from flowbrake.processors.model.clock import format_moment, format_time, parse_time

_IN_A_SENTENCE: Final = re.compile(r"(?<= )(?:(\d{4}-\d\d-\d\d) )?(\d\d:\d\d:\d\d) UTC\b", re.ASCII)


def stamp(time: int | str) -> str:
    return format_time(time) if isinstance(time, int) else time


def moment(time: int | str, now: int) -> Markup:
    """Today's date is left out."""
    at = time if isinstance(time, int) else parse_time(time)
    return Markup('<time class="time" datetime="{}">{}</time>').format(format_time(at), format_moment(at, now))


def marked(sentence: str, said_at: int | str | None) -> str:
    """In HTML. The engine leaves out the date where it is that of `said_at`; without that, so does the element."""

    def element(found: re.Match[str]) -> str:
        day = found[1] or (said_at and stamp(said_at)[:10])
        when = f"{day}T{found[2]}Z" if day else f"{found[2]}Z"
        return Markup('<time datetime="{}">{}</time>').format(when, found[0])

    return _IN_A_SENTENCE.sub(element, sentence)
