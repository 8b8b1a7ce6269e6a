about: A cap holds what it can't send, and each resume lets one more hour's worth go.
workflows:
  - {id: invite, guards: {hourly_caps: {email: 4}}, triggers: [{event: record.created}], steps: [{do: send_email}]}
timeline:
  - {at: 0s, event: {type: record.created, subject: "guest:{n}"}, repeat: 11, every: 1s}
  - {at: 2h, command: {type: workflow.resume, workflow: invite}}
expect:
  executions: {invite: {completed: 8, held/rate_cap: 3}}
  notifications: {rate_cap: 2}
