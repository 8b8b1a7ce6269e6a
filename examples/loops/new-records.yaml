about: Each new record gets an email, and each email gets a follow-up task, which is a new record.
workflows:
  - id: announce
    triggers: [{event: record.created}]
    steps: [{do: send_email}]
  - id: follow-up
    triggers: [{event: email.sent}]
    steps: [{do: create_record, kind: task}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: record.created, subject: "task:7"}}
expect:
  executions:
    announce: {completed: 2}
    follow-up: {completed: 1, skipped/depth: 1}
  steps: {send_email: 2, create_record: 1}
  notifications: {}
