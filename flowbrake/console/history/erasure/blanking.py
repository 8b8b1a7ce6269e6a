"""Overwrites the bytes of a SQLite file that hold no row, where copies of deleted rows may lie.

`secure_delete` misses what a page leaves behind when its rows move, and all that was freed before it was on. `VACUUM`
misses nothing, but stops every write for minutes on a large file. This reads the file in slices, and changes no byte
that SQLite uses. The layout is that of https://www.sqlite.org/fileformat.html, sections 1.3 to 1.8.
"""

import os
from collections.abc import Iterator
from struct import unpack_from
from typing import BinaryIO, Final

FILE_HEADER: Final = 100
TREE_HEADERS: Final = {2: 12, 5: 12, 10: 8, 13: 8}
"""The length of a b-tree page's header, by its first byte. An overflow page begins with a page's number."""
MAX_PAGES: Final = min(TREE_HEADERS) << 24
"""In a larger file (512 GiB), that number could begin with such a byte."""
LOCKED_BYTE: Final = 1 << 30
"""Its page is never used, and on Windows can't be read."""
LARGEST_PAGE: Final = 1 << 16
"""Two bytes can't hold it, so as a page's size it is written 1, and as an offset 0."""


def blank_pages(file: BinaryIO, first: int, count: int) -> bool:
    """True if the file has more pages. It must hold every commit, and nothing else may write to it meanwhile."""
    size = int.from_bytes(_read(file, 16, 2))
    size = LARGEST_PAGE if size == 1 else size
    pages = os.fstat(file.fileno()).st_size // size
    free, trunks = _free_list(file, size)
    maps = _pointer_maps(file, size, pages)
    for number in range(first, min(first + count, pages + 1)):
        if (offset := (number - 1) * size) == LOCKED_BYTE or number in maps:
            continue
        page = _read(file, offset, size)
        if number in free:
            unused = [(0, size)]
        elif number in trunks:
            unused = [(trunks[number], size)]
        else:
            unused = list(_gaps(page, FILE_HEADER if number == 1 else 0)) if pages < MAX_PAGES else []
        for start, end in unused:
            if page.count(0, start, end) < end - start:
                file.seek(offset + start)
                file.write(bytes(end - start))
    os.fsync(file.fileno())
    return first + count <= pages


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def _free_list(file: BinaryIO, size: int) -> tuple[set[int], dict[int, int]]:
    """The free pages; and those that list them, each with the end of its list."""
    free: set[int] = set()
    trunks: dict[int, int] = {}
    number = int.from_bytes(_read(file, 32, 4))
    while number and number not in trunks:
        page = _read(file, (number - 1) * size, size)
        following, count = unpack_from(">II", page)
        free.update(unpack_from(f">{count}I", page, 8))
        trunks[number], number = 8 + 4 * count, following
    return free, trunks


def _pointer_maps(file: BinaryIO, size: int, pages: int) -> set[int]:
    """A file with `auto_vacuum` has these pages, which hold only pages' numbers and may begin as a b-tree's do."""
    if not int.from_bytes(_read(file, 52, 4)):
        return set()
    usable = size - int.from_bytes(_read(file, 20, 1))
    return {number + ((number - 1) * size == LOCKED_BYTE) for number in range(2, pages + 1, usable // 5 + 1)}


def _gaps(page: bytes, header: int) -> Iterator[tuple[int, int]]:
    """Of a b-tree page: between its cell pointers and its cells, and each free block after its own header."""
    if page[header] not in TREE_HEADERS:
        return
    block, cells, content = unpack_from(">HHH", page, header + 1)
    yield header + TREE_HEADERS[page[header]] + 2 * cells, content or LARGEST_PAGE
    while block:
        following, length = unpack_from(">HH", page, block)
        yield block + 4, block + length
        block = following if following > block else 0
