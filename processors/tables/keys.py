"""The pieces of a key, which is a table's letter, the scope of a workspace or a workflow, and the rest.

Each id but a key's last is preceded by its length, so no id, whatever it holds, can run into the next or reach another
workspace's range. Numbers are hexadecimal and of fixed width, so that keys sort as the numbers do.
"""

from typing import Final

from librt.strings import StringWriter

NUMBER_WIDTH: Final = 12
_PAIRS: Final = [f"{byte:02x}" for byte in range(256)]


def part(id: str) -> str:
    return f"{len(id)}:{id}"


def number(value: int) -> str:
    return hexadecimal(value, NUMBER_WIDTH)


def hexadecimal(value: int, width: int) -> str:
    """With at least so many digits, an even number. Compiled, this is several times as quick as a format."""
    if not 0 <= value < 1 << 4 * width:
        return f"{value:0{width}x}"
    text = StringWriter()
    for shift in range(4 * width - 8, -8, -8):
        text.write(_PAIRS[value >> shift & 255])
    return text.getvalue()


def last_number(key: str) -> int:
    return int(key[-NUMBER_WIDTH:], 16)


def split(text: str) -> tuple[str, str]:
    """The id of the `part` with which it begins, and the rest. The id is empty if it begins with none."""
    length, _, rest = text.partition(":")
    return (rest[: int(length)], rest[int(length) :]) if length.isdecimal() else ("", text)
