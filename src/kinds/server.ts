import type { Dialect } from '../clients/dialect.ts';
import { readEntry } from '../clients/read-entry.ts';
import { hasReference } from '../clients/references.ts';
import type { Launch, ServerSpec } from '../clients/spec.ts';
import { writeEntry } from '../clients/write-entry.ts';
import { read } from '../formats/path.ts';
import { equal, groupBy, isEmpty, isMap, type Json, type JsonMap, unique } from '../formats/value.ts';
import { type Diagnostic, note } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { containerIn, entryName, entryPath, type ServerFile, serverFile } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { fileFailure } from '../inventory/files.ts';
import type { Entry } from '../inventory/scan.ts';
import { plainVariables } from '../inventory/secret-faults.ts';
import { decodeLaunch, encodeLaunch, withInterpreter } from '../launch/encode.ts';
import type { Resolved } from '../resolve/resolve.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import { MOVED_PREFIX } from '../secrets/file.ts';
import { isExcluded } from '../store/setups.ts';
import type { Claim, Kind } from './kind.ts';
import { clientKeys } from './merge.ts';

/** A server's entry in a client's file. */
export const serverKind: Kind = {
  label: (names) => unique(names).join(', '),
  serverOf: (name) => name,
  exclusive: true,
  clientKeys: (client) => [...clientKeys, ...(client.dialect.addsKeys ?? [])],
  // Clients add and drop an entry's empty `args`, `env` and the like as they please.
  same: (a, b) => (isMap(a) && isMap(b) ? equal(withoutEmpties(a), withoutEmpties(b)) : equal(a, b)),
  async claims({ context, resolved, client }) {
    const { setup } = resolved;
    const servers = resolved.servers.filter(({ name }) => !isExcluded(setup, name, client.id));
    if (servers.length === 0) return [];
    const at = serverFile(context, client, setup) as ServerFile;
    const { document } = await context.open(at.place);
    try {
      const container = containerIn(document, client, at.prefix);
      const twins = [...groupBy(servers, ({ name }) => entryName(client, name)).values()].find(
        (group) => group.length > 1,
      );
      if (twins)
        throw new Failure(
          'invalid-name',
          `${client.name} cannot tell "${twins[0]?.name}" from "${twins[1]?.name}".`,
          'Rename one of them.',
        );
      return servers.flatMap((server) => {
        const path = entryPath(client, container, entryName(client, server.name));
        return serverClaim(context, resolved, server, { client, at, path, value: read(document, path) });
      });
    } catch (error) {
      throw fileFailure(context.host, at.place, error);
    }
  },
};

/** Where an entry stands or would stand, and what stands there now. */
type Slot = Pick<Entry, 'client' | 'at' | 'path'> & { value: Json | undefined };

/** The claim on a server's entry in one client, if it can have one, and what there is to say about it. */
export function serverClaim(
  context: Context,
  resolved: Pick<Resolved, 'setup' | 'self'>,
  server: ResolvedServer,
  slot: Slot,
): (Claim | Diagnostic)[] {
  const { setup, self } = resolved;
  const { client, at, path, value: found } = slot;
  const { name } = server;
  const isRenamed = entryName(client, name) !== name;

  const existing = readEntry(at.dialect, found)?.launch;
  const spec = specFor(context.host, resolved, server, { dialect: at.dialect, existing });
  const { fields, misfits } = writeEntry(at.dialect, name, spec, found);
  const diagnostics = misfits.map(({ reason }) =>
    fields
      ? note(
          'info',
          'setting-dropped',
          `${name}: ${reason.replace(/^it /, 'this client ')}, so that is left out.`,
          client.id,
        )
      : note('skip', 'unsupported', `${name}: ${reason}.`, client.id),
  );
  if (!fields) return diagnostics;

  if (isRenamed)
    diagnostics.push(
      note(
        'info',
        'renamed',
        `It does not accept the name "${name}", so it has that server as "${entryName(client, name)}".`,
        client.id,
      ),
    );
  const exposed = plainVariables(existing).filter((key) => server.secretNames.includes(key));
  if (exposed.length > 0) {
    const message = `${name}: an entry still holds its old plain-text ${exposed.join(', ')}. To move that out, see: mcprig migrate status`;
    diagnostics.push(note('warn', 'plain-secret', message));
  }
  const claim: Claim = {
    kind: 'server',
    name,
    owner: { setup: setup.id, client: client.id },
    setup,
    place: at.place,
    path,
    value: fields.value,
    fields,
    scaffold: client.scaffold,
    dialect: at.dialect,
    viaCli: setup.configFile || isRenamed ? undefined : { scope: setup.scope, project: setup.project },
    usesSelf: spec.launch.transport === 'stdio' && spec.launch.command === self.command,
  };
  return [claim, ...diagnostics];
}

/** What a client must be told in order to reach the server. `existing` is the launch of the entry that it has now. */
export function specFor(
  host: Host,
  { setup, self }: Pick<Resolved, 'setup' | 'self'>,
  server: ResolvedServer,
  { dialect, existing }: { dialect: Dialect; existing?: Launch },
): ServerSpec {
  const portable = setup.scope === 'project';
  if ('remote' in server) {
    // A token that the user keeps in this entry works; a reference to a variable might not.
    const { remote } = server;
    const kept = existing?.transport !== 'stdio' && existing?.url === remote.url && !portable ? existing.headers : {};
    const isKept = (header: string, text: string): boolean =>
      hasReference(text) && kept[header] !== undefined && !hasReference(kept[header]);
    const headers = Object.entries(remote.headers).filter(([header, text]) => !isKept(header, text));
    return { ...server.settings, launch: { ...remote, headers: Object.fromEntries(headers) } };
  }
  const current = existing?.transport === 'stdio' ? decodeLaunch(existing) : undefined;
  const moved = portable ? [] : (current?.secrets.filter((id) => id.startsWith(MOVED_PREFIX)) ?? []);
  const process = withInterpreter(
    { ...server.process, secrets: [...moved, ...server.process.secrets] },
    server.launcher,
    current?.env.PATH,
  );
  return { ...server.settings, launch: encodeLaunch(host, process, { dialect, portable, self }) };
}

export function withoutEmpties(entry: JsonMap): JsonMap {
  return Object.fromEntries(Object.entries(entry).filter(([, value]) => !isEmpty(value)));
}
