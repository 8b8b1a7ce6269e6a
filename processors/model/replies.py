"""A customer's short reply, without what people vary when they type the same thing."""

import unicodedata
from typing import Final

LONGEST_REPLY: Final = 200
LONGEST_PADDED: Final = 4096
UNSEEN: Final = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\ufe0f\u20e3"))  # and what makes a digit a keycap


def as_typed(reply: object) -> str:
    """In one case, with single spaces and no final stop. Empty for what is neither a number nor short text."""
    if isinstance(reply, (int, float)) and not isinstance(reply, bool):
        return str(reply)
    if not isinstance(reply, str) or len(reply) > LONGEST_PADDED or len(reply.strip()) > LONGEST_REPLY:
        return ""
    text = " ".join(unicodedata.normalize("NFKC", reply).translate(UNSEEN).casefold().split())
    return text.rstrip(".!\N{IDEOGRAPHIC FULL STOP} ") or text
