about: Two rules undo each other through a sync that reports each write as its own.
workflows:
  - id: reopen
    triggers: [{event: field.changed, where: {field: status, new: closed}}]
    steps: [{do: update_field, field: status, value: open}]
  - id: close
    triggers: [{event: field.changed, where: {field: status, new: open}}]
    steps: [{do: update_field, field: status, value: closed}]
world: {mirror: untagged, delay: 5m}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "ticket:7", data: {field: status, old: open, new: closed}}}
expect:
  executions:
    reopen: {completed: 1, skipped/cycle: 1}
    close: {completed: 1}
  steps: {update_field: 2}
  notifications: {}
