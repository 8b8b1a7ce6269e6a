"""The name of a record or a party that is to be erased, and where it counts as occurring.

An id such as `7` or `ann` may as well be a quantity or another kind of thing, so it counts only in its own role. One
with `:`, `@` or `+` in it is *distinctive*: it counts in any role, and as a whole token inside any text.
"""

import hashlib
import re
from typing import Any, Final

import orjson

from flowbrake.processors.model.events import Event

ERASED: Final = "[erased]"
LATIN: Final = r"[0-9A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u024f]"
"""What a word in the Latin script is made of. Chinese, Japanese and Thai put no space around an address."""


def digest_of(workspace: str, name: str) -> str:
    """By which a reader of the log can find what it holds of a name that the log doesn't give."""
    return hashlib.sha256(f"{len(workspace)}:{workspace}{name}".encode()).hexdigest()[:32]


class Name:
    """`by` is `subject` or `party`."""

    def __init__(self, by: str, text: str) -> None:
        self.by = by
        self.text = text
        self.is_distinctive = any(mark in text for mark in ":@+") and any(letter.isalnum() for letter in text)
        # So `contact:7` is not in `contact:70`, nor `ann@a.org` in `jo.ann@a.org` or `ann@a.org.uk`.
        # Only an address or a phone number ends where the script changes: `room:1号` is not `room:1`.
        word = LATIN if text.isascii() and ":" not in text else r"\w"
        self._token = re.compile(rf"(?<!{word})(?<!{word}[.+'-]){re.escape(text)}(?!{word}|[.:@+-]{word})")
        self._in_json: bytes = orjson.dumps(text)[1:-1]

    def is_within(self, text: str) -> bool:
        return self.is_distinctive and self._token.search(text) is not None

    def is_in(self, role: str, id: str | None) -> bool:
        """Whether that `subject`, `party`, `conversation` or `source` is of this name."""
        if id is None:
            return False
        if role == "source" and self.by == "party" and id == "contact:" + self.text:
            return True
        return (role == self.by and id == self.text) or self.is_within(id)

    def owns(self, role: str, id: str | None) -> bool:
        """Whether work with that id is the name's own. What a colleague sets going belongs to its record."""
        return self.is_in(role, id) and not (role == "source" and (id or "").startswith("user:"))

    def is_behind(self, event: Event) -> bool:
        """Whether the event is of this name, and doesn't merely mention it."""
        return (
            self.is_in("subject", event.subject)
            or self.is_in("party", event.party)
            or self.is_in("conversation", event.conversation)
            or self.owns("source", event.source)
        )

    def may_occur_in(self, value: Any) -> bool:
        """A quick test of any JSON, which errs only towards yes."""
        encoded: bytes = orjson.dumps(value)
        return self._in_json in encoded

    def redact(self, value: Any) -> Any:
        """A copy of any JSON, with `ERASED` for each mention."""
        if isinstance(value, str):
            return self._token.sub(ERASED, value) if self.is_distinctive else value
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        if isinstance(value, dict):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        return value
