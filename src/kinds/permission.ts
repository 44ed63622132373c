import type { Allow, Client, Deny } from '../clients/client.ts';
import { unique, valueAt } from '../formats/value.ts';
import { note } from '../host/diagnostic.ts';
import { entryName, forScope, pathsIn } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { approvedTools } from '../manifest/when.ts';
import { serversFor } from '../resolve/resolve.ts';
import type { ResolvedServer } from '../resolve/servers.ts';
import type { Setup } from '../store/state.ts';
import { type Claim, type ClaimInput, countedLabel, type Kind } from './kind.ts';

/** One tool of one server, pre-approved or denied in a client's own list. */
export const permissionKind: Kind = {
  label: countedLabel('permission'),
  serverOf: (name) => name.slice(0, name.lastIndexOf('/')),
  yieldsToUser: true,
  manifestKeys: ['mcpServers'],
  files: ({ allow, files, format = 'json' }, { scope }, at) => [
    { file: forScope(allow?.files, scope, at), format: allow?.format ?? 'json' },
    { file: forScope(files, scope, at), format },
  ],
  describe({ name, path, after }) {
    if (typeof after === 'boolean') return `the tool ${name} is ${after ? 'offered' : 'denied'}`;
    return `the tool ${name} is ${path.includes('deny') ? 'denied' : 'allowed without asking'}`;
  },
  claims(input) {
    const { context, resolved, client } = input;
    const { setup, tracked } = resolved;
    const { allow, deny } = client;
    const hidesTools = serversFor(resolved, client).some(({ settings }) => settings.denyTools ?? settings.onlyTools);
    const denyFile = hidesTools && denyRulesFile(context, client, setup, tracked);
    const denials = deny && denyFile ? ruleClaims(input, deny, denyFile) : [];
    const approved = ({ name, server }: ResolvedServer): string[] => {
      const listed = approvedTools(name, { platform: context.host.platform, setup, client: client.id });
      const allowTools = unique([...listed, ...(server.autoApprove ?? []), ...(server.alwaysAllow ?? [])]);
      return allow?.needsNames && allowTools.includes('*')
        ? unique([
            ...allowTools.filter((tool) => tool !== '*'),
            ...((valueAt(setup.probed, [name, 'tools']) as string[] | undefined) ?? []),
          ])
        : allowTools;
    };
    if (
      !resolved.servers.some((each) => each.allowTools.length > 0 && (approved(each).length > 0 || allow)) ||
      input.earlier.length === 0
    )
      return denials;
    const file =
      allow?.files && !setup.configFile
        ? forScope(allow.files, setup.scope, pathsIn(context, setup.project))
        : undefined;
    if (!allow || (allow.files && !file))
      return [...denials, note('skip', 'unsupported', 'allowTools: it has no allow list here.', client.id)];
    return [...denials, ...toolClaims(input, allow, file, approved)];
  },
};

/** The file for a client's deny rules, if its entries have no key for them and rules can do the job. */
export function denyRulesFile(
  context: Context,
  client: Client,
  { scope, project, configFile }: Pick<Setup, 'scope' | 'project' | 'configFile'>,
  tracked?: Set<string>,
): string | undefined {
  // Other clients read that project file too, and not the rules.
  const isReadByOthers = scope === 'project' && client.projectDialect !== undefined;
  if (!client.deny?.place || client.dialect.denyToolsKey || configFile || isReadByOthers) return undefined;
  const file = forScope(client.deny.files, scope, pathsIn(context, project));
  return file && !tracked?.has(file) ? file : undefined;
}

/** The last rule wins, so the order matters: all tools off, then the only ones on, then the denied ones off. */
function ruleClaims(input: ClaimInput, { place, except }: Deny, file: string): Claim[] {
  const off = { place: place as Allow['place'] };
  const only = except && [
    ...toolClaims(input, off, file, ({ settings }) => settings.onlyTools && ['*']),
    ...toolClaims(input, except, file, ({ settings }) =>
      settings.onlyTools?.filter((tool) => !settings.denyTools?.includes(tool)),
    ),
  ];
  return [...(only ?? []), ...toolClaims(input, off, file, ({ settings }) => settings.denyTools)];
}

/** Without `file`, the list is stored in the server's entry. */
function toolClaims(
  { resolved, client, earlier }: ClaimInput,
  list: Allow,
  file: string | undefined,
  toolsOf: (server: ResolvedServer) => string[] | undefined,
): Claim[] {
  const { setup } = resolved;
  const tools = new Map(serversFor(resolved, client).map((server) => [server.name, toolsOf(server)]));
  return earlier.flatMap((entry) =>
    (tools.get(entry.name) ?? []).map((tool): Claim => {
      const { path, value } = list.place(entryName(client, entry.name), tool);
      return {
        kind: 'permission',
        name: `${entry.name}/${tool}`,
        owner: entry.owner,
        setup,
        place: file ? { file, format: list.format ?? 'json', shared: entry.place.shared } : entry.place,
        path: file ? path : [...entry.path, ...path],
        value,
      };
    }),
  );
}
