import type { LogLine } from '../clients/logs.ts';
import { uniqueBy } from '../formats/value.ts';
import { printable, withoutControls } from '../formats/words.ts';
import type { Staged } from '../host/diagnostic.ts';
import { MiB, readLastLines, tryStat } from '../host/read.ts';
import { entryName, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { secretsInEntries } from '../inventory/scan.ts';
import { entriesNamed } from '../inventory/select.ts';
import { createRedactor } from '../pipeline/output.ts';
import { redact } from '../secrets/redact.ts';

/** What one client has logged of a server. */
export interface ClientLog {
  client: string;
  /** `none`: it keeps no such log. `unknown`: mcprig knows of none. */
  log: 'read' | 'none' | 'unknown';
  /** For `none`: how else to see the errors. */
  hint?: string;
  /** Oldest first. */
  errors: (LogLine & { file: string })[];
}

const NEWEST_FILES = 20;
const TAIL_BYTES = MiB;
const LATEST_ERRORS = 5;
/** Lines shown per error. The last ones are kept, because that is where a server says why it stopped. */
const LATEST_LINES = 20;

/** Reads the latest errors from the log of each client that has the server. */
export async function readLogs(context: Context, name: string): Promise<Staged<ClientLog[]>> {
  const { host } = context;
  const { value: entries, diagnostics } = await entriesNamed(context, [name]);
  // A log may predate the stored secrets, so anything that looks like a credential is redacted too.
  const known = createRedactor(host, () => secretsInEntries(entries));
  const clean = (text: string): string =>
    redact(known(withoutControls(text)))
      .trim()
      .split('\n')
      .slice(-LATEST_LINES)
      .map((line) => printable(line, 500))
      .join('\n');

  const value = uniqueBy(entries, ({ client }) => client.id).map(({ client, name: own }): ClientLog => {
    const { id, logs } = client;
    if (typeof logs !== 'object') return { client: id, log: logs ? 'none' : 'unknown', hint: logs, errors: [] };
    const spelled = entryName(client, own);
    const files = logs
      .files(pathsIn(context), spelled)
      .map((file) => ({ file, changed: tryStat(file)?.mtimeMs ?? 0 }))
      .sort((a, b) => a.changed - b.changed)
      .slice(-NEWEST_FILES);
    const all = files.flatMap(({ file }) =>
      readLastLines(file, TAIL_BYTES).flatMap((line) =>
        [logs.read(line, spelled) ?? []].flat().map((each) => ({ ...each, file })),
      ),
    );
    // A server that fails at every start repeats the same error.
    const latest = uniqueBy(all.toReversed(), ({ text }) => text)
      .slice(0, LATEST_ERRORS)
      .toReversed();
    return {
      client: id,
      log: 'read',
      errors: latest.map(({ time, text, file }) => ({ time: time && printable(time, 30), text: clean(text), file })),
    };
  });
  return { value, diagnostics };
}
