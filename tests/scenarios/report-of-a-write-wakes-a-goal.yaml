about: >
  More equal writes are remembered than fit, and the first report wakes every goal, whose next step writes the same again.
  That pushes out the very write that is being reported, and the report must still be taken.
workflows:
  - id: confirm
    triggers: [{event: order.checked}]
    guards: {dedup: off, burst: off}
    steps:
      - {do: update_field, field: state, value: checked}
      - {do: goal, event: field.changed, where: {field: state}}
      - {do: update_field, field: state, value: checked}
world: {delay: 5m}
timeline:
  - {at: 0s, event: {type: order.checked, subject: "order:1"}, repeat: 36, every: 2s}
expect:
  executions: {confirm: {completed: 36}}
  steps: {update_field: 72}
