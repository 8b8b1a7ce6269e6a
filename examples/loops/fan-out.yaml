about: A rule that is allowed to recurse lists a folder, and every folder holds four more.
workflows:
  - id: index-folder
    guards: {self_trigger: off, max_depth: 20}
    triggers: [{event: folder.found}]
    steps: [{do: custom, name: list-folder}]
world:
  reactions:
    - {step: custom, after: 10m, copies: 4, keep_cause: true, event: {type: folder.found, subject: "folder:{n}"}}
timeline:
  - {at: 0s, event: {type: folder.found, subject: "folder:top"}}
until: 1h
expect:
  executions:
    index-folder: {completed: 501, skipped/cascade_budget: 1504}
  steps: {custom: 501}
  notifications: {}
