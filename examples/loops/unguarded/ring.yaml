about: The scenario ../ring.yaml, with its guards off.
policy: {no_change: off, auto_reply: off, self_trigger: off, cycle: off, max_depth: off, cascade_budget: off, echo: off,
         cooldown: off, dedup: off, burst: off, ping_pong: off, hourly_caps: off, breaker: off}
workflows:
  - id: triage
    triggers: [{event: tag.added, where: {tag: unread}}]
    steps: [{do: remove_tag, tag: unread}]
  - id: tell-team
    triggers: [{event: tag.removed, where: {tag: unread}}]
    steps: [{do: notify}]
  - id: mark-unread
    triggers: [{event: notification.sent}]
    steps: [{do: add_tag, tag: unread}]
world: {delay: 2m}
timeline:
  - {at: 0s, event: {type: tag.added, subject: "ticket:7", data: {tag: unread}}}
expect:
  executions:
    triage: {completed: 241}
    tell-team: {completed: 240}
    mark-unread: {completed: 240}
  steps: {remove_tag: 241, notify: 240, add_tag: 240}
  notifications: {}
