"""The layout of the rows. A key is one of these letters, a scope, and the rest.

Each id but a key's last is preceded by its length, so no id, whatever it holds, can run into the next or reach another
workspace's range. Numbers are hexadecimal and of fixed width, so that keys sort as the numbers do.
"""

from typing import Final

# For the partition.
PARTITION: Final = "P"
AGENDA: Final = "A"  # digest of a workspace
EXPIRY: Final = "E"  # bucket, chunk

# For a workspace.
LEDGER: Final = "L"
POLICY: Final = "Y"
WORKFLOW: Final = "W"  # workflow code
EXECUTION: Final = "X"  # execution, whose id begins with its workflow's code
ON_RECORD: Final = "R"  # record, execution
GUEST: Final = "V"  # code of a hand-off's target, execution
QUESTION: Final = "Q"  # conversation, serial
GOAL: Final = "G"  # record, serial
TIMER: Final = "T"  # due, serial
HELD: Final = "H"  # queue, ticket
LATEST: Final = "K"  # digest of (workflow, record)
DEBOUNCE: Final = "B"  # workflow, record
INBOX: Final = "I"  # position
URGENT_JOB: Final = "U"  # position
BACKGROUND_JOB: Final = "J"  # position
BULK: Final = "S"  # serial

# For a workspace, and expiring.
SEEN_EVENT: Final = "d"  # source, id
SEEN_COMMAND: Final = "m"  # source, id
WINDOWS: Final = "r"  # workflow, record
COOLDOWN: Final = "c"  # workflow, conversation
COUNTS: Final = "n"  # workflow
BREAKER_COUNTS: Final = "b"
CASCADE: Final = "k"  # cascade
WRITE: Final = "w"  # record, field or tag, value
PAIR: Final = "p"  # workflow, attribute, value
NOTIFIED: Final = "o"  # kind, workflow
LAST_VERSION: Final = "v"  # workflow
FORESTALLED: Final = "f"  # record, or nothing for every record

NUMBER_WIDTH: Final = 12


def part(id: str) -> str:
    return f"{len(id)}:{id}"


def number(value: int) -> str:
    return f"{value:012x}"
