"""The fixed bounds, each with its reason. What one guard or step alone needs is in its file."""

from typing import Final

KIB: Final = 1024
MIB: Final = KIB * KIB
SECOND: Final = 1000
MINUTE: Final = 60 * SECOND
HOUR: Final = 60 * MINUTE
DAY: Final = 24 * HOUR
EVERY: Final = 1 << 62  # as the limit of a scan

# Inputs. Whatever one input causes must fit in Kafka's default message of 1 MB.
MAX_INPUT_BYTES: Final = 512 * KIB
MAX_DEPTH: Final = 64
MAX_ID_LENGTH: Final = 256
MAX_BULK_SUBJECTS: Final = 10_000
MAX_STORED_BYTES: Final = 768 * KIB  # a step's parameters, or an execution's state
DEAD_LETTER_BYTES: Final = 64 * KIB
MAX_DETAIL_LENGTH: Final = 2000
MAX_CAUSE_LENGTH: Final = 4 * KIB
MAX_DURATION: Final = 100 * 365 * DAY  # keeps every due time within a key's fixed width

# Definitions.
MAX_WORKFLOWS: Final = 1000
MAX_DEFINITION_MEMORY: Final = 256 * MIB  # what one workspace's may take, compiled
MAX_WORKFLOW_STEPS: Final = 200
MAX_STEP_NESTING: Final = 10
MAX_CASCADE_DEPTH: Final = 50
MAX_INLINE_WAIT: Final = 15 * SECOND

# What is remembered. No row may grow with traffic.
COMMAND_MEMORY: Final = 7 * DAY
COUNTER_BUCKETS: Final = 60

# Slices. A unit is one execution read, stored or logged, or 4 KiB of one; so a slice is some 250 executions.
SLICE_UNITS: Final = 500
UNIT_BYTES: Final = 4 * KIB
CATCH_UP_UNITS: Final = 8  # paid by each input that joins a backlog, so that the backlog shrinks
FAN_OUT_UNITS: Final = 500  # a slice of what one event wakes and starts
COSTLY_EVENT_UNITS: Final = 250  # after which its workspace rests
COSTLY_PIECE_UNITS: Final = 2000  # likewise for a timer, a command or a job, any of which may fill a slice

# Budgets. A turn is what an execution does without a wait; an input's budget covers all the starts that it causes.
TURN_UNITS: Final = 20_000
TURN_BYTES: Final = 16 * MIB
INPUT_UNITS: Final = 1_000_000
INPUT_BYTES: Final = 128 * MIB

# Expiry.
EXPIRY_BUCKET: Final = MINUTE
EXPIRY_GRACE: Final = 5 * MINUTE  # for an input on its way from another partition
EXPIRY_CHUNK: Final = 64
SWEEP_ROWS: Final = 1024

# Packs. The one that is filling is written again with each batch, so they are small.
PACK_ROWS: Final = 64
PACK_BYTES: Final = 8 * KIB
MAX_PACKED_ROW_BYTES: Final = 2 * KIB
MAX_PACKS: Final = 300_000  # in a partition, which bounds the memory of their index; further rows are stored singly

# Memory, for each partition.
DEFINITION_CACHE_BYTES: Final = 48 * MIB
SPARE_DEFINITION_BYTES: Final = 336 * MIB  # for the whole process, of which a partition with many tenants takes more
HEAVY_WORKSPACE_BYTES: Final = 12 * MIB  # loading it stops the partition for long enough to be felt
HEAVY_WORKSPACE_IDLE: Final = 10 * MINUTE
MAX_UNDO_INPUTS: Final = 20_000
