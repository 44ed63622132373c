import type { Database } from './database.ts';

// The tables of the opt-in features. They leave the schema's version at 1, because a running mcprig 0.1.0 stops writing
// at any other. The triggers live in the file, so they also keep these tables true to what such a server does.
const schema = `
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
  CREATE TABLE vectors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE,
    vector BLOB NOT NULL
  ) STRICT;
  CREATE TABLE unembedded (key INTEGER PRIMARY KEY) STRICT;
  CREATE TABLE retagged (key INTEGER PRIMARY KEY, tags TEXT NOT NULL) STRICT;
  CREATE TABLE jobs (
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
  CREATE INDEX open_jobs ON jobs (kind) WHERE finished IS NULL;
  CREATE TRIGGER entry_added AFTER INSERT ON entries WHEN EXISTS (SELECT 1 FROM settings WHERE name = 'model') BEGIN
    INSERT INTO unembedded VALUES (new.key);
  END;
  CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN
    DELETE FROM vectors WHERE key = old.key;
    DELETE FROM unembedded WHERE key = old.key;
    DELETE FROM retagged WHERE key = old.key;
  END;
`;

/** Whether any opt-in feature has been used. Until then the file is exactly as 0.1.0 makes it. */
export function hasAdditions(database: Pick<Database, 'all'>): boolean {
  return database.all("SELECT 1 FROM sqlite_schema WHERE name = 'settings'").length > 0;
}

/** A transaction that may use the added tables. */
export function writeAdditions<Result>(database: Database, change: () => Result): Result {
  return database.write(() => {
    if (!hasAdditions(database)) database.open().exec(schema);
    return change();
  });
}
