import path from 'node:path';
import { isNetworkFile } from '../bridge/network.ts';
import { clients } from '../clients/registry.ts';
import { groupBy, unique } from '../formats/value.ts';
import { type Diagnostic, type Staged, staged, toDiagnostic } from '../host/diagnostic.ts';
import { namesIn } from '../host/read.ts';
import type { Context } from '../inventory/context.ts';
import type { Entry } from '../inventory/scan.ts';
import { scan, scanClients, warnOfUnreadableFiles } from '../inventory/scan.ts';
import { mayLoad } from '../inventory/secret-faults.ts';
import { selectorHere } from '../inventory/select.ts';
import { secretFilePaths } from '../launch/as-client.ts';
import { readSecretIds } from '../launch/remote.ts';
import type { Secrets } from '../secrets/file.ts';
import { readSecretFile, type SecretFile, secretFiles, secretNamesIn, secretsFolder } from '../secrets/file.ts';
import type { StoredLogin } from '../secrets/login.ts';
import { redact } from '../secrets/redact.ts';
/** A stored secret, without its value. */
export interface ListedSecret {
  server: string;
  name: string;
  kind: 'value' | 'command' | 'login';
  file: string;
  /** The clients whose entries use it. With none, it was left by a server that is gone. */
  clients: string[];
  /** The programs or URLs that may receive it. */
  destinations: string[];
}

export async function listSecrets(context: Context): Promise<Staged<ListedSecret[]>> {
  const { host } = context;
  const inventory = await scan(context);
  const uses = inventory.entries.flatMap((entry) => secretFilePaths(host, entry).map((file) => ({ file, entry })));
  const users = groupBy(uses, ({ file }) => file);
  const folder = secretsFolder(host);
  const made = namesIn(folder)
    .filter((name) => /^(?!network\.)\w.*\.json$/.test(name))
    .flatMap((name): (ListedSecret | Diagnostic)[] => {
      const file = path.join(folder, name);
      const entries = users.get(file)?.map(({ entry }) => entry) ?? [];
      try {
        const stored = readSecretFile(host, file) as SecretFile & Partial<StoredLogin>;
        const server = entries[0]?.name ?? serverOfFile(file, stored);
        const common = {
          server,
          file,
          clients: unique(entries.map(({ client }) => client.id)),
          destinations: stored.destinations ?? [],
        };
        const hasOwnClient = stored.login?.registered && stored.values.client_secret;
        if (stored.login)
          return [
            { ...common, name: 'login', kind: 'login' },
            ...(hasOwnClient ? [{ ...common, name: 'client_secret', kind: 'value' as const }] : []),
          ];
        const listed = (secrets: Secrets, clients: string[]): ListedSecret[] =>
          secretNamesIn(secrets).map((key) => ({
            ...common,
            clients,
            name: key,
            kind: secrets.commands?.[key] ? 'command' : 'value',
          }));
        return [...listed(stored, common.clients), ...(stored.unused ? listed(stored.unused, []) : [])];
      } catch (error) {
        return [toDiagnostic(error)];
      }
    });
  const { value, diagnostics } = staged<ListedSecret>(made);
  return {
    value: value.sort((a, b) => a.server.localeCompare(b.server)),
    diagnostics: [...warnOfUnreadableFiles(inventory), ...diagnostics],
  };
}

/** The secret files and logins of a server: those that its entries here load, and those that no entry loads any more. */
export async function secretFilesNamed(
  context: Context,
  server: string,
): Promise<{ files: string[]; entries: Entry[] }> {
  const { host } = context;
  const entries = (await selectorHere(context)).select(server);
  const loaded = entries.filter((entry) => readSecretIds(entry.spec).secrets.every((id) => mayLoad(entry, id)));
  const inUse = new Set((await scanClients(context, clients)).entries.flatMap((entry) => secretFilePaths(host, entry)));
  const names = [server, ...entries.map(({ name }) => name)];
  const left = [...secretFiles(host)].filter(
    ([file, stored]) => !inUse.has(file) && !isNetworkFile(file) && names.includes(serverOfFile(file, stored)),
  );
  return {
    files: unique([...loaded.flatMap((entry) => secretFilePaths(host, entry)), ...left.map(([file]) => file)]),
    entries,
  };
}

function serverOfFile(file: string, { server, login }: SecretFile & Partial<StoredLogin>): string {
  return (
    server ??
    (login ? redact(login.url) : path.basename(file).replace(/^(?:moved|project)\.|[.-][\da-f]{10}\.json$/g, ''))
  );
}
