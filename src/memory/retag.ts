import type { Host } from '../host/host.ts';
import type { Entry } from './database.ts';
import { type Database, withDatabase } from './database.ts';
import { countMemories, setTags } from './entries.ts';
import { savedPreferences } from './preferences.ts';
import { resolveWorkspaceArgument } from './projects.ts';
import { askForTags, resolveProvider } from './tagger.ts';
import type { Dialogue, Outcome, RetagOptions } from './types.ts';

/** Adds a provider's tags to memories. All answers are committed together, so a failure changes nothing. */
export function retag(
  host: Host,
  dialogue: Dialogue,
  { workspace, again, limit }: RetagOptions,
): Promise<Outcome | undefined> {
  return withDatabase(host, async (database) => {
    const provider = resolveProvider(host, savedPreferences(host, database));
    const memories = database.all<Entry>(
      `SELECT id, content FROM entries WHERE path IS NULL AND workspace = coalesce(?, workspace)
        AND (? OR key NOT IN (SELECT key FROM retagged)) ORDER BY key LIMIT ?`,
      ...[
        workspace === undefined ? null : resolveWorkspaceArgument(host, database, workspace).project,
        Number(again ?? false),
        limit ?? -1,
      ],
    );
    if (memories.length === 0) return { lines: ['No memory is waiting for tags.'], fields: { retagged: 0 } };
    const plan = `Send the text of ${countMemories(memories.length)} to ${provider.model} at ${provider.url}, and add the tags that it gives.`;
    if (!(await dialogue.agree([plan]))) return undefined;

    const answers = new Map<string, string[]>();
    for (const { id, content } of memories) {
      answers.set(id, await askForTags(host, provider, content));
      dialogue.progress(answers.size, memories.length);
    }
    const retagged = database.write(() => [...answers].filter(([id, tags]) => putTags(database, id, tags)).length);
    return { lines: [`Retagged ${countMemories(retagged)}.`], fields: { retagged } };
  });
}

/** Replaces only the tags that an earlier retag added. False if the memory was forgotten meanwhile. */
function putTags(database: Database, id: string, suggested: string[]): boolean {
  const sql = 'SELECT entries.*, retagged.tags AS earlier FROM entries LEFT JOIN retagged USING (key) WHERE id = ?';
  const [entry] = database.all<Entry & { earlier: string | null }>(sql, id);
  if (!entry) return false;
  const earlier: string[] = JSON.parse(entry.earlier ?? '[]');
  const kept = (JSON.parse(entry.tags) as string[]).filter((tag) => !earlier.includes(tag));
  const added = suggested.filter((tag) => !kept.some((own) => own.toLowerCase() === tag));
  setTags(database, entry, [...kept, ...added]);
  database.run('INSERT OR REPLACE INTO retagged VALUES (?, ?)', entry.key, JSON.stringify(added));
  return true;
}
