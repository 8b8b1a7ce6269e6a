"""Looks for what should have been erased."""

from contextlib import suppress


def files_with(folder, *texts):
    found = []
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):  # RocksDB deletes files as it goes
            content = file.read_bytes()
            found += [file.name for text in texts if text in content]
    return found
