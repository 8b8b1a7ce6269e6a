"""The records in a list as people paste it: one on each line, with commas between them, or from a spreadsheet."""

import csv
from typing import Final, NamedTuple

from flowbrake.console.errors import Refused
from flowbrake.processors.model.limits import MAX_BULK_SUBJECTS, MAX_ID_LENGTH

VALUES: Final = "values"
LINES: Final = "lines"
MAX_COLUMNS_OFFERED: Final = 30
_BLANK: Final = " \t\u00a0\u200b\ufeff"


class Reading(NamedTuple):
    subjects: list[str]
    way: str
    """`VALUES`, `LINES`, or the number of a column."""
    ways: dict[str, str]
    """Each with its words, where there is a choice."""
    repeats: int
    heading: str | None


def read_records(text: str, way: str = "") -> Reading:
    """In that way if the text allows it, or else in the likeliest."""
    lines = [line for line in text.splitlines() if line.strip(_BLANK)]
    delimiter = next((mark for mark in "\t;," if any(mark in line for line in lines)), ",")
    rows = [_cells(line, delimiter) for line in lines]
    columns = min(max(map(len, rows), default=0), MAX_COLUMNS_OFFERED)
    ways = {VALUES: "each value"}
    if columns > 1:
        ways |= {str(n + 1): f"column {n + 1}" for n in range(columns)}
    if way not in ways and way != LINES:
        way = VALUES if columns < 2 else _likeliest(rows, columns, delimiter)

    if way == LINES:
        cells = [line.strip(_BLANK) for line in lines]
    else:
        cells = [cell for row in rows for cell in (row if way == VALUES else row[int(way) - 1 : int(way)])]
    cells = list(filter(None, cells))
    has_heading = (
        way != LINES and len(rows) > 1 and len(cells) > 1 and not _kind(cells[0]) and all(map(_kind, cells[1:]))
    )
    heading = cells.pop(0) if has_heading else None
    if heading or any(row != [line.strip(_BLANK)] for row, line in zip(rows, lines, strict=True)):
        ways[LINES] = "each whole line"
    subjects = list(dict.fromkeys(cells))
    _check(subjects)
    return Reading(subjects, way, ways if len(ways) > 1 else {}, len(cells) - len(subjects), heading)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        (row,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise Refused(422, f"The line that begins {line[:40]!r} can't be read: {error}.", "subjects") from error
    words = line.split()
    if len(row) == 1 and len(words) > 1 and all(map(_kind, words)):
        row = words
    return [cell.strip(_BLANK) for cell in row]


def _kind(cell: str) -> str:
    """`deal`, of `deal:42`."""
    kind, _, id = cell.partition(":")
    return kind if id and kind[:1].isalpha() and " " not in kind and not id.startswith("//") else ""


def _likeliest(rows: list[list[str]], columns: int, delimiter: str) -> str:
    kinds = {_kind(cell) for row in rows for cell in row if cell}
    is_a_sentence = len(rows) == 1 and delimiter != "\t"
    if (len(kinds) == 1 and "" not in kinds) or (is_a_sentence and (kinds == {""} or "" not in kinds)):
        return VALUES
    named = [sum(bool(_kind(row[n])) for row in rows if n < len(row)) for n in range(columns)]
    filled = [any(row[n] for row in rows if n < len(row)) for n in range(columns)]
    return str(max(range(columns), key=lambda n: (named[n], filled[n])) + 1)


def _check(subjects: list[str]) -> None:
    if not 0 < len(subjects) <= MAX_BULK_SUBJECTS:
        problem = f"The list needs 1 to {MAX_BULK_SUBJECTS:,} records, and has {len(subjects):,}."
        raise Refused(422, problem, "subjects")
    if long := next((subject for subject in subjects if len(subject) > MAX_ID_LENGTH), None):
        problem = f"A record's name has {MAX_ID_LENGTH} characters at most. The one that begins {long[:40]!r} has more."
        raise Refused(422, problem, "subjects")
