import { printable } from '../formats/words.ts';
import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { tilde } from '../host/host.ts';
import { exists } from '../host/read.ts';
import type { Database } from './database.ts';
import { databaseFile, withDatabase } from './database.ts';
import { lazyEmbedder } from './embedder.ts';
import { countMemories } from './entries.ts';
import { findEntries } from './find.ts';
import { limits } from './limits.ts';
import { resolveWorkspaceArgument } from './projects.ts';
import type { Listing } from './recent.ts';
import { listMemories } from './recent.ts';
import type { Hit } from './search.ts';
import type { FindOptions, Outcome } from './types.ts';
import type { Workspace } from './workspace.ts';
import { existingFolder, workspaceName } from './workspace.ts';

// `memory list` and `memory search`.

const SHOWN = 20;

export async function show(
  host: Host,
  { workspace: named = '.', tag: tags, kind, limit = SHOWN, cursor }: FindOptions,
  query?: string,
): Promise<Outcome> {
  if ((query?.length ?? 0) > limits.query)
    throw usageFailure(`The query is longer than ${limits.query} characters.`, 'Search for a few words.');
  const key = query === undefined ? 'memories' : 'results';
  if (!exists(databaseFile(host))) return { lines: ['No memory has been stored yet.'], fields: { [key]: [] } };
  return withDatabase(host, async (database) => {
    const workspace = resolveWorkspaceArgument(host, database, named);
    if (workspace.folder) existingFolder(workspace.folder, '--workspace');
    const embedder = lazyEmbedder(host);
    const found: Partial<Listing> & { results?: Hit[]; warning?: string } =
      query === undefined
        ? listMemories(database, workspace, { tags, limit, cursor })
        : await findEntries({ host, database, embedder, signal: host.signal }, workspace, {
            query,
            tags,
            kind,
            limit,
          }).finally(embedder.unload);
    const hits: Hit[] = found.memories ?? found.results ?? [];
    const lines = [
      ...hits.flatMap(hitLines),
      ...(hits.length === 0
        ? [`Nothing was found in ${tilde(host, workspace.project)}.`, ...otherProjects(host, database, workspace)]
        : []),
      ...(found.cursor ? [`For more, add: --cursor ${found.cursor}`] : []),
      ...(found.warning ? [found.warning] : []),
    ];
    return { lines: lines.map((line) => printable(line)), fields: { ...found, workspace: workspaceName(workspace) } };
  });
}

function hitLines({ id, created, tags, personal, path, line, excerpt }: Hit): string[] {
  const about =
    path === undefined ? [created.slice(0, 10), personal ? 'personal' : [], tags.join(', ')] : [`${path}:${line}`];
  return [[id, ...about.flat()].join('  '), `  ${excerpt.replaceAll(/\s+/g, ' ').trim()}`];
}

/** Where the memories are, for a user who has looked in a project that has none. */
function otherProjects(host: Host, database: Database, { project }: Workspace): string[] {
  const sql =
    'SELECT workspace, count(*) AS count FROM entries WHERE path IS NULL GROUP BY workspace ORDER BY count DESC';
  const all = database.all<{ workspace: string; count: number }>(sql);
  if (all.length === 0 || all.some(({ workspace }) => workspace === project)) return [];
  return [
    'Name another project with --workspace:',
    ...all.slice(0, SHOWN).map(({ workspace, count }) => `  ${tilde(host, workspace)}: ${countMemories(count)}`),
  ];
}
