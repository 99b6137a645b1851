-- A synthetic study as version 1 stored it. Never edit this: later versions must keep opening it.
PRAGMA application_id = 1212707700;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE images (
    id INTEGER PRIMARY KEY,           -- The picture is images/<id>.jpg
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('main', 'practice', 'check', 'shared')),
    held INTEGER NOT NULL DEFAULT 0,  -- Trials that hold a place, kept by the triggers below
    lot REAL NOT NULL                 -- A random number that breaks ties in the queue
);
INSERT INTO "images" VALUES(0,'0000.jpg','practice',1,8.11952291098213096987e-01);
INSERT INTO "images" VALUES(1,'0001.jpg','main',2,5.56740638243775509685e-01);
INSERT INTO "images" VALUES(2,'0002.jpg','main',2,3.50154621407223531903e-01);
INSERT INTO "images" VALUES(3,'0003.jpg','main',2,5.41329396447676192138e-03);
INSERT INTO "images" VALUES(4,'0004.jpg','check',2,8.58705790719625272622e-01);
INSERT INTO "images" VALUES(5,'0005.jpg','shared',2,9.12023632993543831304e-01);
CREATE TABLE participants (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- Never reused, as it makes the pseudonym
    token_hash TEXT NOT NULL UNIQUE,
    outside_id TEXT UNIQUE,                -- From the link
    yes_key TEXT NOT NULL CHECK (yes_key IN ('f', 'j')),
    code TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('active', 'finished', 'excluded', 'abandoned')),
    total INTEGER NOT NULL,
    done INTEGER NOT NULL DEFAULT 0,       -- Also the position of the current trial
    joined_at REAL NOT NULL,
    seen_at REAL NOT NULL
);
INSERT INTO "participants" VALUES(1,'a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e','first','f','B02A7D63','finished',6,6,1.79888076453323650363e+09,1.79888076476419711113e+09);
INSERT INTO "participants" VALUES(2,'16367aacb67a4a017c8da8ab95682ccb390863780f7114dda0a0e0c55644c7c4','second','j','A97EB486','active',6,4,1.79888076478820300107e+09,1.79888076496433401115e+09);
CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    image INTEGER NOT NULL REFERENCES images,
    target TEXT NOT NULL,
    present INTEGER NOT NULL,
    held INTEGER NOT NULL DEFAULT 0,
    UNIQUE (image, present)
);
INSERT INTO "questions" VALUES(1,1,'owl',1,1);
INSERT INTO "questions" VALUES(2,2,'cat',1,1);
INSERT INTO "questions" VALUES(3,3,'owl',1,1);
INSERT INTO "questions" VALUES(4,1,'cat',0,1);
INSERT INTO "questions" VALUES(5,2,'owl',0,1);
INSERT INTO "questions" VALUES(6,3,'cat',0,1);
INSERT INTO "questions" VALUES(7,0,'cat',1,1);
INSERT INTO "questions" VALUES(8,4,'cat',1,1);
INSERT INTO "questions" VALUES(9,5,'owl',1,1);
INSERT INTO "questions" VALUES(10,0,'owl',0,0);
INSERT INTO "questions" VALUES(11,4,'owl',0,1);
INSERT INTO "questions" VALUES(12,5,'cat',0,1);
CREATE TABLE study (
    design TEXT NOT NULL,             -- JSON
    trials_each INTEGER NOT NULL,     -- Main trials for each participant
    minutes INTEGER NOT NULL,
    decoder_version INTEGER NOT NULL,
    public_id TEXT NOT NULL,          -- Keeps two studies apart in one browser
    researcher_token TEXT NOT NULL
);
INSERT INTO "study" VALUES('{"answers":6,"trials":200,"display_size":500,"min_display_size":240,"fixation_ms":500,"break_every":50,"abandon_minutes":30,"min_accuracy":0.9,"title":"Finding things in pictures","question":"Is there {a} {target} in this image?","consent":"Synthetic.","instructions":"Synthetic.","completion_code":null,"completion_url":null,"seed":0}',3,3,1,'f847a124dc4e630f','synthetic-token-that-guards-nothing');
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
INSERT INTO "trials" VALUES(1,0,10,0,'done',0,500.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(1,1,1,1,'done',1,550.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(1,2,6,1,'done',0,650.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(1,3,11,1,'done',0,700.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(1,4,12,1,'done',0,750.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(1,5,2,1,'done',1,600.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,0,7,1,'done',1,500.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,1,5,1,'done',0,600.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,2,8,1,'done',1,700.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,3,4,1,'done',0,550.0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,4,9,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,5,3,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE INDEX queue ON images (role, held, lot);
CREATE TRIGGER trial_added AFTER INSERT ON trials BEGIN
    UPDATE questions SET held = held + new.holds WHERE id = new.question;
END;
CREATE TRIGGER trial_changed AFTER UPDATE OF holds ON trials WHEN new.holds != old.holds BEGIN
    UPDATE questions SET held = held + new.holds - old.holds WHERE id = new.question;
END;
CREATE TRIGGER trial_deleted AFTER DELETE ON trials BEGIN
    UPDATE questions SET held = held - old.holds WHERE id = old.question;
END;
CREATE TRIGGER question_changed AFTER UPDATE OF held ON questions BEGIN
    UPDATE images SET held = held + new.held - old.held WHERE id = new.image;
END;
CREATE VIEW trial_details AS
SELECT trials.*, images.id AS image, name, role, target, present,
       response = present AS correct, rt_ms / 1000 AS rt_s
FROM trials JOIN questions ON questions.id = trials.question JOIN images ON images.id = questions.image;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('participants',2);
COMMIT;
