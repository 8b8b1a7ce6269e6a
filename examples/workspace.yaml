# flowbrake run workspace.yaml events.jsonl --until 2026-01-07T09:00:00Z
workspace: acme
policy: {preset: adaptive}

workflows:
  - id: congratulate
    triggers:
      - {event: field.changed, where: {field: stage, new: won}}
    conditions: {deal.amount: {gte: 1000}}
    steps:
      - {id: mail, do: send_email, to: "{{ contact.email }}", text: "Well done, {{ contact.name }}"}

  - id: follow-up
    triggers:
      - {event: record.created}
    cancel_on:
      - {event: tag.added, where: {tag: unsubscribed}}
    steps:
      - {id: pause, do: wait, for: 1d}
      - {id: mail, do: send_email, to: "{{ email }}", text: "How was your first day, {{ name }}?"}
