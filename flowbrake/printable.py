"""Users' text, made safe to show on a terminal."""


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out so that none can move the cursor or set a colour."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)
