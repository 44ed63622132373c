import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { attempt } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { absolutePath } from '../host/host.ts';
import { exists, folderId, isLink, namesIn, realPath } from '../host/read.ts';
import type { Database, Entry } from './database.ts';
import { addTags, deleteEntry, findSameText, getPagesKey } from './entries.ts';
import type { Workspace } from './workspace.ts';
import { chosenFolder, PERSONAL, sharedDefault, workspaceAround } from './workspace.ts';

// Memories are filed under their project's path, and follow it to a new one.

/**
 * Moves a project's memories to its new path if its folder was renamed. If another folder used to have this path, that
 * folder's memories are moved to its own new path.
 */
export function followRename(database: Database, { project }: Workspace): void {
  const id = path.isAbsolute(project) ? folderId(project) : undefined;
  const known = (): { path: string; folder_id: string }[] =>
    database.all('SELECT * FROM projects WHERE path = ? OR folder_id = ? ORDER BY path != ?1', project, id ?? '');
  if (!id || known().some((row) => row.path === project && row.folder_id === id)) return;
  database.write(() => {
    for (const row of known().filter((each) => folderId(each.path) !== each.folder_id)) {
      const parent = path.dirname(project);
      const isThatFolder = (folder: string): boolean => !isLink(folder) && folderId(folder) === row.folder_id;
      const to =
        row.path === project
          ? namesIn(parent)
              .map((name) => path.join(parent, name))
              .find(isThatFolder)
          : project;
      if (to) moveProject(database, row.path, to);
    }
    recordProject(database, project);
  });
}

export function recordProject(database: Database, project: string): void {
  const id = path.isAbsolute(project) && folderId(project);
  if (id) database.run('INSERT OR REPLACE INTO projects VALUES (?, ?)', project, id);
}

/** Moves one project's memories, indexed files and pages to another, within the caller's transaction. */
export function moveProject(database: Database, from: string, to: string): void {
  const places = path.isAbsolute(to)
    ? [
        [from, to],
        [getPagesKey({ project: from }), getPagesKey({ project: to })],
      ]
    : [];
  for (const [old = '', now = ''] of places) {
    const sql =
      'SELECT id FROM entries WHERE workspace = ? AND part = 0 AND path IN (SELECT path FROM entries WHERE workspace = ?)';
    for (const { id } of database.all<Entry>(sql, old, now)) deleteEntry(database, id);
    renewVectors(database, old);
    // A file's id depends on its folder, and must be free for whatever takes the old path.
    database.run(
      'UPDATE entries SET workspace = ?, id = substr(id, 1, 8) || ? WHERE workspace = ? AND path IS NOT NULL',
      now,
      randomBytes(4).toString('hex'),
      old,
    );
  }
  for (const note of database.all<Entry>('SELECT * FROM entries WHERE workspace = ? AND path IS NULL', from)) {
    const same = findSameText(database, to, note.content);
    if (!same) continue;
    addTags(database, same, JSON.parse(note.tags));
    deleteEntry(database, note.id);
  }
  renewVectors(database, from);
  database.run('UPDATE entries SET workspace = ? WHERE workspace = ? AND path IS NULL', to, from);
  database.run('DELETE FROM projects WHERE path = ?', from);
  recordProject(database, to);
}

/** Running servers cache each workspace's vectors by serial, so rows that move need new serials. */
function renewVectors(database: Database, workspace: string): void {
  database.run(
    'INSERT OR REPLACE INTO vectors (key, vector) SELECT key, vector FROM vectors CROSS JOIN entries USING (key) WHERE workspace = ?',
    workspace,
  );
}

/**
 * Resolves a command's workspace argument: the folder itself if it has memories, even if it has been deleted; otherwise
 * the project that contains it.
 */
export function resolveWorkspaceArgument(host: Host, database: Database, name: string): Workspace {
  if (name === sharedDefault.project || name === PERSONAL) return { project: name };
  const folder = realPath(absolutePath(host, host.cwd, name));
  const filed = database.all('SELECT 1 FROM entries WHERE workspace = ? AND path IS NULL LIMIT 1', folder);
  // A folder that is gone may have been renamed, so its files are neither searched nor dropped from the index.
  if (!exists(folder) && filed.length > 0) return { project: folder };
  const workspace = filed.length > 0 ? { project: folder, folder } : workspaceAround(host, folder);
  // This can fail during an export, which opens the database without migrating it.
  attempt(() => followRename(database, workspace));
  return workspace;
}

/** Like `workspaceNamed`, but for a destination: the folder must exist, so that a typo does not create a workspace. */
export function existingWorkspace(host: Host, database: Database, name: string): string {
  if (name !== sharedDefault.project && name !== PERSONAL)
    chosenFolder(host, absolutePath(host, host.cwd, name), 'workspace');
  return resolveWorkspaceArgument(host, database, name).project;
}
