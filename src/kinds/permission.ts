import { note } from '../host/diagnostic.ts';
import { entryName, forScope, pathsIn } from '../inventory/config-files.ts';
import { type Claim, countedLabel, type Kind } from './kind.ts';

/** One tool of one server, pre-approved in a client's own list. */
export const permissionKind: Kind = {
  label: countedLabel('permission'),
  serverOf: (name) => name.slice(0, name.lastIndexOf('/')),
  yieldsToUser: true,
  claims({ context, resolved: { setup, servers }, client, earlier }) {
    const allowed = new Map(servers.map(({ name, allowTools }) => [name, allowTools]));
    const entries = earlier.filter(({ name }) => allowed.get(name)?.length);
    if (entries.length === 0) return [];
    const { allow } = client;
    const file =
      allow?.files && !setup.configFile
        ? forScope(allow.files, setup.scope, pathsIn(context, setup.project))
        : undefined;
    if (!allow || (allow.files && !file))
      return [note('skip', 'unsupported', 'allowTools: it has no such list here.', client.id)];
    return entries.flatMap((entry) =>
      (allowed.get(entry.name) ?? []).map((tool): Claim => {
        const { path, value } = allow.place(entryName(client, entry.name), tool);
        return {
          kind: 'permission',
          name: `${entry.name}/${tool}`,
          owner: entry.owner,
          setup,
          place: file ? { file, format: allow.format ?? 'json', shared: entry.place.shared } : entry.place,
          path: file ? path : [...entry.path, ...path],
          value,
        };
      }),
    );
  },
};
