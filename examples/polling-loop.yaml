about: A loop on purpose. It asks every ten minutes until an export is ready, and gives up after twelve more tries.

policy: {preset: adaptive}
workflows:
  - id: await-export
    triggers:
      - {event: export.requested}
    steps:
      - {id: ask, do: webhook, url: "https://example.com/exports/status"}
      - {id: answer, do: goal, event: export.ready, timeout: 10m, save_as: ready}
      - id: outcome
        do: branch
        if: {ready: true}
        then:
          - {id: deliver, do: send_email, template: export-ready}
        else:
          - {id: again, do: go_to, step: ask, max_laps: 12}
          - {id: give-up, do: notify, text: "The export never finished."}

timeline:
  - {at: 0s, event: {type: export.requested, subject: "export:{n}"}, repeat: 2}
  - {at: 35m, event: {type: export.ready, source: "api:exporter", subject: "export:1"}}

expect:
  executions:
    await-export: {completed: 2}
  steps: {webhook: 17, send_email: 1, notify: 1}
  step_reasons: {lap_limit: 1}
