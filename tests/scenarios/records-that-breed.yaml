about: Two rules create records for each other. No record repeats, so it is the depth that ends it.
workflows:
  - {id: open-task, triggers: [{event: record.created, where: {kind: case}}], steps: [{do: create_record, kind: task}]}
  - {id: open-case, triggers: [{event: record.created, where: {kind: task}}], steps: [{do: create_record, kind: case}]}
timeline:
  - {at: 0s, event: {type: record.created, subject: "case:1", data: {kind: case}}}
expect:
  executions: {open-task: {completed: 2}, open-case: {completed: 1, skipped/depth: 1}}
