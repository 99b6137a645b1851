-- Version 2 of a study's database. docs/study.md describes it.

CREATE TABLE study (
    design TEXT NOT NULL,             -- JSON
    trials_each INTEGER NOT NULL,     -- Main trials for each participant
    minutes INTEGER NOT NULL,
    decoder_version INTEGER NOT NULL,
    public_id TEXT NOT NULL,          -- Keeps two studies apart in one browser
    researcher_token TEXT NOT NULL
);

CREATE TABLE images (
    id INTEGER PRIMARY KEY,           -- The picture is images/<id>.jpg
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('main', 'practice', 'check', 'shared')),
    held INTEGER NOT NULL DEFAULT 0,  -- Trials that hold a place, kept by the triggers below
    short INTEGER NOT NULL DEFAULT 0, -- Places still open on its questions, likewise
    lot REAL NOT NULL                 -- A random number that breaks ties in the queue
);
CREATE INDEX queue ON images (role, short DESC, held, lot);

CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    image INTEGER NOT NULL REFERENCES images,
    target TEXT NOT NULL,
    present INTEGER NOT NULL,
    wanted INTEGER NOT NULL,          -- Answers
    held INTEGER NOT NULL DEFAULT 0,
    UNIQUE (image, target)
);

CREATE TABLE participants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused, as it makes the pseudonym
    token_hash TEXT NOT NULL UNIQUE,
    outside_id TEXT UNIQUE,                -- From the link
    session_hash TEXT,                     -- Of the link's secret, which lets another browser carry on
    resume_code TEXT NOT NULL DEFAULT (hex(randomblob(6))),  -- Does the same for a link that has none
    yes_key TEXT NOT NULL CHECK (yes_key IN ('f', 'j')),
    code TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('active', 'finished', 'excluded', 'abandoned')),
    total INTEGER NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,       -- Also the position of the current trial
    joined_at REAL NOT NULL,
    seen_at REAL NOT NULL
);

CREATE TABLE trials (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    position INTEGER NOT NULL,
    question INTEGER NOT NULL REFERENCES questions,
    holds INTEGER NOT NULL DEFAULT 1,      -- Whether it counts towards its question's answers
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'started', 'done')),
    response INTEGER,
    rt_ms REAL,
    interruption TEXT,
    display_width REAL,
    display_height REAL,
    pixel_ratio REAL,
    input_device TEXT,
    frame_ms REAL,
    PRIMARY KEY (participant, position)
) WITHOUT ROWID;

CREATE TRIGGER trial_added AFTER INSERT ON trials BEGIN
    UPDATE questions SET held = held + new.holds WHERE id = new.question;
END;
CREATE TRIGGER trial_changed AFTER UPDATE OF holds ON trials WHEN new.holds != old.holds BEGIN
    UPDATE questions SET held = held + new.holds - old.holds WHERE id = new.question;
END;
CREATE TRIGGER trial_deleted AFTER DELETE ON trials BEGIN
    UPDATE questions SET held = held - old.holds WHERE id = old.question;
END;
CREATE TRIGGER question_added AFTER INSERT ON questions BEGIN
    UPDATE images SET short = short + new.wanted WHERE id = new.image;
END;
CREATE TRIGGER question_changed AFTER UPDATE OF held ON questions BEGIN
    UPDATE images SET held = held + new.held - old.held,
                      short = short + max(0, new.wanted - new.held) - max(0, old.wanted - old.held)
    WHERE id = new.image;
END;

CREATE VIEW trial_details AS
SELECT trials.*, images.id AS image, name, role, target, present,
       response = present AS correct, rt_ms / 1000 AS rt_s
FROM trials JOIN questions ON questions.id = trials.question JOIN images ON images.id = questions.image;
