-- Each signature that has been used, for as long as its timestamp could still be accepted.
CREATE TABLE signatures (
    time INTEGER NOT NULL,
    signature BLOB NOT NULL,
    PRIMARY KEY (time, signature)
) WITHOUT ROWID;
