-- What format 1 has gained since its release. It runs at each opening, and an older file has no rows to put here.

-- The unfinished executions that a notification may pick out by whom they are for, under the names of `held.release`.
CREATE TABLE IF NOT EXISTS alarmed (
    seq INTEGER PRIMARY KEY,
    kind INTEGER NOT NULL,
    party TEXT NOT NULL,
    subject TEXT NOT NULL,
    conversation TEXT NOT NULL,
    event_source TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS alarmed_by_party ON alarmed (kind, party);
CREATE INDEX IF NOT EXISTS alarmed_by_subject ON alarmed (kind, subject);
CREATE INDEX IF NOT EXISTS alarmed_by_conversation ON alarmed (kind, conversation);
CREATE INDEX IF NOT EXISTS alarmed_by_source ON alarmed (kind, event_source);

CREATE TRIGGER IF NOT EXISTS forget_alarmed AFTER DELETE ON unfinished BEGIN
    DELETE FROM alarmed WHERE seq = old.seq;
END;

-- The entries of the type `result.failed`. A page asks for those of many executions, which is too many probes of blocks.
CREATE TABLE IF NOT EXISTS failures (seq INTEGER PRIMARY KEY, workspace TEXT NOT NULL, execution TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS failures_by_execution ON failures (workspace, execution);

CREATE TRIGGER IF NOT EXISTS forget_failure AFTER DELETE ON log WHEN old.cascade IS NULL BEGIN
    DELETE FROM failures WHERE seq = old.seq;
END;

-- A step's id leads its body, and begins with its execution's. As in the log, the index leads with a block.
CREATE INDEX IF NOT EXISTS steps_by_execution ON steps (seq >> 16, substr(body, 28, instr(body, X'2D73') - 28));

-- Under which outcome, and in which minute, the rollups now count each unfinished execution.
CREATE TABLE IF NOT EXISTS fates (
    execution TEXT NOT NULL,
    workspace TEXT NOT NULL,
    is_shadow INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    minute INTEGER NOT NULL,
    PRIMARY KEY (execution, workspace, is_shadow)
) WITHOUT ROWID;
INSERT OR IGNORE INTO fates
SELECT u.execution, u.workspace, 0, iif(reason = '', 'ran', status || '/' || reason), time - time % 60000
FROM (SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM fates)) CROSS JOIN unfinished AS u
JOIN kinds ON kinds.id = u.kind JOIN log ON log.seq = u.seq;

-- The entries that followed an answer, by the record that the message was on, which need not be the execution's.
CREATE TABLE IF NOT EXISTS answered (seq INTEGER PRIMARY KEY, workspace TEXT NOT NULL, subject_hash INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS answered_by_subject ON answered (workspace, subject_hash);

CREATE TRIGGER IF NOT EXISTS forget_answered AFTER DELETE ON log WHEN EXISTS (SELECT 1 FROM answered) BEGIN
    DELETE FROM answered WHERE seq = old.seq;
END;

-- What hosts wait to hear of, among far more facts. `discarded` has the time at which a pause ended in a discard.
CREATE INDEX IF NOT EXISTS facts_for_hosts ON facts (workspace, workflow)
WHERE name IN ('stop', 'pause', 'discarded') AND value != 'null';

-- The fact `filed`, for what a file set before that was noted.
INSERT OR IGNORE INTO facts
SELECT workspace, 'filed', workflow, max(time), json_quote(author) FROM versions
WHERE author IN ('system', 'system:serve', 'user:cli') GROUP BY workspace, workflow;
INSERT OR IGNORE INTO facts
SELECT workspace, 'filed', '', max(time), json_quote(json_extract(CAST(body AS TEXT), '$.data.initiated_by'))
FROM kinds CROSS JOIN log INDEXED BY log_by_kind ON log.kind = kinds.id
WHERE type = 'policy.changed' AND json_extract(CAST(body AS TEXT), '$.data.initiated_by') IN ('system', 'system:serve', 'user:cli')
GROUP BY workspace;
