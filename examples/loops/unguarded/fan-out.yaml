about: The scenario ../fan-out.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: index-folder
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
    index-folder: {completed: 5461}
  steps: {custom: 5461}
  notifications: {}
