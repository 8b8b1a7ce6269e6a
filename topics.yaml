# Every Kafka topic of one installation. `flowbrake topics apply` creates or checks them, with --prefix before each name.
#
# All have the same number of partitions, which is fixed once they exist: partition n of every topic that has a `lane`,
# and of the changelog, belongs to one worker.
#
#   lane      a worker reads this topic, at this priority
#   requires  settings that correctness rests on; a worker that finds others doesn't start
#   defaults  settings for a new topic, which an operator may change later
#
# The defaults also bound how long erased data stays in Kafka: see docs/erasure.md. Kafka deletes and compacts only
# whole segments, so each topic begins a new one daily.

# Inputs. Windows are measured by the broker's clock, so that a producer with a wrong one opens no guard.
mutations:
  about: Events from the host, best keyed by workspace.
  lane: regular
  requires: &input {message.timestamp.type: LogAppendTime, cleanup.policy: delete}
  defaults: &week {retention.ms: 604800000, segment.ms: 86400000}
mutations-bulk:
  about: The same at low priority, for imports.
  lane: low
  requires: *input
  defaults: *week
commands:
  about: What admins ask for, such as publishing or resuming a workflow.
  lane: commands
  requires: *input
  defaults: *week

# Outputs. Read them with isolation.level=read_committed.
step-executions:
  about: One event for each action step that the host must carry out.
  defaults: &output {retention.ms: 604800000, segment.ms: 86400000, max.message.bytes: 4194304}
step-executions-bulk:
  about: The same for low-priority work.
  defaults: *output
execution-log:
  about: Every decision, with its reason.
  defaults: *output
notifications:
  about: What an admin must hear of.
  defaults: &month {retention.ms: 2592000000, segment.ms: 86400000, max.message.bytes: 4194304}
dead-letters:
  about: Unusable input, with its origin and the cause.
  defaults: *month

# Internal.
mutations-forwarded:
  about: Events that landed on another workspace's partition, on their way to their own.
  lane: regular
  forwards: mutations
  requires: *input
  defaults: *output
mutations-bulk-forwarded:
  about: The same for mutations-bulk.
  lane: low
  forwards: mutations-bulk
  requires: *input
  defaults: *output
commands-forwarded:
  about: The same for commands.
  lane: commands
  forwards: commands
  requires: *input
  defaults: *output
state-changelog:
  about: Every row of the workers' state. A data folder is only a cache of this.
  requires: {cleanup.policy: compact}
  defaults:
    # Compaction leaves the newest segment alone, so small segments keep a recovery short.
    segment.bytes: 67108864
    segment.ms: 86400000
    # Without this, compaction waits until half of a partition has been replaced.
    max.compaction.lag.ms: 86400000
    # Longer than any recovery takes, so that none misses a deletion.
    delete.retention.ms: 86400000
    max.message.bytes: 8388608
workspace-facts:
  about: The log's latest entry for each definition, pause, policy and breaker, from which a console is rebuilt.
  requires: {cleanup.policy: compact}
  defaults:
    segment.ms: 86400000
    max.compaction.lag.ms: 86400000
    delete.retention.ms: 86400000
    max.message.bytes: 4194304
