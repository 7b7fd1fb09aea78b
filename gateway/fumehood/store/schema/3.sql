-- Manifests may now be of version 2, which an earlier release cannot read.

-- Sessions and their conversations count against their key's storage.
CREATE TRIGGER session_added AFTER INSERT ON sessions BEGIN
    INSERT INTO usage VALUES (new.key, 500)
        ON CONFLICT (key) DO UPDATE SET bytes = bytes + excluded.bytes;
END;
CREATE TRIGGER session_removed AFTER DELETE ON sessions BEGIN
    UPDATE usage SET bytes = bytes - 500 WHERE key = old.key;
END;
CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO usage VALUES (new.key, length(new.data))
        ON CONFLICT (key) DO UPDATE SET bytes = bytes + excluded.bytes;
END;
CREATE TRIGGER message_removed AFTER DELETE ON messages BEGIN
    UPDATE usage SET bytes = bytes - length(old.data) WHERE key = old.key;
END;
INSERT INTO usage
    SELECT key, sum(bytes) FROM (
        SELECT key, 500 AS bytes FROM sessions UNION ALL SELECT key, length(data) FROM messages
    ) GROUP BY key
    ON CONFLICT (key) DO UPDATE SET bytes = bytes + excluded.bytes;
