CREATE TABLE tasks (
    id TEXT NOT NULL UNIQUE,
    key TEXT NOT NULL,
    session_id TEXT,
    labels TEXT NOT NULL,
    artifacts TEXT NOT NULL,
    idempotency_key TEXT,
    body_digest TEXT,
    created TEXT NOT NULL,
    finished TEXT,
    status TEXT NOT NULL,
    workspace TEXT,
    -- Where its records begin in the log, until the last of them is known to be durable.
    open_seq INTEGER
);
CREATE INDEX tasks_by_key ON tasks (key);
CREATE INDEX tasks_by_session ON tasks (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX open_tasks ON tasks (open_seq) WHERE open_seq IS NOT NULL;
CREATE UNIQUE INDEX tasks_by_idempotency_key ON tasks (key, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

-- Each task that began before this place in the log has its row. A power cut may lose later rows.
CREATE TABLE known (seq INTEGER NOT NULL);
INSERT INTO known VALUES (0);

-- Each row holds a run of a task's events, as a JSON array.
CREATE TABLE events (task_id TEXT NOT NULL, key TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX events_by_task ON events (task_id);

CREATE TABLE sessions (
    key TEXT NOT NULL,
    id TEXT NOT NULL,
    created TEXT NOT NULL,
    used TEXT NOT NULL,
    workspace TEXT NOT NULL,
    PRIMARY KEY (key, id)
);

CREATE TABLE messages (key TEXT NOT NULL, session_id TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX messages_by_session ON messages (key, session_id);

-- `data` is NULL where the content is large, and lies in a file of its own.
CREATE TABLE contents (
    key TEXT NOT NULL,
    digest TEXT NOT NULL,
    size INTEGER NOT NULL,
    used INTEGER NOT NULL,
    is_manifest INTEGER NOT NULL,
    data BLOB,
    UNIQUE (key, digest)
);

CREATE TABLE usage (key TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
CREATE TRIGGER content_added AFTER INSERT ON contents BEGIN
    INSERT INTO usage VALUES (new.key, new.size + 200)
        ON CONFLICT (key) DO UPDATE SET bytes = bytes + excluded.bytes;
END;
CREATE TRIGGER content_removed AFTER DELETE ON contents BEGIN
    UPDATE usage SET bytes = bytes - old.size - 200 WHERE key = old.key;
END;
CREATE TRIGGER events_added AFTER INSERT ON events BEGIN
    INSERT INTO usage VALUES (new.key, length(new.data))
        ON CONFLICT (key) DO UPDATE SET bytes = bytes + excluded.bytes;
END;
CREATE TRIGGER events_removed AFTER DELETE ON events BEGIN
    UPDATE usage SET bytes = bytes - length(old.data) WHERE key = old.key;
END;
