about: A rule signs the note that it watches, which changes the note.
workflows:
  - id: sign-note
    triggers: [{event: field.changed, where: {field: note}}]
    steps: [{do: update_field, field: note, value: "checked after {{ event.id }}"}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "deal:7", data: {field: note, old: "", new: call back}}}
expect:
  executions:
    sign-note: {completed: 1, skipped/self_trigger: 1}
  steps: {update_field: 1}
  notifications: {}
