"""The worker's sizes and pauses, each with its reason."""

from typing import Final

KIB: Final = 1 << 10
MIB: Final = 1 << 20

# One batch of one partition. A commit has a fixed cost of a few milliseconds, so regular input comes in large batches.
BATCH_INPUTS: Final = 4000
BATCH_BYTES: Final = 8 * MIB  # of input and output together
COMMAND_COST: Final = 20  # in inputs, since a command may compile a workflow
# Regular input may have to wait for the low and sliced work of one batch, so there is little of it.
LOW_INPUTS: Final = 500
SLICES: Final = 2
# A long batch leaves more timers and more expiring rows behind, so it earns more slices of each.
INPUTS_PER_EXTRA_SLICE: Final = 1000
INPUTS_PER_EXTRA_SWEEP: Final = 250

# No partition decides while this much of the worker's batches is being committed, however many have a backlog.
IN_FLIGHT_BYTES: Final = 8 * MIB

# Fetching. A topic's partition is fetched while less than one fetch of it is in hand.
FETCH_BYTES: Final = MIB
READ_AHEAD_BYTES: Final = 64 * MIB  # fetches shrink where a worker has too many partitions for this
IDLE_FETCH_WAIT_MS: Final = 500
BUSY_FETCH_WAIT_MS: Final = 20
# While keeping up, fetches are spaced by the commits that they cause. Closer ones would only queue at the broker.
FETCH_INTERVAL_MS: Final = 20
FETCH_INTERVAL_MS_PER_COMMIT: Final = 6
LONGEST_FETCH_INTERVAL_MS: Final = 100

# Sending.
COMPRESSION: Final = "snappy"
SEND_BYTES: Final = 900 * KIB  # before compression; a broker's default limit for a record batch is 1 MB

# Time.
CLOCK_LAG_MS: Final = 200  # the broker stamps an input a moment before it can be fetched
SWEEP_INTERVAL_MS: Final = 5000

# Requests.
REQUEST_TIMEOUT_MS: Final = 15_000
RETRY_MS: Final = 100
TOPIC_WATCH_MS: Final = 5000
LONG_TRANSACTION_MS: Final = 10_000  # input that an open one has withheld so long is worth a line in the log
SEND_RETRY_MS: Final = 5  # the broker turns a transaction away while it still closes the one before

# Standbys.
STANDBY_POLL_MS: Final = 250  # between fetches at the changelog's end
STANDBY_TURN_MS: Final = 10  # of writing, after which the worker's own partitions get as long
LONGEST_STANDBY_TURN_MS: Final = 100  # where those have taken twice as long
CURRENT_WITHIN_MS: Final = 5000  # a standby that was at the end so lately has caught up
WARM_WITHIN_OFFSETS: Final = 20_000  # of the furthest store, which a recovery makes up in about a second

# Erasure.
NUDGE_MS: Final = 3_600_000  # between writes that let Kafka compact an idle partition
UNOWNED_KEPT_SECONDS: Final = 3600  # a folder whose partition has moved away meets no erasure
