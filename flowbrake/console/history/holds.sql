-- What `holds.py` reads. An older file lacks in `alarmed` the executions that `ping_pong` holds.
INSERT OR IGNORE INTO alarmed
SELECT seq, kind, coalesce(json_extract(entry, '$.party'), ''), subject,
    coalesce(json_extract(entry, '$.conversation'), ''), coalesce(json_extract(entry, '$.data.initiated_by'), '')
FROM (
    SELECT u.seq, u.kind, u.subject, CAST(body AS TEXT) AS entry FROM kinds
    CROSS JOIN unfinished AS u ON u.kind = kinds.id CROSS JOIN log ON log.seq = u.seq WHERE reason = 'ping_pong'
);

-- The answers to bulk starts, which say where their executions' ids begin.
CREATE INDEX IF NOT EXISTS bulk_starts ON answers (workspace, time) WHERE instr(body, '"bulk":{');
