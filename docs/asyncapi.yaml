asyncapi: 3.0.0
info:
  title: Flowbrake
  version: 0.2.0
  description: |
    The public Kafka topics, as Flowbrake sees them: it receives the inputs and sends the outputs. An installation's
    `--prefix` stands before each address. Read outputs with `isolation.level=read_committed`, and ignore the fields and
    types that you don't know. hosts.md, beside this file, explains the messages and lists the reasons.
defaultContentType: application/cloudevents+json

servers:
  compose: {host: "127.0.0.1:9092", protocol: kafka, description: The broker of docker-compose.yml.}

channels:
  mutations:
    address: mutations
    description: Events, and the results of steps. Key them by workspace, with the murmur2 partitioner.
    messages:
      Event: {$ref: "#/components/messages/Event"}
  mutations-bulk:
    address: mutations-bulk
    description: The same, at low priority.
    messages:
      Event: {$ref: "#/components/messages/Event"}
  commands:
    address: commands
    description: Commands, keyed as events are. Each is answered in execution-log.
    messages:
      Command: {$ref: "#/components/messages/Command"}
  step-executions:
    address: step-executions
    description: The action steps that the host must carry out, keyed by `workspace/subject`.
    messages:
      Step: {$ref: "#/components/messages/Step"}
  step-executions-bulk:
    address: step-executions-bulk
    description: The same, for low-priority work.
    messages:
      Step: {$ref: "#/components/messages/Step"}
  execution-log:
    address: execution-log
    description: Every decision, keyed by workspace.
    messages:
      Execution: {$ref: "#/components/messages/Execution"}
      ResultFailed: {$ref: "#/components/messages/ResultFailed"}
      Answer: {$ref: "#/components/messages/Answer"}
      WorkflowPublished: {$ref: "#/components/messages/WorkflowPublished"}
      WorkflowDeleted: {$ref: "#/components/messages/WorkflowDeleted"}
      WorkflowPaused: {$ref: "#/components/messages/WorkflowPaused"}
      WorkflowResumed: {$ref: "#/components/messages/WorkflowResumed"}
      CapsLearned: {$ref: "#/components/messages/CapsLearned"}
      PolicyChanged: {$ref: "#/components/messages/PolicyChanged"}
      BreakerChanged: {$ref: "#/components/messages/BreakerChanged"}
      WorkspacePaused: {$ref: "#/components/messages/WorkspacePaused"}
      WorkspaceResumed: {$ref: "#/components/messages/WorkspaceResumed"}
      Erased: {$ref: "#/components/messages/Erased"}
      PlatformChanged: {$ref: "#/components/messages/PlatformChanged"}
  notifications:
    address: notifications
    description: What an admin must hear of, keyed by workspace.
    messages:
      Notification: {$ref: "#/components/messages/Notification"}
  dead-letters:
    address: dead-letters
    description: Unusable input, keyed by its workspace where that could be read.
    messages:
      DeadLetter: {$ref: "#/components/messages/DeadLetter"}

operations:
  receiveEvents: {action: receive, channel: {$ref: "#/channels/mutations"}}
  receiveBulkEvents: {action: receive, channel: {$ref: "#/channels/mutations-bulk"}}
  receiveCommands:
    action: receive
    channel: {$ref: "#/channels/commands"}
    reply:
      channel: {$ref: "#/channels/execution-log"}
      messages: [{$ref: "#/channels/execution-log/messages/Answer"}]
  sendSteps: {action: send, channel: {$ref: "#/channels/step-executions"}}
  sendBulkSteps: {action: send, channel: {$ref: "#/channels/step-executions-bulk"}}
  sendLog: {action: send, channel: {$ref: "#/channels/execution-log"}}
  sendNotifications: {action: send, channel: {$ref: "#/channels/notifications"}}
  sendDeadLetters: {action: send, channel: {$ref: "#/channels/dead-letters"}}

components:
  schemas:
    Id: {type: [string, integer], minLength: 1, maxLength: 256, description: A whole number is read as its text.}
    Time: {type: string, format: date-time}
    Priority: {enum: [regular, low]}
    HourlyCaps:
      description: The caps that a resume has set, by kind. False is no cap.
      type: object
      additionalProperties: {anyOf: [{type: [integer, boolean]}, {const: auto}]}
    Read:
      description: >-
        By path, the values that the trigger and `conditions`, a `branch` or a `goal` name: 12 paths at most. Text is
        cut to 120 characters and a list to 5 items, and both then end in "…". An object is given as "{…}".
      type: object
    Missing: {type: array, items: {type: string}, description: The paths beside `read` that had no value.}
    HeldWork:
      description: What `held.release` or `held.discard` covers. Each key narrows it.
      type: object
      additionalProperties: false
      properties:
        workflow: {$ref: "#/components/schemas/Id"}
        reason: {type: string, description: A reason to hold work.}
        party: {$ref: "#/components/schemas/Id"}
        subject: {$ref: "#/components/schemas/Id"}
        conversation: {$ref: "#/components/schemas/Id"}
        event_source: {type: string, minLength: 1, description: The tag of the event that started it.}
        held_before: {type: [string, number], description: "RFC 3339, or epoch seconds or milliseconds."}
        executions:
          description: Each is an execution's id, or the id of a log entry, which covers it only while that is its last.
          type: array
          maxItems: 10000
          items: {$ref: "#/components/schemas/Id"}
        excuse: {type: boolean, default: true, description: "For `held.release`: whether it passes the guard that held it."}
    Publication:
      description: What `workflow.publish` takes.
      type: object
      additionalProperties: false
      required: [definition]
      properties:
        definition: {type: object, description: "`flowbrake schema` describes it."}
        expected_version: {type: [integer, "null"], minimum: 0, description: 0 means that the workflow must be new.}
        retime: {type: boolean, default: false, description: Work out the workflow's running waits again.}
        max_cancels: {type: [integer, "null"], minimum: 0, description: Refuse it if it would cancel more executions.}
        dry_run: {type: boolean, default: false, description: "Check it and count what it would cancel, but change nothing."}
        policy: {type: [object, "null"], description: "With `dry_run`, one to assume in the place of the present one."}
    Result:
      description: The `data` of `step.result`. A late, repeated or unknown result does no harm.
      type: object
      required: [step, ok]
      properties:
        step: {type: string, description: "The step's `id`. Each attempt of a `try` has its own."}
        ok: {type: boolean}
        value: {description: "What a `try` saves under its `save_as`."}
        error: {description: "Why it failed. The log keeps it as text, up to 1,000 characters."}
        retry: {type: boolean, default: true, description: False for a failure that is final.}
    Input:
      description: In binary form the attributes are `ce_*` headers, and the value is `data`.
      type: object
      required: [id, workspace, type, source]
      properties:
        specversion: {const: "1.0"}
        id: {$ref: "#/components/schemas/Id"}
        workspace:
          description: Empty, or left out, only on `platform.set`.
          anyOf: [{$ref: "#/components/schemas/Id"}, {const: ""}]
        source: {type: string, minLength: 1, description: The tag. With `id` it identifies the input.}
        time: {type: [string, number], description: "RFC 3339, or epoch seconds or milliseconds."}
        data: {type: object}
    Output:
      type: object
      required: [specversion, id, type, source, time, data]
      properties:
        specversion: {const: "1.0"}
        id: {type: string, description: "Unique, and the same if the output is delivered again."}
        source: {type: string, description: "`automation:<workflow>` on steps and executions, else `flowbrake`."}
        workspace: {type: string}
        time: {$ref: "#/components/schemas/Time"}
    WorkspaceOutput:
      allOf: [{$ref: "#/components/schemas/Output"}]
      required: [workspace]
      properties:
        data:
          properties:
            clock_set_back:
              type: integer
              description: >-
                On a change of state, once an operator has set the engine's clock back: by how many milliseconds in all.
                Add it to `time` to put such entries in order.
    RecordOutput:
      allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
      required: [subject]
      properties:
        subject: {type: string}
        conversation: {type: string}
        party: {type: string}

  messages:
    Event:
      summary: Something that happened to a record or, with the type `step.result`, what became of a step.
      payload:
        allOf: [{$ref: "#/components/schemas/Input"}]
        if: {properties: {type: {const: step.result}}}
        then: {required: [data], properties: {data: {$ref: "#/components/schemas/Result"}}}
        else: {anyOf: [{required: [subject]}, {required: [conversation]}]}
        properties:
          type: {type: string, minLength: 1, maxLength: 256}
          subject: {$ref: "#/components/schemas/Id"}
          conversation: {$ref: "#/components/schemas/Id"}
          party: {$ref: "#/components/schemas/Id"}
          priority: {$ref: "#/components/schemas/Priority"}
          cause: {type: string, maxLength: 4096, description: Copied from the step that made this change.}

    Command:
      summary: What an admin asks for. Its arguments are in `data`.
      correlationId: {location: $message.payload#/id}
      payload:
        allOf: [{$ref: "#/components/schemas/Input"}]
        properties:
          type:
            enum: [workflow.publish, workflow.delete, workflow.pause, workflow.resume, workflow.start,
                   execution.cancel, execution.restart, breaker.reset, policy.set, held.release, held.discard,
                   workspace.pause, workspace.resume, workspace.delete, record.erase, platform.set]
        if: {properties: {type: {enum: [held.release, held.discard]}}}
        then: {properties: {data: {$ref: "#/components/schemas/HeldWork"}}}
        else:
          if: {properties: {type: {const: workflow.publish}}}
          then: {required: [data], properties: {data: {$ref: "#/components/schemas/Publication"}}}

    Step:
      summary: An action to carry out. Its `id` is the idempotency key.
      payload:
        allOf: [{$ref: "#/components/schemas/RecordOutput"}]
        required: [cause, priority]
        properties:
          type:
            description: "`ask_number` and `ask_choice` come as `step.ask_question`."
            enum: [step.send_message, step.ai_reply, step.ask_question, step.send_email, step.notify, step.webhook,
                   step.update_field, step.add_tag, step.remove_tag, step.create_record, step.log_activity, step.custom]
          cause: {type: string, maxLength: 4096, description: Opaque. Copy it and `source` to the resulting mutation.}
          priority: {$ref: "#/components/schemas/Priority"}
          data:
            type: object
            required: [execution, seq, workflow, version, step, event, cascade, params]
            properties:
              execution: {type: string}
              seq: {type: integer, minimum: 1, description: Counts the action steps of the execution.}
              workflow: {type: string, description: "Inside a hand-off, its target."}
              version: {type: integer}
              step: {type: string}
              event: {type: string, description: The id of the input that started the execution.}
              cascade: {type: string}
              sender: {enum: [system, ai, null], description: Set on messages and emails.}
              params: {type: object, description: "The step's parameters, filled in."}
              attempt: {type: integer, minimum: 1, description: "Only in a `try`, which waits for a `step.result`."}
              first_attempt: {type: string, description: "With `attempt`, the `id` of the first one."}
            dependencies: {attempt: [first_attempt], first_attempt: [attempt]}

    Execution:
      summary: An execution has stopped running. Its last entry is its state.
      payload:
        allOf: [{$ref: "#/components/schemas/RecordOutput"}]
        properties:
          type:
            enum: [execution.completed, execution.waiting, execution.held, execution.paused_by_failure,
                   execution.failed, execution.canceled, execution.skipped]
          data:
            type: object
            required: [execution, workflow, version, event, initiated_by, status, reason, detail, cascade, parent,
                       depth, timeline, steps]
            properties:
              execution: {type: string}
              workflow: {type: string}
              version: {type: integer}
              event: {type: string}
              initiated_by: {type: string, description: "The tag of the input that started it, or `system:schedule`."}
              status: {enum: [completed, waiting, held, paused_by_failure, failed, canceled, skipped]}
              reason: {type: [string, "null"], description: The guard or rule that decided.}
              detail: {type: [string, "null"], description: A sentence for a person.}
              setting: {type: string, description: "The setting that applied, as a file would have it."}
              until: {type: string, format: date-time, description: When the wait or window ends.}
              shadow: {const: true, description: "It ran in shadow, so it emitted nothing."}
              paced: {const: true, description: It began under the breaker's paced count.}
              event_type: {type: string, description: "On the first entry, unless that is `skipped`."}
              trigger:
                description: With `event_type`, a place in `triggers`. Absent for a schedule, a command or a step.
                type: integer
                minimum: 0
              read: {$ref: "#/components/schemas/Read"}
              missing: {$ref: "#/components/schemas/Missing"}
              woken_by:
                description: The event that ended its wait, on the entry after that.
                type: object
                required: [event, event_type, initiated_by, subject, step, as_answer]
                properties:
                  event: {type: string}
                  event_type: {type: string}
                  initiated_by: {type: string}
                  subject: {type: string}
                  step: {type: string, description: The step at which it waited.}
                  as_answer: {type: boolean, description: "A question took the event, which then started nothing."}
                  read: {$ref: "#/components/schemas/Read"}
                  missing: {$ref: "#/components/schemas/Missing"}
              timed_out: {const: true, description: The question or `goal` at which it waited got no event in time.}
              cascade: {type: string}
              parent: {type: [string, "null"], description: The execution that caused this one.}
              depth: {type: integer, minimum: 1}
              timeline: {type: boolean, description: "False for a skipped or throttled start, and in shadow."}
              steps:
                description: The steps since its last entry. An action is `ok` once it is sent; `result.failed` may follow.
                type: array
                items:
                  type: object
                  required: [id, do, status, reason]
                  properties:
                    id: {type: string}
                    do: {type: string}
                    status: {enum: [ok, failed, skipped]}
                    reason: {type: [string, "null"]}
                    detail: {type: string}
                    attempt: {type: integer, minimum: 1, description: "On a `try`'s action, and on the `try` for its outcome."}
                    workflow: {type: string, description: "Inside a hand-off, its target."}
                    subject: {type: string, description: "In shadow, the record at which an action was aimed."}
                    params: {type: object, description: "In shadow, an action's parameters, filled in."}
                    arm: {enum: [then, else], description: The one that a `branch` took.}
                    read: {$ref: "#/components/schemas/Read"}
                    missing: {$ref: "#/components/schemas/Missing"}
                    target: {type: string, description: The workflow that a `trigger_workflow` handed off to.}
                    target_version: {type: integer}

    ResultFailed:
      summary: The host reported that a step failed, or a `try` got no result in time. The execution may have ended.
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [result.failed]}
          data:
            type: object
            required: [step, execution, workflow, subject, reason, error]
            properties:
              step: {type: string, description: "The step's `id`, which is `<execution>-s<seq>`."}
              execution: {type: string}
              workflow: {type: string, description: "The execution's, also inside a hand-off."}
              subject: {type: [string, "null"], description: Null where the result named no record.}
              reason: {enum: [step_failed, no_result]}
              error: {type: string, description: "For step_failed, the host's text. Escape it."}

    Answer:
      summary: The answer to a command.
      correlationId: {location: $message.payload#/data/command}
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [command.accepted, command.rejected]}
          data:
            type: object
            required: [command, command_type, initiated_by, reason, detail]
            properties:
              command: {type: string, description: The command's id.}
              command_type: {type: string}
              cancels: {type: integer, description: "The running executions that an edit or a deletion cancels, or would."}
              bulk:
                description: Of an accepted bulk start.
                type: object
                properties: {workflow: {type: string}, records: {type: integer}, first_execution: {type: string}}
              initiated_by: {type: string, description: The command's source.}
              reason: {type: [string, "null"]}
              detail: {type: string}

    WorkflowPublished:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workflow.published]}
          data:
            type: object
            required: [workflow, version, definition, hourly_caps, initiated_by]
            properties:
              workflow: {type: string}
              version: {type: integer, minimum: 1}
              definition: {type: object, description: "`flowbrake schema` describes it."}
              hourly_caps: {$ref: "#/components/schemas/HourlyCaps"}
              initiated_by: {type: string}

    WorkflowDeleted:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workflow.deleted]}
          data:
            type: object
            required: [workflow, version, initiated_by]
            properties:
              workflow: {type: string}
              version: {type: integer}
              initiated_by: {type: string}

    WorkflowPaused:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workflow.paused]}
          data:
            type: object
            required: [workflow, reason, detail, initiated_by]
            properties:
              workflow: {type: string}
              reason: {enum: [paused, rate_cap]}
              also_by_command: {type: boolean, description: "With `rate_cap`: `workflow.pause` has paused it too."}
              detail: {type: string}
              initiated_by: {type: [string, "null"], description: Null where a cap paused it.}
              hourly_caps: {type: object, description: The caps that were set on resuming and stay in force.}

    WorkflowResumed:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workflow.resumed]}
          data:
            type: object
            required: [workflow, hourly_caps, held, initiated_by]
            properties:
              workflow: {type: string}
              hourly_caps: {$ref: "#/components/schemas/HourlyCaps"}
              held: {enum: [release, discard, latest]}
              initiated_by: {type: string}

    CapsLearned:
      summary: An hourly cap that is `auto` has risen or fallen.
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workflow.caps_learned]}
          data:
            type: object
            required: [workflow, hourly_caps]
            properties:
              workflow: {type: string}
              hourly_caps:
                description: By kind. Each holds while that cap is `auto`, and a kind that is left out is at its floor.
                type: object
                additionalProperties: {type: integer}

    PolicyChanged:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [policy.changed]}
          data:
            type: object
            required: [policy, initiated_by]
            properties:
              policy: {type: object}
              initiated_by: {type: string}

    BreakerChanged:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [breaker.changed]}
          data:
            type: object
            required: [state, previous]
            properties:
              state: {enum: [closed, open, half_open]}
              previous: {enum: [closed, open, half_open]}

    WorkspacePaused:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workspace.paused]}
          data:
            type: object
            required: [initiated_by, by_operator]
            properties:
              initiated_by: {type: string}
              by_operator: {type: boolean, description: Then only the operator can resume it.}

    WorkspaceResumed:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [workspace.resumed]}
          data:
            type: object
            required: [held, initiated_by]
            properties:
              held: {enum: [release, discard, latest]}
              initiated_by: {type: string}

    Erased:
      summary: A record, a party or a whole workspace is erased. Remove what you hold of it.
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [record.erased, workspace.deleted]}
          data:
            type: object
            required: [serial, initiated_by]
            properties:
              serial:
                description: An execution began before this if characters 13 to 20 of its id, in hexadecimal, are no more.
                type: integer
              by: {enum: [subject, party]}
              digest:
                description: The first 32 hexadecimal digits of the SHA-256 of `<workspace's length>:<workspace><name>`.
                type: string
              length: {type: integer, description: "Of the name, in characters."}
              initiated_by: {type: string}

    PlatformChanged:
      summary: Each partition logs it, with an empty `workspace`. It names every tenant's terms, so show it to none.
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type: {enum: [platform.changed]}
          data:
            type: object
            required: [platform, command, initiated_by]
            properties:
              platform: {type: object}
              command: {type: [string, "null"], description: "Null where `--platform` set it, with no broker."}
              initiated_by: {type: string}

    Notification:
      payload:
        allOf: [{$ref: "#/components/schemas/WorkspaceOutput"}]
        properties:
          type:
            enum: [notification.rate_cap, notification.breaker_open, notification.breaker_closed,
                   notification.ping_pong, notification.execution_paused, notification.overflow,
                   notification.loop, notification.tug_of_war, notification.repeats, notification.old_news,
                   notification.depth, notification.recursion, notification.cascade_budget,
                   notification.party_flood, notification.expiring, notification.over_budget,
                   notification.steps_failing, notification.field_too_large, notification.ceiling,
                   notification.workspace_paused]
          data:
            type: object
            required: [severity, detail, action]
            properties:
              severity: {enum: [info, warning, urgent]}
              detail: {type: string}
              action:
                description: The command that would put it right.
                type: [object, "null"]
                required: [type, data]
                properties: {type: {type: string}, data: {type: object}}
              workflow: {type: string}
              top_workflows:
                description: For the breaker, the workflows that ran most.
                type: array
                items:
                  type: object
                  required: [workflow, executions]
                  properties: {workflow: {type: string}, executions: {type: integer}}
              kind: {type: string, description: "For rate_cap and ceiling, the kind of step."}
              ceiling: {enum: [steps_an_hour, starts_a_minute, workflows, held]}
              limit: {type: integer, description: "For ceiling, its figure."}
              cap: {type: integer, description: "For rate_cap, the cap that was reached."}
              execution: {type: string, description: For execution_paused.}
              party: {type: string, description: "For ping_pong, loop and party_flood, the other side."}
              conversation: {type: string, description: "For ping_pong and loop, with `by: conversation`."}
              subject:
                type: string
                description: The record, for tug_of_war, repeats, field_too_large, and a loop that is followed by it.
              field: {type: string, description: For field_too_large.}
              event_source: {type: string, description: "For a loop with a new record or party on each lap, its tag."}
              reason: {type: string, description: "For expiring, why the work is held or paused."}

    DeadLetter:
      payload:
        allOf: [{$ref: "#/components/schemas/Output"}]
        properties:
          type: {enum: [dead_letter]}
          data:
            type: object
            required: [reason, detail, origin, bytes]
            properties:
              reason: {type: string}
              detail: {type: string}
              bytes: {type: string, contentEncoding: base64, description: The first 64 KiB of the input.}
              origin:
                type: object
                oneOf: [{required: [topic, partition, offset]}, {required: [file, line]}, {required: [row]}]
                properties:
                  topic: {type: string}
                  partition: {type: integer}
                  offset: {type: integer}
                  file: {type: string}
                  line: {type: integer}
                  row: {type: string, description: "For internal_error or by_operator in stored work, the key of its row."}
