# A workspace is one tenant's workflows, and the policy that guards them.
workspace: acme

policy:
  # A start is dropped only on proof. Work that looks like a loop waits, and an admin is told.
  preset: adaptive

workflows:
  - id: confirm-ticket
    # An event that matches a trigger starts the workflow on the event's record.
    triggers:
      - {event: record.created, where: {kind: ticket}}
    # Your application carries each step out. A placeholder is filled in from the event's data.
    steps:
      - {id: confirm, do: send_email, to: "{{ email }}", text: "We have your request: {{ title }}"}

  - id: chase-reply
    triggers:
      - {event: message.received}
    # An answer ends the wait. So does the customer's next message, which begins a new one.
    cancel_on:
      - {event: message.sent}
      - {event: message.received}
    steps:
      - {id: give-time, do: wait, for: 30m}
      - {id: nudge, do: notify, team: support, text: "Still unanswered: {{ text }}"}
