import { quotePosix } from '../formats/shell.ts';
import type { Json } from '../formats/value.ts';
import { equal, valueAt } from '../formats/value.ts';
import { type Diagnostic, difference, note, type Staged } from '../host/diagnostic.ts';
import { Failure } from '../host/failure.ts';
import { projectRoot } from '../host/git.ts';
import { tilde } from '../host/host.ts';
import type { Context } from '../inventory/context.ts';
import { may } from '../inventory/permissions.ts';
import { scopes } from '../manifest/schema.ts';
import { secretNames } from '../secrets/literals.ts';
import type { Loaded } from '../sources/load.ts';
import { machineFilePath } from '../sources/machine-file.ts';
import type { SetupChange } from '../store/journal.ts';
import {
  findRivals,
  hasMoreThanServers,
  ownershipFailure,
  serverIn,
  serverNames,
  setupLabel,
  setupsAt,
} from '../store/setups.ts';
import type { Setup } from '../store/state.ts';
import { declareServer } from './declaration.ts';
import { serverDestinations } from './secret-ids.ts';
import type { SetupRequest } from './setup-request.ts';

/** Refuses a server name that another setup owns; with `--force`, returns how those setups give it up. */
export function takeOver(context: Context, setup: Setup): SetupChange[] {
  const { host, state } = context;
  return findRivals(state, setup).map(({ rival, names }) => {
    const rename = `Rename the existing one with \`mcprig edit ${quotePosix(names[0] as string)} --rename NEW\``;
    if (!may(context, 'take-over')) throw ownershipFailure(host, rival, `The server "${names[0]}"`, rename);
    const after = { ...rival, excluded: [...rival.excluded, ...names.map((server) => ({ server }))] };
    const isSpent = serverNames(after).length === 0 && !hasMoreThanServers(rival);
    return { id: rival.id, before: rival, after: isSpent ? undefined : after };
  });
}

/** Adds warnings about how these requests conflict with existing setups, or have settings that are ignored. */
export function withWarnings(
  { host, state }: Context,
  { notices, written }: Loaded,
  requests: SetupRequest[],
): Staged<SetupRequest[]> {
  const diagnostics = requests.flatMap(({ setup, before }) => {
    const { source, scope, manifest } = setup;
    const warnings: Diagnostic[] = [];
    if (before?.source && source && before.source !== source)
      warnings.push(
        note(
          'warn',
          'source-changed',
          `This replaces the manifest "${setup.name}", which came from ${tilde(host, before.source)}.`,
        ),
      );
    const left = scopes
      .flatMap((other) =>
        other === scope || !source
          ? []
          : setupsAt(state, { ...setup, scope: other, project: setup.project ?? projectRoot(host, host.cwd) }),
      )
      .find((other) => other.source === source && other.manifest.scope !== manifest.scope);
    if (left) {
      const command = `mcprig remove ${quotePosix(left.name ?? (left.source as string))} --scope ${left.scope}`;
      warnings.push(
        note(
          'warn',
          'other-scope',
          `This manifest is still set up at ${left.scope} scope too. To remove it there, run: ${command}`,
        ),
      );
    }
    const varying = Object.entries(written.mcpServers ?? {}).flatMap(([name, { platforms }]) =>
      platforms ? [name] : [],
    );
    if (scope === 'project' && varying.length > 0) {
      const message = `The shared files are the same on every platform, so "platforms" of ${varying.join(', ')} is not applied. For that, use --scope local.`;
      const isIgnoredHere = varying.some(
        (name) => valueAt(written.mcpServers as Json, [name, 'platforms', host.platform]) !== undefined,
      );
      warnings.push(isIgnoredHere ? difference('setting-dropped', message) : note('warn', 'setting-dropped', message));
    }
    return warnings;
  });
  return {
    value: requests,
    diagnostics: [...notices, ...requests.flatMap((request) => request.diagnostics), ...diagnostics],
  };
}

/** An export also lists other setups' servers. Those stay with their owners and are not treated as conflicts. */
export function alreadyServed(context: Context, setup: Setup, name: string): Diagnostic | undefined {
  const { host, state } = context;
  const owner = findRivals(state, setup).find(({ names }) => names.includes(name))?.rival;
  if (!owner || may(context, 'take-over') || !startsTheSame(context, owner, setup, name)) return undefined;
  const where = owner.declared ? tilde(host, machineFilePath(host)) : `"${setupLabel(host, owner)}"`;
  return note('info', 'already-served', `${name} is set up already by ${where}, which chooses its own clients.`);
}

/** Excludes the servers that other setups already provide identically, as when the user applies their own export. */
export function withoutServed(context: Context, request: SetupRequest): Staged<SetupRequest> {
  const { setup } = request;
  const served = (setup.scope === 'user' && !setup.manifest.name ? serverNames(setup) : []).flatMap((server) => {
    const told = alreadyServed(context, setup, server);
    return told ? [{ server, told }] : [];
  });
  if (served.length === 0) return { value: request, diagnostics: [] };
  const excluded = [...setup.excluded, ...served.map(({ server }) => ({ server }))];
  return { value: { ...request, setup: { ...setup, excluded } }, diagnostics: served.map(({ told }) => told) };
}

/** An export includes the rules of this machine's setups. Drops them so that they are not written twice. */
export function withoutExportedRules({ state }: Context, setup: Setup): Setup {
  const { id, manifest, rules = '', source, scope } = setup;
  const isExport =
    !manifest.name && (!source || (scope === 'user' && valueAt(manifest.rules as Json, ['text']) !== undefined));
  const isRepeated =
    isExport &&
    state.setups.some((other) => other.id !== id && other.rules?.trim() && rules.includes(other.rules.trim()));
  return isRepeated ? { ...setup, rules: undefined, clientRules: undefined } : setup;
}

/** Publishers often share a server name. Another publisher's server must not replace this one and get its secrets. */
export function refuseOtherPublisher(context: Context, { record }: Loaded, before: Setup | undefined): void {
  if (!record || !before || before.record?.name === record.name || may(context, 'take-over')) return;
  const hasSecrets = Object.values(before.manifest.mcpServers ?? {}).some((server) => secretNames(server).length > 0);
  if (!before.record && !hasSecrets) return;
  throw new Failure(
    'name-taken',
    `There is a server "${before.name}" already${before.record ? `, from ${before.record.name}` : ''}.`,
    'Give the new server another name with --name, or replace the existing one with --force.',
  );
}

/** Whether two setups start the same server under this name, with the same arguments and variables. */
export function startsTheSame(context: Context, a: Setup, b: Setup, name: string): boolean {
  const [x, y] = [a, b].map((setup) => {
    const server = serverIn(setup.manifest, name);
    const { url, args, env, headers, cwd, envFile } =
      (server && serverIn(declareServer(context.host, setup, name), name)) ?? {};
    return server && [url, args, env, headers, cwd, envFile, serverDestinations(context, setup, server)];
  });
  return x !== undefined && equal(x, y);
}
