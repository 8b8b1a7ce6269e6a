# flowbrake simulate three-rule-loop.yaml
#
# Three people each wrote one sensible rule. Together they go round for ever.
about: A won deal gets an email, each email is logged as an activity, and each activity moves the deal's stage.

policy: {preset: adaptive}
workflows:
  - id: thank-customer
    triggers:
      - {event: field.changed, where: {field: stage}}
    steps:
      - {do: send_email, to: "{{ contact.email }}", text: "Your order is now: {{ new }}"}

  - id: log-outgoing-mail
    triggers:
      - {event: email.sent}
    steps:
      - {do: log_activity, kind: email}

  - id: mark-as-contacted
    triggers:
      - {event: activity.logged}
    steps:
      - {do: update_field, field: stage, value: contacted}

timeline:
  - at: 0s
    event:
      type: field.changed
      source: "user:ann"
      subject: "deal:42"
      data: {field: stage, old: open, new: won, contact: {email: kim@example.com}}

expect:
  executions:
    thank-customer: {completed: 1, skipped/cycle: 1}
    log-outgoing-mail: {completed: 1}
    mark-as-contacted: {completed: 1}
  steps: {send_email: 1, log_activity: 1, update_field: 1}
