import { asFailure, Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Database } from './database.ts';
import type { Embedder } from './embedder.ts';
import { refreshIndex } from './files.ts';
import { preferencesIn } from './preferences.ts';
import type { Hit, Query } from './search.ts';
import { search } from './search.ts';
import type { Workspace } from './workspace.ts';

/** The search behind both the tool and the command. Refreshes the index, and uses the model too if it is installed. */
export async function findEntries(
  { host, database, embedder, signal }: { host: Host; database: Database; embedder: Embedder; signal: AbortSignal },
  workspace: Workspace,
  query: Query,
): Promise<{ results: Hit[]; warning?: string }> {
  const vector = preferencesIn(database).model ? await embedder.embed(query.query).catch(asFailure) : undefined;
  if (query.kind !== 'notes') await refreshIndex({ host, database, signal }, workspace);
  signal.throwIfAborted();
  if (!(vector instanceof Failure)) return { results: search(database, workspace, query, vector) };
  return {
    results: search(database, workspace, query),
    warning: `Searched by keyword only. ${vector.message} ${vector.fix}`,
  };
}
