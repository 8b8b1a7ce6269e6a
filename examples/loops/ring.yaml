about: One rule takes a tag off, a second tells the team, and a third puts the tag back.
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
    triage: {completed: 1, skipped/cycle: 1}
    tell-team: {completed: 1}
    mark-unread: {completed: 1}
  steps: {remove_tag: 1, notify: 1, add_tag: 1}
  notifications: {}
