about: The mirror's `old` is the value reported by the time it answers, so writing that same value is no change.
workflows:
  - {id: close, triggers: [{event: ticket.solved}], steps: [{do: update_field, field: state, value: closed}]}
  - {id: watch, triggers: [{event: field.changed, where: {event.source: "automation:close"}}], steps: [{do: notify}]}
world: {delay: 10s}
timeline:
  - {at: 0s, event: {type: ticket.solved, subject: "ticket:{n}"}, repeat: 2}
  - {at: 5s, event: {type: field.changed, subject: "ticket:2", data: {field: state, old: open, new: closed}}}
expect:
  executions: {close: {completed: 2}, watch: {completed: 1, skipped/no_change: 1}}
