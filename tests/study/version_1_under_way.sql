-- A synthetic study that version 1 left half done. Never edit this: later versions must keep opening it.
-- Each browser's token is its person's id (or `nameless`), padded with zeros to 32 characters.
PRAGMA application_id = 1212707700;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE images (
    id INTEGER PRIMARY KEY,           -- The picture is images/<id>.jpg
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('main', 'practice', 'check', 'shared')),
    held INTEGER NOT NULL DEFAULT 0,  -- Trials that hold a place, kept by the triggers below
    lot REAL NOT NULL                 -- A random number that breaks ties in the queue
);
INSERT INTO "images" VALUES(0,'0000.jpg','main',4,0.778685138546037);
INSERT INTO "images" VALUES(1,'0001.jpg','shared',3,5.98264259798414466118e-01);
INSERT INTO "images" VALUES(2,'0002.jpg','main',4,7.92706076467451725697e-01);
INSERT INTO "images" VALUES(3,'0003.jpg','main',3,9.06814041609130816468e-01);
INSERT INTO "images" VALUES(4,'0004.jpg','main',3,7.34931102995398433108e-01);
INSERT INTO "images" VALUES(5,'0005.jpg','main',3,6.55977418370570330985e-01);
INSERT INTO "images" VALUES(6,'0006.jpg','practice',2,4.30052699440259367236e-01);
INSERT INTO "images" VALUES(7,'0007.jpg','check',4,6.18918924870673903271e-01);
INSERT INTO "images" VALUES(8,'0008.jpg','main',4,8.5449688483117047788e-01);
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
INSERT INTO "participants" VALUES(1,'941f41af6cd6c6d16e17a2f9e12b581dd631a2c4245bbe492f7587fd817541a1','finished','f','DB9BAA33','finished',9,9,1.79891549221143698692e+09,1.79891549236354541781e+09);
INSERT INTO "participants" VALUES(2,'0a048420750e978edd7b4ce5853587883f0b54c72922034e219d40368575234c','careless','j','F03AE81C','excluded',9,9,1.79891549239167451851e+09,1.79891549253546190268e+09);
INSERT INTO "participants" VALUES(3,'6fc61fc2d07ae213156efbf9882e8f27475dc6087616fb8a249e1f38f1870088','gone','j','2AD63708','abandoned',9,5,1.79891549255280137065e+09,1.79891189263146066661e+09);
INSERT INTO "participants" VALUES(4,'569a29260aba5f6559c30ca7df3b4916bfa78dbc9fa0088010c248b6f4853890','looking','j','32E40B42','active',9,3,1.79891549264885067943e+09,1.79891549270900583264e+09);
INSERT INTO "participants" VALUES(5,'bf7d7609e8e557620f12e5f7860ee79d8bb292f8dad7b79825c7c69b843a1686',NULL,'f','4B168E73','active',9,2,1.79891549272345328326e+09,1.79891549275340056424e+09);
CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    image INTEGER NOT NULL REFERENCES images,
    target TEXT NOT NULL,
    present INTEGER NOT NULL,
    held INTEGER NOT NULL DEFAULT 0,
    UNIQUE (image, present)
);
INSERT INTO "questions" VALUES(1,0,'cat',1,2);
INSERT INTO "questions" VALUES(2,2,'cat',1,2);
INSERT INTO "questions" VALUES(3,3,'owl',1,1);
INSERT INTO "questions" VALUES(4,4,'cat',1,1);
INSERT INTO "questions" VALUES(5,5,'owl',1,2);
INSERT INTO "questions" VALUES(6,8,'cat',1,2);
INSERT INTO "questions" VALUES(7,0,'owl',0,2);
INSERT INTO "questions" VALUES(8,2,'owl',0,2);
INSERT INTO "questions" VALUES(9,3,'cat',0,2);
INSERT INTO "questions" VALUES(10,4,'owl',0,2);
INSERT INTO "questions" VALUES(11,5,'cat',0,1);
INSERT INTO "questions" VALUES(12,8,'owl',0,2);
INSERT INTO "questions" VALUES(13,1,'owl',1,2);
INSERT INTO "questions" VALUES(14,6,'cat',1,1);
INSERT INTO "questions" VALUES(15,7,'owl',1,2);
INSERT INTO "questions" VALUES(16,1,'cat',0,1);
INSERT INTO "questions" VALUES(17,6,'owl',0,1);
INSERT INTO "questions" VALUES(18,7,'cat',0,2);
CREATE TABLE study (
    design TEXT NOT NULL,             -- JSON
    trials_each INTEGER NOT NULL,     -- Main trials for each participant
    minutes INTEGER NOT NULL,
    decoder_version INTEGER NOT NULL,
    public_id TEXT NOT NULL,          -- Keeps two studies apart in one browser
    researcher_token TEXT NOT NULL
);
INSERT INTO "study" VALUES('{"answers":6,"trials":6,"display_size":500,"min_display_size":240,"fixation_ms":100,"break_every":50,"abandon_minutes":30,"min_accuracy":0.9,"title":"Finding things in pictures","question":"Is there {a} {target} in this image?","consent":"You will look at photographs and answer a yes-or-no question about each.\n\nWe record your answers, how long they take, the size at which each picture is shown, your screen''s refresh rate, whether you use keys or touch, and the participant id in your link. We do not record your network address.\n\nTaking part is voluntary. You can stop at any time by closing this page.","instructions":"First you read a question. Take as long as you like, then say that you are ready.\n\nLook at the cross. When the picture appears, answer as quickly as you can without guessing.","completion_code":null,"completion_url":"https://example.org/done?code={code}","seed":0}',6,3,1,'78c489bb3160cb9e','researcher0000000000000000000000');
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
INSERT INTO "trials" VALUES(1,0,17,0,'done',0,800.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,1,2,1,'done',1,607.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,2,9,1,'done',0,664.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,3,13,1,'done',1,571.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,4,18,1,'done',0,878.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,5,4,1,'done',1,735.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,6,7,1,'done',0,542.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,7,11,1,'done',0,799.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(1,8,6,1,'done',1,956.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,0,14,0,'done',0,800.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,1,8,0,'done',1,607.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,2,1,0,'done',0,514.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,3,12,0,'done',1,921.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,4,16,0,'done',1,578.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,5,10,0,'done',1,735.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,6,15,0,'done',0,892.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,7,3,0,'done',0,699.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(2,8,5,0,'done',0,806.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(3,0,17,0,'done',0,800.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(3,1,1,1,'done',1,507.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(3,2,8,1,'done',0,614.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(3,3,15,1,'done',1,871.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(3,4,12,1,'done',0,928.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(3,5,16,0,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(3,6,5,0,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(3,7,10,0,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(3,8,3,0,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,0,17,1,'done',0,800.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(4,1,16,1,'done',0,557.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(4,2,18,1,'done',0,864.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(4,3,12,1,'started',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,4,10,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,5,3,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,6,1,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,7,8,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(4,8,5,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,0,14,1,'done',1,800.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(5,1,6,1,'done',1,907.0,NULL,500.0,375.0,1.0,'keyboard',16.7);
INSERT INTO "trials" VALUES(5,2,2,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,3,7,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,4,15,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,5,9,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,6,13,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,7,5,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(5,8,10,1,'waiting',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "sqlite_sequence" VALUES('participants',6);
COMMIT;
