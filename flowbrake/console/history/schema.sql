-- Times are milliseconds since the epoch. A `body` is an output exactly as the engine wrote it.

-- The next offset to read from each source.
CREATE TABLE positions (source TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;

-- The last `seq` given to a row of log, steps or notifications. It only grows, so a cursor is never reused.
CREATE TABLE counter (last INTEGER NOT NULL);

-- Each combination of the log's filters that has occurred. Any filter is thus a set of kinds, and one index serves
-- them all: SQLite reads at most a page's worth from each kind's run, however rare or common the kind is.
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    workflow TEXT NOT NULL,
    type TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    timeline INTEGER NOT NULL,
    unfinished INTEGER NOT NULL DEFAULT 0,
    UNIQUE (workspace, workflow, type, status, reason, timeline)
);

-- Ids arrive in no order, so a plain index on one would rewrite a page of the file for each entry. These indexes lead
-- with `block`, a run of consecutive entries: a write touches the newest block only, and a read probes each block once.
CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    block INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    time INTEGER NOT NULL,
    subject TEXT,
    execution TEXT,
    cascade TEXT,
    body BLOB NOT NULL
);
CREATE INDEX log_by_kind ON log (kind);
CREATE INDEX log_by_time ON log (time);
CREATE INDEX log_by_subject ON log (block, subject, kind);
CREATE INDEX log_by_execution ON log (block, execution);
CREATE INDEX log_by_cascade ON log (block, cascade);

-- A workflow's unfinished executions that one command would cover, and how many different records they are on.
CREATE TABLE piles (
    id INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    workflow TEXT NOT NULL,
    remedy TEXT NOT NULL,
    executions INTEGER NOT NULL DEFAULT 0,
    records INTEGER NOT NULL DEFAULT 0,
    UNIQUE (workspace, workflow, remedy)
);

-- The last entry of each execution that has not ended.
CREATE TABLE unfinished (
    seq INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    execution TEXT NOT NULL,
    kind INTEGER NOT NULL,
    pile INTEGER NOT NULL,
    subject TEXT NOT NULL,
    begun INTEGER NOT NULL
);
CREATE INDEX unfinished_by_execution ON unfinished (execution);
CREATE INDEX unfinished_by_kind ON unfinished (kind);
CREATE INDEX unfinished_by_subject ON unfinished (pile, subject);

CREATE TRIGGER count_unfinished BEFORE INSERT ON unfinished BEGIN
    UPDATE kinds SET unfinished = unfinished + 1 WHERE id = new.kind;
    UPDATE piles SET executions = executions + 1,
        records = records + NOT EXISTS (SELECT 1 FROM unfinished WHERE pile = new.pile AND subject = new.subject)
    WHERE id = new.pile;
END;
CREATE TRIGGER count_finished AFTER DELETE ON unfinished BEGIN
    UPDATE kinds SET unfinished = unfinished - 1 WHERE id = old.kind;
    UPDATE piles SET executions = executions - 1,
        records = records - NOT EXISTS (SELECT 1 FROM unfinished WHERE pile = old.pile AND subject = old.subject)
    WHERE id = old.pile;
END;

CREATE TABLE steps (seq INTEGER PRIMARY KEY, workspace TEXT NOT NULL, time INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX steps_by_workspace ON steps (workspace);
CREATE INDEX steps_by_time ON steps (time);

CREATE TABLE notifications (
    seq INTEGER PRIMARY KEY, workspace TEXT NOT NULL, time INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX notifications_by_workspace ON notifications (workspace);
CREATE INDEX notifications_by_time ON notifications (time);

CREATE TABLE answers (
    workspace TEXT NOT NULL,
    command TEXT NOT NULL,
    source TEXT NOT NULL,
    time INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (workspace, command, source)
);
CREATE INDEX answers_by_time ON answers (time);

-- What holds now: a workflow's `version`, `pause`, `caps` and `learned` caps; a workspace's `policy` and `breaker`.
-- Never expired.
CREATE TABLE facts (
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    workflow TEXT NOT NULL,
    time INTEGER NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (workspace, name, workflow)
);

CREATE TABLE versions (
    workspace TEXT NOT NULL,
    workflow TEXT NOT NULL,
    version INTEGER NOT NULL,
    time INTEGER NOT NULL,
    author TEXT,
    definition BLOB NOT NULL,
    UNIQUE (workspace, workflow, version)
);

-- Executions by `outcome` in each minute, hour and day (`span`), for each workflow and, under '', for all of them.
-- The key leads with the time, so that a batch's counts lie together. A read probes each span in turn.
CREATE TABLE rollups (
    span INTEGER NOT NULL,
    start INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    workflow TEXT NOT NULL,
    outcome TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (span, start, workspace, workflow, outcome)
) WITHOUT ROWID;

-- What counts against a workflow's caps and, under '', against the breaker. Cleared when the engine clears its own.
CREATE TABLE meters (
    workspace TEXT NOT NULL,
    workflow TEXT NOT NULL,
    meter TEXT NOT NULL,
    start INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (workspace, workflow, meter, start)
) WITHOUT ROWID;
