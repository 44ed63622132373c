// A row of `entries` is a memory, or with a path one chunk of an indexed file; a file's chunks share its id.
// `terms` holds the output of `extractTerms`, so a change to that function needs a new version too.
const entries = `
  CREATE TABLE entries (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    part INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    path TEXT,
    line INTEGER,
    created TEXT NOT NULL,
    tags TEXT NOT NULL,
    content TEXT NOT NULL,
    UNIQUE (id, part)
  ) STRICT;
  CREATE INDEX files ON entries (workspace, path, part) WHERE path IS NOT NULL;
  CREATE VIRTUAL TABLE terms USING fts5(body, labels, content='', contentless_delete=1, tokenize='porter ascii');
`;

// Settings, vectors and jobs. A file of version 1 may have these tables already.
const features = `
  CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS vectors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE,
    vector BLOB NOT NULL
  ) STRICT;
  CREATE TABLE IF NOT EXISTS unembedded (key INTEGER PRIMARY KEY) STRICT;
  CREATE TABLE IF NOT EXISTS retagged (key INTEGER PRIMARY KEY, tags TEXT NOT NULL) STRICT;
  CREATE TABLE IF NOT EXISTS jobs (
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    folder TEXT,
    path TEXT,
    state TEXT NOT NULL DEFAULT 'queued',
    done INTEGER NOT NULL DEFAULT 0,
    total INTEGER,
    result TEXT,
    error TEXT,
    created TEXT NOT NULL,
    finished TEXT
  ) STRICT;
  CREATE INDEX IF NOT EXISTS open_jobs ON jobs (kind) WHERE finished IS NULL;
  CREATE TRIGGER IF NOT EXISTS entry_added AFTER INSERT ON entries WHEN EXISTS (SELECT 1 FROM settings WHERE name = 'model') BEGIN
    INSERT INTO unembedded VALUES (new.key);
  END;
  CREATE TRIGGER IF NOT EXISTS entry_deleted AFTER DELETE ON entries BEGIN
    DELETE FROM vectors WHERE key = old.key;
    DELETE FROM unembedded WHERE key = old.key;
    DELETE FROM retagged WHERE key = old.key;
  END;
`;

// `projects` is used to detect renamed folders, and `stamps` to detect indexed files that have changed.
const upkeep = `
  CREATE INDEX recent ON entries (workspace, created) WHERE path IS NULL;
  CREATE INDEX same_text ON entries (workspace, substr(content, 1, 32), substr(content, -32)) WHERE path IS NULL;
  CREATE TABLE projects (path TEXT PRIMARY KEY, folder_id TEXT NOT NULL) STRICT;
  CREATE TABLE stamps (key INTEGER PRIMARY KEY, stamp TEXT NOT NULL) STRICT;
  CREATE TRIGGER file_deleted AFTER DELETE ON entries WHEN old.path IS NOT NULL BEGIN
    DELETE FROM stamps WHERE key = old.key;
  END;
  INSERT OR IGNORE INTO projects SELECT workspace, folder_id(workspace) FROM (SELECT DISTINCT workspace FROM entries);
`;

/** The statements at position N take a file from version N to the next. */
export const migrations: string[] = [entries, features, upkeep];

export const SCHEMA_VERSION: number = migrations.length;
