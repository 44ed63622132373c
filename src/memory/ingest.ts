import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import type { Database } from './database.ts';
import { getPagesKey } from './entries.ts';
import { putFile } from './files.ts';
import { fetchPage, pageUrl } from './page.ts';
import { preferencesIn } from './preferences.ts';
import type { Workspace } from './workspace.ts';

export interface Ingested {
  id: string;
  path: string;
  source: string;
  characters: number;
}

/** Stores a page as an indexed file whose path is its address. */
export async function ingestUrl(
  { host, database, signal }: { host: Host; database: Database; signal: AbortSignal },
  workspace: Workspace,
  given: string,
): Promise<Ingested> {
  const preferences = preferencesIn(database);
  // It may have been switched off since the client listed the tools.
  if (preferences['ingest-url'] !== 'on') {
    throw new Failure(
      'memory',
      'ingest_url is switched off.',
      'The user can run: mcprig memory settings ingest-url on',
    );
  }
  const url = pageUrl(given);
  const { source, text } = await fetchPage(host, url, { allowed: preferences['allow-private'], signal });
  const { id } = database.write(() => putFile(database, getPagesKey(workspace), url.href, text));
  return { id, path: url.href, source, characters: text.length };
}
