workspace: desk
policy:
  preset: adaptive
  remember: [status, title, assigned_to]
  calendars:
    support: {timezone: Europe/Berlin, hours: {mon-fri: "09:00-17:00"}}

workflows:
  - id: acknowledge
    triggers: [{event: record.created}]
    conditions: {event.party: {contains: "@"}}
    steps:
      - {do: send_email, text: "We have your request “{{ title | truncate(80) }}”, and will answer soon."}

  - id: route
    triggers: [{event: record.created, where: {title: {matches: "invoice|refund", ignore_case: true}}}]
    steps:
      - {do: update_field, field: queue, value: billing}

  - id: assign
    triggers: [{event: record.created, where: {assigned_to: null}}]
    steps:
      - {do: pick, from: [ann@example.com, bob@example.com], save_as: agent}
      - {do: update_field, field: assigned_to, value: "{{ agent }}"}

  - id: gold-plan
    triggers: [{event: record.created}]
    conditions: {event.party: {contains: "@"}}
    steps:
      - id: look-up
        do: try
        action: {do: webhook, url: "http://127.0.0.1:8090/plan", body: {email: "{{ event.party }}"}}
        retries: 3
        save_as: crm
      - {id: gold, do: branch, if: {crm.plan: gold}, then: [{do: update_field, field: priority, value: 2}]}

  - id: forward
    triggers: [{event: message.received}]
    steps:
      - do: send_email
        to: "{{ record.assigned_to | default('lead@example.com') }}"
        text: "{{ event.party }} wrote: {{ text }}"

  - id: escalate
    triggers: [{when: {record.status: {in: [open, reopened]}}, for: 4h, calendar: support}]
    steps:
      - {id: raise, do: update_field, field: priority, value: 1}
      - id: page
        do: try
        action:
          do: webhook
          url: "http://127.0.0.1:8090/page"
          body: {text: "{{ record.title }} is overdue with {{ record.assigned_to }}"}
        retries: 5
        backoff: 2s
        else: [{do: send_email, to: lead@example.com, text: "This is overdue, and the pager doesn't answer."}]

  - id: close
    triggers: [{when: {record.status: resolved}, for: 4d}]
    steps:
      - {do: update_field, field: status, value: closed}

  - id: rate
    mode: once
    triggers: [{event: field.changed, where: {field: status, new: closed}}]
    conditions: {event.party: {contains: "@"}}
    steps:
      - {id: ask, do: ask_number, text: "How did we do, from 1 to 5?", min: 1, max: 5, save_as: rating}
      - id: answered
        do: branch
        if: {rating: {exists: true}}
        then: [{do: send_email, to: lead@example.com, text: "{{ record.assigned_to }} was rated {{ rating }}."}]

  - id: digest
    triggers: [{schedule: "0 8 * * *", timezone: Europe/Berlin}]
    steps:
      - {do: custom, name: digest, to: lead@example.com, title: "Open on {{ now | date('%A', 'Europe/Berlin') }}"}
