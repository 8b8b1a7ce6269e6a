# The bare shape
# One trigger and one step.
id: new-workflow
triggers:
  - event: record.created
steps:
  - id: note
    do: log_activity
