import path from 'node:path';
import { quotePosix } from '../formats/shell.ts';
import { mapValues, unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import type { Host } from '../host/host.ts';
import { absolutePath } from '../host/host.ts';
import { entryName } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import { may } from '../inventory/permissions.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { entriesNamed, selectorOver } from '../inventory/select.ts';
import { launchIn } from '../kinds/server-entry.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { findDestination, readDelivery } from '../launch/remote.ts';
import { isPath } from '../launch/resolve.ts';
import { isWebAddress, validateManifest } from '../manifest/parse.ts';
import type { Operation } from '../pipeline/operation.ts';
import { isOwnScript } from '../resolve/servers.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { redact } from '../secrets/redact.ts';
import { serverFor } from '../sources/overrides.ts';
import { absoluteIfRelative, withTypedPaths } from '../sources/typed-paths.ts';
import { tryReadJournal } from '../store/journal.ts';
import { serverIn } from '../store/setups.ts';
import type { Action } from '../store/step.ts';
import { manifestFile } from '../transform/manifest.ts';
import { transformServers } from '../transform/servers.ts';
import type { Transform } from '../transform/transform.ts';
export type Edits = Required<Pick<Transform, 'env' | 'unset'>> & Pick<Transform, 'rename' | 'launch' | 'tools'>;

/** Changes one server's launch, variables, tools or name in every client, and in its manifest if it has one. All else stays. */
export async function editOperation(context: Context, name: string, typed: Edits): Promise<Operation> {
  const { value: entries, diagnostics } = await entriesNamed(context, [name]);
  // A team's files and manifest keep paths relative to their project.
  const isPortable = entries.some(({ scope, setup }) => scope === 'project' || setup?.origin);
  const transform = isPortable ? typed : withFullPaths(context.host, typed);
  await refuseImpossible(context, entries, transform);
  const known = entries.find(({ setup }) => setup)?.name ?? name;
  const { value: desired, diagnostics: notes } = await transformServers(context, [{ name: known, entries, transform }]);
  return { label: `edit ${name}`, desired, notes: [...diagnostics, ...notes] };
}

/** Makes typed paths absolute, because a client does not start the server in the user's current folder. */
function withFullPaths(host: Host, edits: Edits): Edits {
  const env = mapValues(edits.env, (value) => absoluteIfRelative(host, value));
  if (!edits.launch || 'url' in edits.launch) return { ...edits, env };
  const [command = '', ...typed] = edits.launch.argv;
  const args = withTypedPaths(host, command, typed).map((arg, at) =>
    isOwnScript({ scope: 'user', folder: host.cwd }, { args: typed }, at)
      ? path.resolve(host.cwd, typed[at] as string)
      : arg.replaceAll('${manifestDir}', () => host.cwd),
  );
  return {
    ...edits,
    env,
    launch: { argv: [isPath(command) ? absolutePath(host, host.cwd, command) : command, ...args] },
  };
}

async function refuseImpossible(
  context: Context,
  entries: Entry[],
  { env, unset, rename, launch, tools }: Edits,
): Promise<void> {
  const { name } = entries[0] as Entry;
  const keys = [...Object.keys(env), ...unset];
  if (keys.length === 0 && (rename ?? launch ?? tools) === undefined)
    throw usageFailure('There is nothing to change.', 'See: mcprig edit --help');
  const url = launch && 'url' in launch ? launch.url : undefined;
  if (url !== undefined && (!isWebAddress(url) || (isPlaceholder(url) && !may(context, 'literal-text'))))
    throw usageFailure(
      `${redact(url)} is not the address of a server.`,
      'It must start with http:// or https://, and hold no placeholder.',
    );
  const badTool = [...(tools?.deny ?? []), ...(tools?.only ?? [])].find(
    (tool) =>
      !/^(?!\s)[^*?\p{Cc}]+$/u.test(tool) ||
      /,\s/.test(tool) ||
      (tools?.deny.includes(tool) && tools.only.includes(tool)),
  );
  if (badTool !== undefined)
    throw usageFailure(
      `"${badTool}" is not a single tool name, or is both denied and offered.`,
      'Name each tool once and in full; few clients support wildcards.',
    );
  const both = unset.find((key) => Object.hasOwn(env, key));
  if (both) throw usageFailure(`${both} is named by both --env and --unset.`, 'Leave one of them out.');
  validateManifest({ mcpServers: { [rename ?? name]: { command: '-', env } } }, () => 'mcprig edit');
  const placeholder = Object.keys(env).find(
    (key) => isPlaceholder(env[key] as string, key) && !may(context, 'literal-text'),
  );
  if (placeholder)
    throw usageFailure(
      `The value of ${placeholder} looks like a placeholder.`,
      'Give the real value. To use this text anyway, add --force.',
    );
  if (keys.length > 0 && (launch ? url !== undefined : entries.some(({ spec }) => !spec || readDelivery(spec))))
    throw usageFailure(
      `"${name}" is a remote server, and has no variables.`,
      `To replace its key, run: mcprig secret set ${quotePosix(name)} KEY`,
    );
  const known = unique(entries.flatMap((entry) => listVariables(context, entry)));
  const absent = unset.find((key) => !known.includes(key));
  if (absent)
    throw usageFailure(
      `"${name}" has no variable ${absent}.`,
      known.length > 0 ? `It has: ${known.join(', ')}.` : 'It has none.',
    );
  if (rename === undefined) return;
  const others = (await scan(context)).entries.filter(
    (entry) => isVisibleHere(context, entry) && !entries.includes(entry),
  );
  const taken = selectorOver(others.filter((other) => !isRenamedAlready(context, entries, other))).takenBy(
    rename,
    entries.map(({ client }) => client),
  );
  if (taken)
    throw usageFailure(
      `${taken.client.name} has a server "${taken.name}" already.`,
      'Choose another name.',
      'name-taken',
    );
  const isDisabled = ({ setup, name: own, client }: Entry): boolean | undefined =>
    serverFor(serverIn(setup?.manifest, own) ?? {}, client.id)?.disabled;
  if (entries.some((entry) => entry.parked ?? isDisabled(entry)))
    throw usageFailure(`"${name}" is switched off.`, `First run: mcprig enable ${quotePosix(name)}`, 'switched-off');
  const fixed = entries.find(({ setup }) => setup?.source !== undefined && !manifestFile(setup))?.setup;
  if (fixed)
    throw usageFailure(
      `"${name}" cannot be renamed, because its name comes from ${fixed.source}.`,
      'Save that manifest as a local file, then run `mcprig setup` on that file.',
      'unsupported',
    );
}

/** Whether `other` is this same server in another client, left by a rename that failed for some clients. */
function isRenamedAlready(context: Context, entries: Entry[], other: Entry): boolean {
  if (entries.some(({ client, scope }) => client === other.client && scope === other.scope)) return false;
  return entries.some((entry) =>
    entry.setup
      ? entry.setup.id === other.setup?.id && !serverIn(entry.setup.manifest, entry.name)
      : entry.spec &&
        other.spec &&
        findDestination(entry.spec, entry.project) === findDestination(other.spec, other.project) &&
        wasRenamed(context, entry.name, other),
  );
}

/** Whether a run in the undo history removed `name` from this entry's file and added this entry. */
function wasRenamed({ host, state }: Context, name: string, { at, client, name: renamed }: Entry): boolean {
  return state.history.some(({ id }) => {
    const steps = (tryReadJournal(host, state, id)?.steps ?? []).filter(
      ({ step }) => step.kind === 'server' && step.place.file === at.place.file,
    );
    const has = (action: Action, own: string): boolean =>
      steps.some(({ step }) => step.action === action && entryName(client, step.name) === entryName(client, own));
    return has('remove', name) && has('add', renamed);
  });
}

function listVariables(context: Context, entry: Entry): string[] {
  const launch = launchIn(entry, entry.value);
  const { values, templates } = readStoredSecrets(context, entry);
  return [
    ...Object.keys({ ...(launch && decodeLaunch(launch).env), ...values, ...templates }),
    ...(entry.spec?.passEnv ?? []),
  ];
}
