# A scenario is a test: workflows, a pretend world, a timeline, and the counts that you expect.
about: Each confirmation draws an absence notice, which opens a new ticket. The loop is found and held.

policy: {preset: adaptive}
workflows:
  - id: confirm-ticket
    triggers:
      - {event: record.created, where: {kind: ticket}}
    steps:
      - {id: confirm, do: send_email, to: "{{ email }}", text: "We have your request: {{ title }}"}

# Kim's mail server answers each email after 4 to 5 minutes. Nothing marks the answer as automatic.
world:
  reactions:
    - step: send_email
      after: [4m, 5m]
      event:
        type: record.created
        source: contact
        subject: "ticket:absent-{n}"
        data: {kind: ticket, email: kim@example.com, title: Out of office}

timeline:
  - at: 0s
    event:
      type: record.created
      source: contact
      subject: "ticket:1"
      party: kim@example.com
      data: {kind: ticket, email: kim@example.com, title: My invoice is wrong}

# `flowbrake simulate` exits with 1 unless these match.
expect:
  executions:
    confirm-ticket: {completed: 8, held/loop: 1}
  notifications: {loop: 1}
