import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { withDatabase } from './database.ts';
import { countMemories } from './entries.ts';
import { existingWorkspace, moveProject, resolveWorkspaceArgument } from './projects.ts';
import type { Dialogue, Outcome } from './types.ts';

/** `memory move`: for a project that moved to another disk or machine, so that the move cannot be detected. */
export function move(host: Host, dialogue: Dialogue, source: string, target: string): Promise<Outcome | undefined> {
  return withDatabase(host, async (database) => {
    const to = existingWorkspace(host, database, target);
    const from = resolveWorkspaceArgument(host, database, source).project;
    const sql = 'SELECT count(*) AS count FROM entries WHERE workspace = ? AND path IS NULL';
    const moved = database.all<{ count: number }>(sql, from)[0]?.count ?? 0;
    const [shown, shownTo] = [tilde(host, from), tilde(host, to)];
    if (from === to)
      throw usageFailure(
        `${source} and ${target} are both in ${shown}.`,
        'Name two projects. To see what is there, run: mcprig memory list',
      );
    if (moved === 0)
      throw usageFailure(
        `No memories are stored for ${shown}.`,
        'Give the old path of the project, as `mcprig memory export` shows it.',
      );
    if (
      !(await dialogue.agree([
        `Move ${countMemories(moved)} from ${shown} to ${shownTo}, keeping any that are already there.`,
      ]))
    )
      return undefined;
    database.write(() => moveProject(database, from, to));
    return { lines: [`Moved ${countMemories(moved)}.`], fields: { moved, from, to } };
  });
}
