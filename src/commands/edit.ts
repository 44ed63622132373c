import { quotePosix } from '../formats/shell.ts';
import { mapValues, unique } from '../formats/value.ts';
import { usageFailure } from '../host/failure.ts';
import { entryName } from '../inventory/config-files.ts';
import type { Context } from '../inventory/context.ts';
import { readStoredSecrets } from '../inventory/fingerprint.ts';
import { may } from '../inventory/permissions.ts';
import { type Entry, isVisibleHere, scan } from '../inventory/scan.ts';
import { entriesNamed, selectorOver } from '../inventory/select.ts';
import { launchIn } from '../kinds/server-entry.ts';
import { decodeLaunch } from '../launch/encode.ts';
import { findDestination, readDelivery } from '../launch/remote.ts';
import { validateManifest } from '../manifest/parse.ts';
import type { Operation } from '../pipeline/operation.ts';
import { isPlaceholder } from '../secrets/placeholders.ts';
import { absoluteIfRelative } from '../sources/typed-paths.ts';
import { survivingJournal } from '../store/journal.ts';
import { serverIn } from '../store/setups.ts';
import type { Action } from '../store/step.ts';
import { manifestFile } from '../transform/manifest.ts';
import { transformServers } from '../transform/servers.ts';
import type { Transform } from '../transform/transform.ts';
export type Edits = Required<Pick<Transform, 'env' | 'unset'>> & Pick<Transform, 'rename'>;

/** Changes one server's variables or name in every client, and in its manifest if it has one. All else stays. */
export async function editOperation(context: Context, name: string, typed: Edits): Promise<Operation> {
  const { value: entries, diagnostics } = await entriesNamed(context, [name]);
  // A team's files and manifest keep a relative path, which starts at their project.
  const isPortable = entries.some(({ scope, setup }) => scope === 'project' || setup?.origin);
  const transform = isPortable
    ? typed
    : { ...typed, env: mapValues(typed.env, (value) => absoluteIfRelative(context.host, value)) };
  await refuseImpossible(context, entries, transform);
  const known = entries.find(({ setup }) => setup)?.name ?? name;
  const { value: desired, diagnostics: notes } = await transformServers(context, [{ name: known, entries, transform }]);
  return { label: `edit ${name}`, desired, notes: [...diagnostics, ...notes] };
}

async function refuseImpossible(context: Context, entries: Entry[], { env, unset, rename }: Edits): Promise<void> {
  const { name } = entries[0] as Entry;
  const keys = [...Object.keys(env), ...unset];
  if (keys.length === 0 && rename === undefined)
    throw usageFailure('There is nothing to change.', 'Give --env, --unset or --rename.');
  const both = unset.find((key) => Object.hasOwn(env, key));
  if (both) throw usageFailure(`${both} is named by both --env and --unset.`, 'Leave one of them out.');
  validateManifest({ mcpServers: { [rename ?? name]: { command: '-', env } } }, () => 'mcprig edit');
  const placeholder = Object.keys(env).find(
    (key) => isPlaceholder(env[key] as string, key) && !may(context, 'literal-text'),
  );
  if (placeholder)
    throw usageFailure(
      `The value of ${placeholder} looks like a placeholder.`,
      'Give the real value. If it is meant so, add --force.',
    );
  if (keys.length > 0 && entries.some(({ spec }) => !spec || readDelivery(spec)))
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
  if (entries.some(({ parked }) => parked))
    throw usageFailure(`"${name}" is switched off.`, `First run: mcprig enable ${quotePosix(name)}`, 'switched-off');
  const fixed = entries.find(({ setup }) => setup?.source !== undefined && !manifestFile(setup))?.setup;
  if (fixed)
    throw usageFailure(
      `"${name}" has its name from ${fixed.source}.`,
      'Save that manifest as a file, and set that up.',
      'unsupported',
    );
}

/** Whether an entry is this same server in another client, as a rename leaves it that failed for some clients. */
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

/** Whether a run that `undo` still knows took an entry of this name out of that entry's file, and added that one. */
function wasRenamed({ host, state }: Context, name: string, { at, client, name: renamed }: Entry): boolean {
  return state.history.some(({ id }) => {
    const steps = (survivingJournal(host, state, id)?.steps ?? []).filter(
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
