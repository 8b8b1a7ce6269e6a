about: At one instant a timer fires first, so a cancel at the very end of a wait is too late, and one just before is not.
workflows:
  - {id: remind, triggers: [{event: record.created}], steps: [{do: wait, for: 1h}, {do: send_email}]}
timeline:
  - {at: 0s, event: {type: record.created, subject: "contact:{n}"}, repeat: 2}
  - {at: 1h, event: {type: record.archived, subject: "contact:1"}}
  - {at: 59m59s999ms, event: {type: record.archived, subject: "contact:2"}}
until: 1h
expect:
  executions: {remind: {completed: 1, canceled/record_archived: 1}}
