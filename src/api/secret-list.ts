import path from 'node:path';
import { showText } from '../clients/references.ts';
import { groupBy, unique } from '../formats/value.ts';
import { type Diagnostic, errorOf, type Staged, staged } from '../host/diagnostic.ts';
import { attempt } from '../host/failure.ts';
import { namesIn } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import { passedOver, scan } from '../inventory/scan.ts';
import { bridgedRemote, secretFilesOf } from '../launch/remote.ts';
import { readSecretFile, type SecretFile, secretNamesIn, secretPath } from '../secrets/file.ts';
import { loginPath, type StoredLogin } from '../secrets/login.ts';
import { redact } from '../secrets/redact.ts';
/** A stored secret, by its name alone. */
export interface ListedSecret {
  server: string;
  name: string;
  kind: 'value' | 'command' | 'login';
  file: string;
  /** The clients whose entries use it. With none, it was left by a server that is gone. */
  clients: string[];
}

export async function listSecrets(context: Context): Promise<Staged<ListedSecret[]>> {
  const { host } = context;
  const inventory = await scan(context);
  const uses = inventory.entries.flatMap((entry) => {
    const { secrets, env } = secretFilesOf(entry.spec);
    const files = secrets.flatMap((id) => attempt(() => secretPath(host, id, entry.project, env)) ?? []);
    return [...files, ...bridgedRemote(entry.spec).map(({ url }) => loginPath(host, showText(url)))].map((file) => ({
      file,
      entry,
    }));
  });
  const users = groupBy(uses, ({ file }) => file);
  const folder = path.dirname(secretPath(host, 'any'));
  const made = namesIn(folder)
    .filter((name) => /^(?!network\.)\w.*\.json$/.test(name))
    .flatMap((name): (ListedSecret | Diagnostic)[] => {
      const file = path.join(folder, name);
      const entries = users.get(file)?.map(({ entry }) => entry) ?? [];
      try {
        const stored = readSecretFile(host, file) as SecretFile & Partial<StoredLogin>;
        const server =
          entries[0]?.name ??
          (stored.login ? redact(stored.login.url) : name.replace(/^(?:moved|project)\.|[.-][\da-f]{10}\.json$/g, ''));
        const common = { server, file, clients: unique(entries.map(({ client }) => client.id)) };
        if (stored.login) return [{ ...common, name: 'login', kind: 'login' }];
        return secretNamesIn(stored).map((key) => ({
          ...common,
          name: key,
          kind: stored.commands?.[key] ? 'command' : 'value',
        }));
      } catch (error) {
        return [errorOf(error)];
      }
    });
  const { value, diagnostics } = staged<ListedSecret>(made);
  return {
    value: value.sort((a, b) => a.server.localeCompare(b.server)),
    diagnostics: [...passedOver(inventory), ...diagnostics],
  };
}
