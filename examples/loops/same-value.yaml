about: Two rules copy a phone number to and fro, on a host that reports every write as a change.
workflows:
  - id: copy-to-billing
    triggers: [{event: field.changed, where: {field: phone}}]
    steps: [{do: update_field, field: billing_phone, value: "{{ new }}"}]
  - id: copy-from-billing
    triggers: [{event: field.changed, where: {field: billing_phone}}]
    steps: [{do: update_field, field: phone, value: "{{ new }}"}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: field.changed, subject: "contact:7", data: {field: phone, old: "555-0100", new: "555-0199"}}}
expect:
  executions:
    copy-to-billing: {completed: 1, skipped/no_change: 1}
    copy-from-billing: {completed: 1}
  steps: {update_field: 2}
  notifications: {}
