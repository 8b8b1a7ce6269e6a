about: One rule adds a tag and another removes it, through a host that drops both tag and cause.
workflows:
  - {id: flag, triggers: [{event: tag.removed, where: {tag: vip}}], steps: [{do: add_tag, tag: vip}]}
  - {id: unflag, triggers: [{event: tag.added, where: {tag: vip}}], steps: [{do: remove_tag, tag: vip}]}
world: {mirror: untagged, delay: 3m}
timeline:
  - {at: 0s, event: {type: tag.added, subject: "contact:1", data: {tag: vip}}}
expect:
  executions: {unflag: {completed: 1, skipped/cycle: 1}, flag: {completed: 1}}
