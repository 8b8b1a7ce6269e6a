about: Three emails over a week, each sent in the morning. A purchase or an opt-out ends the series.

policy: {preset: adaptive}
workflows:
  - id: onboarding
    triggers:
      - {event: record.created}
    cancel_on:
      - {event: tag.added, where: {tag: unsubscribed}}
    steps:
      - {id: welcome, do: send_email, template: welcome}
      - {id: two-days, do: wait, for: 2d}
      - {id: morning, do: wait, until: "09:00", timezone: Europe/Berlin}
      - {id: tips, do: send_email, template: tips}
      - {id: purchase, do: goal, event: order.paid, timeout: 4d, save_as: bought}
      - id: outcome
        do: branch
        if: {bought: true}
        then:
          - {id: tag, do: add_tag, tag: customer}
        else:
          - {id: next-morning, do: wait, until: "09:00", timezone: Europe/Berlin}
          - {id: offer, do: send_email, template: discount}

timeline:
  - {at: 0s, event: {type: record.created, subject: "contact:{n}"}, repeat: 3, every: 1h}
  - {at: 1d, event: {type: tag.added, source: contact, subject: "contact:1", data: {tag: unsubscribed}}}
  - {at: 4d, event: {type: order.paid, source: "api:shop", subject: "contact:2"}}
until: 14d

expect:
  executions:
    onboarding: {completed: 2, canceled/cancel_on: 1}
  steps: {send_email: 6, add_tag: 1}
